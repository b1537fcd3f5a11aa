/* Walks the stack by rules that the full walk has confirmed, one for each return address, and says
 * which words it read. Callers take turns. */
#ifndef CMT_REPLAY_H
#define CMT_REPLAY_H

#include "preload/stack/memo.h"
#include "preload/stack/unwinder.h"

struct replay {
    struct walk walk;
    struct word *words;
    size_t word_count, word_capacity;
    bool is_complete;  /* every frame had a rule */
    bool has_new_rule; /* replay_confirm must follow */
    /* From the first new rule on, a place is tested before it is read. */
    bool went_astray;
    uintptr_t readable_page;
};

/* The stack pointer that the running function's caller had. */
#if defined(__aarch64__) && defined(__clang__)
#define REPLAY_CFA() __builtin_sponentry()
#else
#define REPLAY_CFA() __builtin_dwarf_cfa()
#endif

/* From the caller of the function with that frame pointer and REPLAY_CFA. */
void replay_walk(struct replay *replay, const void *frame, const void *cfa);
/* Where the full walk went another way, the rule is struck out and the replay is not complete. */
void replay_confirm(struct replay *replay, const struct walk *full);
/* When a module may have gone. */
void replay_forget(void);

#endif
