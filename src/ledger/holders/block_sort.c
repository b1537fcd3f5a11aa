#include "ledger/holders/block_sort.h"

#include <stdlib.h>
#include <string.h>

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct live_block *from, struct live_block *to, size_t count,
                          live_block_key *order, int shift)
{
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(order(&from[i]) >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(order(&from[i]) >> shift) % DIGITS]++] = from[i];
}

/* It is a radix sort that passes over the bits in which all keys agree. */
bool live_blocks_sort(struct live_block *blocks, size_t count, live_block_key *order)
{
    uint64_t differences = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t previous = order(&blocks[i - 1]), key = order(&blocks[i]);
        differences |= previous ^ key;
        is_sorted &= previous <= key;
    }
    if (is_sorted)
        return true;
    struct live_block *spare = reallocarray(NULL, count, sizeof *spare);
    if (!spare)
        return false;
    struct live_block *from = blocks, *to = spare;
    while (differences) {
        int shift = __builtin_ctzll(differences);
        sort_by_digit(from, to, count, order, shift);
        differences &= ~((uint64_t)(DIGITS - 1) << shift);
        struct live_block *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != blocks)
        memcpy(blocks, from, count * sizeof *blocks);
    free(spare);
    return true;
}
