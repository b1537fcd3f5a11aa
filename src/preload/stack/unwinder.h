/* The full walk of the calling thread's stack, by libunwind or else by libgcc. Callers take turns.
 */
#ifndef CMT_UNWINDER_H
#define CMT_UNWINDER_H

#include "preload/stack/module.h"

/* Return addresses outside the tracer, innermost first. A frame that a signal interrupted has its
 * address plus one, so that the byte before any of them is in the frame's current instruction. */
struct walk {
    uintptr_t *addresses;
    size_t count, capacity;
};

/* False once the walk is full. */
static inline bool walk_add(struct walk *walk, uintptr_t address)
{
    if (!module_is_own(address))
        walk->addresses[walk->count++] = address;
    return walk->count < walk->capacity;
}

struct unwinder {
    void (*walk)(struct walk *walk);
    void (*forget)(void); /* null if it remembers nothing */
};

/* Asks the kernel, so it cannot fault. */
bool unwinder_can_read(uintptr_t address);

/* Needs no turn. It calls dlopen and dlsym. */
void unwinder_load(void);
/* The two after this need it to be true. */
bool unwinder_is_loaded(void);
void unwinder_walk(struct walk *walk);
/* When a module may have gone. */
void unwinder_forget(void);

#endif
