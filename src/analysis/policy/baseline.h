/* The findings that a code base already has: an entry for each line of source that is blamed.
 * Entries hold no line number, so the file changes only when the findings do. */
#ifndef CMT_BASELINE_H
#define CMT_BASELINE_H

#include "analysis/policy/words.h"
#include "report/report.h"

#include <stdio.h>

enum {
    BASELINE_VERSION = 1
};

struct baseline_entry {
    enum kind kind;
    enum resource resource;
    const char *fingerprint;
    struct limits amount;
    const char *description; /* "net.cu Net::forward | cudaMalloc(&out, size);" */
};

struct baseline {
    struct baseline_entry *items;
    size_t count;
};

bool baseline_read(struct baseline *baseline, struct arena *arena, const char *path,
                   struct error *error);
/* Of the report's failing findings, sorted. No entry of `least` is left out, lowered or renamed,
 * and `kept` is how many would have been. The list lives in the report's arena. */
struct baseline baseline_of(struct report *report, const struct baseline *least, size_t *kept);
void baseline_write(FILE *out, const struct baseline *baseline);

/* Excuses the findings that have an entry (with `sizes`, one that is no smaller), and lists in the
 * report the entries that are left over. */
void baseline_apply(const struct baseline *baseline, struct report *report, bool sizes);
/* Whether a finding's note is one that baseline_apply added. */
bool baseline_wrote_note(const char *note);

#endif
