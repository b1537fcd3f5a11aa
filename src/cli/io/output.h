/* Where a report ends up: judged, printed, and written to the files that --output names. */
#ifndef CMT_OUTPUT_H
#define CMT_OUTPUT_H

#include "analysis/policy/policy.h"
#include "cli/command.h"
#include "render/render.h"

struct output {
    const struct options *options;
    struct policy policy;
    const struct format *format;
    struct render_settings settings;
    int descriptor;              /* for the printed report */
    int suppressions_descriptor; /* for --gen-suppressions */
    int pid;                     /* for %p, where the report has more processes than one, or none */
};

/* Checks all that can be checked before a run of hours. On failure the outlet can still print text
 * by the default policy. */
bool output_open(struct output *output, struct invocation *invocation, int descriptor,
                 struct error *error);

/* Applies the policy, after updating the baseline if that is asked for. False, with the reason
 * said, if the baseline could not be updated. */
bool output_judge(struct output *output, struct report *report, bool program_failed);
/* False, with the reason said, if any of it could not be written. */
bool output_publish(const struct output *output, const struct report *report);
/* The same for one of the files that --output names. */
bool output_write_file(const struct output *output, const struct report *report,
                       const char *pattern);

/* The gate's status for a judged report. */
int verdict_status(const struct report *report, const struct options *options);

bool check_color(const char *when, struct error *error);
/* Whether --color and the terminal call for colour there. */
bool wants_color(const struct options *options, int descriptor);

#endif
