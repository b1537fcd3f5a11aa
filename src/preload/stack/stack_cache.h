/* Each thread remembers the stacks that it has had, and so recognises them without a walk.
 *
 * A walk is decided by where it starts and by the words that it reads, and each word's place
 * follows from the words before it. So if those words are compared in order and all are the same,
 * the stack is the same; and up to the first difference, only words that a walk would read are
 * read. A stack is kept as its words from the first that differed from an earlier stack's, and the
 * differing word leads to it: a search costs one comparison a word, however many stacks there are.
 */
#ifndef CMT_STACK_CACHE_H
#define CMT_STACK_CACHE_H

#include <stddef.h>
#include <stdint.h>

struct word {
    const uintptr_t *place;
    uintptr_t value;
};

/* Returns the stack that starts at that frame, or 0. Only what was kept in the same era counts. */
uint32_t stack_cache_find(const void *frame, uint64_t era);
/* The words must be those of a walk from that frame, and still hold. */
void stack_cache_keep(const void *frame, uint64_t era, const struct word *words, size_t count,
                      uint32_t stack);

#endif
