// A pool's blocks are host memory if their segment is, and never part of the GPU's figures.
// report: processes.0.peak_bytes=0 processes.0.pools.0.device=null
// ignore: retained is_segment=true
#include "arena.h"

int main(void)
{
    struct arena pinned = {"pinned"}, registered = {"registered"};
    OK(cudaMallocHost((void **)&pinned.segment, 2 * BLOCK_SIZE));
    registered.segment = aligned_alloc(4096, 2 * BLOCK_SIZE);
    OK(cudaHostRegister(registered.segment, 2 * BLOCK_SIZE, 0));
    arena_give(&pinned, arena_take(&pinned));
    arena_take(&pinned);     // expect: leak resource=host-pool-block device=null pool=pinned
    arena_take(&registered); // expect: leak resource=host-pool-block device=null pool=registered
}
