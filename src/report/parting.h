/* Names stacks by the user's frames at which they part. Where all memory comes through the same
 * wrappers, every stack has the same site, and only the wrappers' callers say what it is for. */
#ifndef CMT_PARTING_H
#define CMT_PARTING_H

#include "common/arena.h"
#include "report/trace.h"

struct parting {
    /* The trace's site, unless that is native code which other stacks share. Then it is the frame
     * at which those first part. It is null if the stack is empty. */
    const struct frame *site;
    /* If others share that frame too, the one at which the last of them parts; else null. */
    const struct frame *caller;
};

/* Gives a parting for each trace, in the arena. The traces may come from different reports. */
struct parting *part_stacks(struct arena *arena, const struct trace *const *traces, size_t count);

/* Orders traces by their site and the user's frames beyond it. */
int compare_user_frames(const struct trace *a, const struct trace *b);

#endif
