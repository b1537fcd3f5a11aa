/* Walks the stack by unwind rules that the full walk has confirmed, one for each return address,
 * and says which words it read. Callers must hold the lock in native.c. */
#ifndef CMT_REPLAY_H
#define CMT_REPLAY_H

#include "preload/stack/stack_cache.h"
#include "preload/stack/unwinder.h"

struct replay {
    struct walk walk;
    struct word *words;
    size_t word_count, word_capacity;
    bool is_complete;  /* Every frame had a rule. */
    bool has_new_rule; /* If so, replay_confirm must follow. */
    /* From the first new rule on, a place is tested before it is read. */
    bool went_astray;
    uintptr_t readable_page;
    uintptr_t go_frame; /* If the walk ended where Go called C, this is the frame pointer there. */
};

/* This is the stack pointer that the running function's caller had. */
#if defined(__aarch64__) && defined(__clang__)
#define REPLAY_CFA() __builtin_sponentry()
#else
#define REPLAY_CFA() __builtin_dwarf_cfa()
#endif

/* Walks from the caller of the function that has this frame pointer and REPLAY_CFA. */
void replay_walk(struct replay *replay, const void *frame, const void *cfa);
/* Where the full walk went another way, the rule is struck out and the replay is not complete. */
void replay_confirm(struct replay *replay, const struct walk *full);
/* Adds the frames of the goroutine that `go_frame` points into. The full walk cannot see them. */
void replay_follow_go(struct replay *replay);
/* Call this when a module may have been unloaded. */
void replay_forget(void);

#endif
