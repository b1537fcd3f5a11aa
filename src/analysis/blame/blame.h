/* Reads a stack: which call the user wrote, whose frame is blamed, and who made the call. */
#ifndef CMT_BLAME_H
#define CMT_BLAME_H

#include "analysis/blame/resolver.h"

struct blame {
    const struct trace *trace;
    /* The innermost code that acts for itself, which is neither CUDA nor a helper; may be null. */
    const struct place *maker;
    /* The function by which an NVIDIA library was entered, if that is the maker. */
    const struct place *entry;
    bool entered_by_program; /* not by a framework or another library of NVIDIA's */
    bool framework_keeps;    /* a frame is one that makes a framework's own state */
    /* Whether the user's code or binary has a part in the call. Frames beyond the C library do not
     * count: they only called exit, or dlclose, which ran a destructor. */
    bool by_user;
    bool blames_caller;                /* the site is such a frame, or none of the user's */
    const struct rule_section *advice; /* of the pool or framework that made the call */
};

/* `hooked` is the name of the function that the tracer saw. */
struct blame blame_call(struct resolver *resolver, const struct recording *recording,
                        struct rec_where where, const char *hooked);

#endif
