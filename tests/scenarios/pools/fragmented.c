// The device is full. The pool has 12 MiB to spare, but no more than 3 MiB of it in one piece.
// simulator-only: it fills the device
// options: --sim-memory 18M
// says: fragment
#include "arena.h"

int main(void)
{
    struct arena arena;
    arena_open(&arena, "tensors");
    void *blocks[BLOCKS], *segment;
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = arena_take(&arena);
    for (int i = 0; i < BLOCKS; i++)
        if (i % 4)
            arena_give(&arena, blocks[i]);

    // expect: out-of-memory shortage.fragmented=true shortage.largest_gap=3145728
    // also: shortage.pool_reserved=16777216 shortage.pool_in_use=4194304
    ANSWERS(cudaMalloc(&segment, 8 * BLOCK_SIZE), cudaErrorMemoryAllocation);

    for (int i = 0; i < BLOCKS; i += 4)
        arena_give(&arena, blocks[i]);
    arena_close(&arena);
}
