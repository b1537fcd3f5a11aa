/* Reads a stack: which call the user wrote, whose frame is blamed, and who made the call. */
#ifndef CMT_BLAME_H
#define CMT_BLAME_H

#include "analysis/blame/resolver.h"

struct blame {
    const struct trace *trace;
    /* The maker is the innermost frame that is neither CUDA's nor a helper's. It may be null. */
    const struct resolved_frame *maker;
    /* If the maker is an NVIDIA library, this is the function by which it was entered. */
    const struct resolved_frame *entry;
    bool entered_by_program; /* Neither a framework nor another NVIDIA library called `entry`. */
    bool framework_keeps;    /* Some frame is a function that makes a framework's own state. */
    bool defers_free;        /* Some frame is a pool's free that waits for the GPU with an event. */
    /* The user's code or binary has a part in the call. Frames beyond the C library do not count,
     * since they only called exit or dlclose, which then ran a destructor. */
    bool by_user;
    /* The site is not the user's, or is only the line that called exit or dlclose. */
    bool blames_caller;
    /* This is the section of the pool or framework that made the call, or null. */
    const struct known_section *advice;
};

/* `hooked` is the name of the function that the tracer saw. */
struct blame blame_call(struct resolver *resolver, const struct recording *recording,
                        struct rec_where where, const char *hooked);

#endif
