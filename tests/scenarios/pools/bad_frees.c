// A block goes back twice, and another goes back to the wrong pool.
#include "arena.h"

int main(void)
{
    struct arena first, second;
    arena_open(&first, "first");
    arena_open(&second, "second");
    void *block = arena_take(&first); // at: made
    arena_give(&first, block);        // at: returned
    // expect: double-free pool=first history=alloc@made,free@returned,free
    arena_give(&first, block);

    block = arena_take(&first);
    cumemtrace_pool_free("second", block); // expect: mismatched-free resource=pool-block
    arena_give(&first, block);
    arena_close(&first);
    arena_close(&second);
}
