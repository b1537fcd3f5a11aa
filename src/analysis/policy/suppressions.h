/* Findings that the user accepts, in LeakSanitizer's syntax: "leak:make_cache max=64MiB count=2".
 */
#ifndef CMT_SUPPRESSIONS_H
#define CMT_SUPPRESSIONS_H

#include "analysis/policy/words.h"
#include "report/report.h"

#include <stdio.h>

struct suppression {
    bool any_kind;
    enum kind kind;
    const char *pattern;
    struct limits limits; /* on all that it matches in one process */
    const char *file, *text;
    uint32_t line;
};

struct suppressions {
    struct suppression *items;
    size_t count;
};

/* Adds a file's rules. */
bool suppressions_read(struct suppressions *rules, struct arena *arena, const char *path,
                       struct error *error);
/* Excuses what the rules match, and lists in the report how each rule was used. */
void suppressions_apply(const struct suppressions *rules, struct report *report);
/* Writes a rule for each failing finding. */
void suppressions_generate(FILE *out, const struct report *report);

#endif
