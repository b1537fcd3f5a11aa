/* Walks the calling thread's whole stack, with libunwind or else with libgcc. Callers must hold the
 * lock in native.c, unless a comment says otherwise. */
#ifndef CMT_UNWINDER_H
#define CMT_UNWINDER_H

#include "preload/stack/module.h"

/* A walk holds the return addresses outside the tracer, innermost first. A frame that a signal
 * interrupted has its address plus one, so that the byte before any address is in the frame's
 * current instruction. */
struct walk {
    uintptr_t *addresses;
    size_t count, capacity;
};

/* Returns false once the walk is full. */
static inline bool walk_add(struct walk *walk, uintptr_t address)
{
    if (!module_is_own(address) && !module_is_hidden(address))
        walk->addresses[walk->count++] = address;
    return walk->count < walk->capacity;
}

struct unwinder {
    void (*walk)(struct walk *walk);
    void (*forget)(void); /* This is null if the unwinder remembers nothing. */
};

/* This asks the kernel, so it cannot fault. */
bool unwinder_can_read(uintptr_t address);

/* This needs no lock. It calls dlopen and dlsym. */
void unwinder_load(void);
/* The next two functions need this to be true. */
bool unwinder_is_loaded(void);
void unwinder_walk(struct walk *walk);
/* Call this when a module may have been unloaded. */
void unwinder_forget(void);

#endif
