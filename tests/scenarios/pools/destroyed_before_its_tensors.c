// The pool is destroyed before the tensors that use it. That is no leak as well.
#include "arena.h"

int main(void)
{
    struct arena arena;
    arena_open(&arena, "tensors");
    void *weights = arena_take(&arena); // at: made
    arena_close(&arena);
    // expect: free-after-teardown resource=pool-block cause=pool-destroyed count=1
    // also: history=alloc@made,teardown,free
    arena_give(&arena, weights);
}
