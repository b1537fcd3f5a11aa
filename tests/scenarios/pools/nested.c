// A pool is cut from another pool's block, and a third from that. No byte counts twice.
// report: processes.0.pools.1.name=middle processes.0.pools.1.reserved=1048576
// report: processes.0.pools.2.name=inner processes.0.pools.2.reserved=4096
// expect: retained resource=device bytes=15728640 is_segment=true site=any
#include "arena.h"

static char *take(const char *pool, char *block, size_t size)
{
    cumemtrace_pool_alloc(pool, block, size);
    return block;
}

int main(void)
{
    struct arena outer;
    struct cumemtrace_totals totals = {sizeof totals};
    arena_open(&outer, "outer");
    char *large = arena_take(&outer);           // expect: retained bytes=1044480 is_segment=true
    char *medium = take("middle", large, 4096); // expect: retained bytes=3996 is_segment=true
    take("inner", medium, 100);                 // expect: leak bytes=100 pool=inner
    cumemtrace_get_totals(&totals);
    ANSWERS(totals.pool_blocks, 3);
    ANSWERS(totals.pool_bytes, BLOCK_SIZE);
}
