#include "analysis/memory/gaps.h"

#include "common/util.h"

#include <stdlib.h>

static int by_address(const void *a, const void *b)
{
    const struct extent *left = a, *right = b;
    return COMPARE(left->address, right->address);
}

static void sort_extents(struct extent *extents, size_t count)
{
    if (count)
        qsort(extents, count, sizeof *extents, by_address);
}

struct rec_pool_state pool_measure(struct extent *segments, size_t segment_count,
                                   struct extent *blocks, size_t block_count, bool joined)
{
    struct rec_pool_state state = {0};
    sort_extents(segments, segment_count);
    sort_extents(blocks, block_count);
    for (size_t i = 0; i < block_count; i++)
        state.in_use += blocks[i].size;
    for (size_t next = 0, block = 0; next < segment_count;) {
        uint64_t at = segments[next].address, end = at;
        do
            end += segments[next++].size;
        while (joined && next < segment_count && segments[next].address == end);
        state.reserved += end - at;
        for (; block < block_count && blocks[block].address < end; block++) {
            if (blocks[block].address > at)
                state.largest_gap = MAX(state.largest_gap, blocks[block].address - at);
            at = MAX(at, blocks[block].address + blocks[block].size);
        }
        if (end > at)
            state.largest_gap = MAX(state.largest_gap, end - at);
    }
    return state;
}
