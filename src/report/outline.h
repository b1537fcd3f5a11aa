/* Where the values of a JSON object or array lie in its text. With it, Jansson parses a report one
 * item at a time; its tree for the whole would take ten times the file. */
#ifndef CMT_OUTLINE_H
#define CMT_OUTLINE_H

#include "common/arena.h"
#include "common/util.h"

struct span {
    const char *start, *end;
};

struct outline_entry {
    struct span key; /* with its quotes; empty in an array */
    struct span value;
};

struct outline {
    LIST(struct outline_entry) entries;
};

/* The text starts with its bracket. Gives null if all is well, else where it goes wrong: at its end
 * if it is cut short. The values themselves are not checked. */
const char *outline_read(struct outline *outline, struct arena *arena, struct span text);

const char *skip_blanks(const char *at, const char *end);

#endif
