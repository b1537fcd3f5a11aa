/* Says whether one Python statement is of the kind that makes a name keep GPU memory. */
#ifndef CMT_KEEP_STATEMENT_H
#define CMT_KEEP_STATEMENT_H

#include "analysis/holders/python_source.h"
#include "common/holder_kind.h"

struct keep_question {
    const char *name;
    const char *path; /* on which the name stands */
    enum hold_way way;
    bool is_attribute;
    bool is_outer; /* The container is inside a library's object, which this name holds. */
};

enum keep_strength {
    KEEPS_NOT,
    KEEPS_PERHAPS, /* It only sets the name, which counts if no statement adds to it. */
    KEEPS_SURELY,
};

struct keeping {
    enum keep_strength strength;
    const char *owner; /* where the word before the name's dot begins, or null if there is no dot */
    const char *value; /* where the text of what it keeps begins */
    bool carries_itself;
    bool is_endless_iterator;
};

struct keeping keeping_in(const char *statement, const struct keep_question *question);
/* Says whether the statement gives a second name to a container, or to its adding method. */
bool is_aliased_in(const char *statement, const char *name);
/* Says whether the statement, which gives the name a value, plainly gives it no GPU memory. */
bool binds_harmless(const char *statement, const char *name, enum hold_way way);
/* The length of what the text begins with, if that leaves the memory behind, as .item() does. */
size_t conversion_at(const char *text, enum hold_way way);

#endif
