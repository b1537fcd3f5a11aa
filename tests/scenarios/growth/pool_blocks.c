// A pool takes more segments because blocks are kept. The blocks are to blame, not the segments.
#include "loop.h"

enum {
    STEPS = 64,
    BLOCKS_IN_SEGMENT = 4,
    BLOCK = 1024
};

static char *segments[STEPS / BLOCKS_IN_SEGMENT];

static char *take_block(int index)
{
    char **segment = &segments[index / BLOCKS_IN_SEGMENT];
    if (!*segment)
        OK(cudaMalloc((void **)segment, BLOCKS_IN_SEGMENT * BLOCK));
    char *block = *segment + index % BLOCKS_IN_SEGMENT * BLOCK;
    // expect: growth failing=true resource=pool-block per_iteration.bytes=1024 site=any via=keep
    cumemtrace_pool_alloc("arena", block, BLOCK);
    return block;
}

int main(void)
{
    char *kept[STEPS];
    for (int step = 0; step < STEPS; step++) {
        scratch_work(8192);
        kept[step] = take_block(step); // at: keep
        iteration_ends("step");
    }
    for (int step = 0; step < STEPS; step++)
        cumemtrace_pool_free("arena", kept[step]);
    for (int i = 0; i < STEPS / BLOCKS_IN_SEGMENT; i++)
        OK(cudaFree(segments[i]));
}
