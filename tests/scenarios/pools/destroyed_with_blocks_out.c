// A test takes three blocks, returns one and destroys the pool.
#include "arena.h"

int main(void)
{
    struct arena arena;
    arena_open(&arena, "scratch");
    void *blocks[3];
    for (int i = 0; i < 3; i++)
        // expect: leak resource=pool-block pool=scratch count=2 bytes=2097152 cause=pool-destroyed
        blocks[i] = arena_take(&arena);
    arena_give(&arena, blocks[1]);
    arena_close(&arena);
}
