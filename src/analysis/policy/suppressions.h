/* A suppression accepts findings, in LeakSanitizer's syntax: "leak:make_cache max=64MiB count=2".
 */
#ifndef CMT_SUPPRESSIONS_H
#define CMT_SUPPRESSIONS_H

#include "analysis/policy/syntax.h"
#include "report/report.h"

#include <stdio.h>

struct suppression {
    bool any_kind;
    enum kind kind;
    const char *pattern;
    struct limits limits; /* These apply to all that it matches in one process. */
    const char *file, *text;
    uint32_t line;
};

struct suppressions {
    struct suppression *items;
    size_t count;
};

/* Adds the suppressions of a file. */
bool suppressions_read(struct suppressions *suppressions, struct arena *arena, const char *path,
                       struct error *error);
/* Excuses what the suppressions match, and lists in the report how each was used. `source_root` is
 * the value of --source-root, or null. */
void suppressions_apply(const struct suppressions *suppressions, struct report *report,
                        const char *source_root);
/* Writes suppressions that accept the failing findings, up to the amounts that they have now. */
void suppressions_generate(FILE *out, const struct report *report, const char *source_root);

#endif
