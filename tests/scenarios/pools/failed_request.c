// A pool of the program's own names its blocks' device, and tells of a request that it refuses.
// ignore: retained is_segment=true
#include "arena.h"

int main(void)
{
    static char on_host[64], unseen[64];
    struct arena arena;
    arena_open(&arena, "scratch");
    void *block = arena_take(&arena);
    // expect: out-of-memory pool=scratch device=0 bytes=33554432 site=any
    cumemtrace_pool_fail("scratch", 2 * BLOCKS * BLOCK_SIZE, CUMEMTRACE_ANY_DEVICE);
    arena_give(&arena, block);
    // expect: leak resource=host-pool-block device=null site=any
    cumemtrace_pool_alloc_on("host", on_host, sizeof on_host, CUMEMTRACE_HOST);
    // expect: leak resource=pool-block device=0 site=any
    cumemtrace_pool_alloc_on("symbols", unseen, sizeof unseen, 0);
}
