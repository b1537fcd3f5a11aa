/* Where the values of a JSON object or array lie in its text. With it, Jansson parses a report one
 * item at a time; its tree for the whole would take ten times the file. */
#ifndef CMT_OUTLINE_H
#define CMT_OUTLINE_H

#include <stdbool.h>
#include <stddef.h>

struct json_text {
    const char *start, *end;
};

struct outline_entry {
    struct json_text key; /* with its quotes; not set in an array */
    struct json_text value;
};

struct outline {
    const char *at, *end;
    char closer;
    bool has_more;
    const char *fault; /* where the text goes wrong, or null; its end if it is cut short */
};

/* The text starts with its bracket. */
struct outline outline_open(struct json_text text);
/* False after the last entry, or at a fault. The values themselves are not checked. */
bool outline_next(struct outline *outline, struct outline_entry *entry);

const char *skip_blanks(const char *at, const char *end);

#endif
