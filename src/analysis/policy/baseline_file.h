/* Reads and writes a baseline, which lists the findings that a code base already has. Entries hold
 * no line number, so the file changes only when the findings do. */
#ifndef CMT_BASELINE_FILE_H
#define CMT_BASELINE_FILE_H

#include "analysis/policy/syntax.h"
#include "common/arena.h"

#include <stdio.h>

enum {
    BASELINE_VERSION = 2
};

/* This says how a finding's amount depends on the length of the run. A later value is worse. */
enum rise {
    RISE_NONE,
    RISE_REPEATS, /* It was allocated again and again, but no real loop was seen. */
    RISE_GROWS,
};

/* An entry stands for one blamed line, reached by one chain of callers. */
struct baseline_entry {
    enum kind kind;
    enum resource resource;
    const char *fingerprint;
    struct limits amount;
    enum rise rise;
    /* These are the user's functions beyond the blamed one, as in "load,main". They are null in an
     * entry of version 1, which stands for all the callers that its line had. */
    const char *callers;
    const char *description; /* An example is "net.cu Net::forward | cudaMalloc(&out, size);". */
};

struct baseline {
    struct baseline_entry *items;
    size_t count;
};

/* In a description, this stands before the text of the line, if the source was at hand. */
#define SOURCE_MARK " | "
/* This stands for the callers of a function that has none of the user's. */
#define NO_CALLERS "-"

bool baseline_read(struct baseline *baseline, struct arena *arena, const char *path,
                   struct error *error);
void baseline_write(FILE *out, const struct baseline *baseline);

/* Makes the text one line with single spaces, in place, so that indenting changes no entry. */
char *squeeze(char *text);

#endif
