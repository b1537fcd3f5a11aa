// A pool takes a new segment now and then, because each epoch keeps a block. All is freed at the
// end. The blame falls on the block, not on whichever request made the pool grow.
#include "arena.h"

enum {
    EPOCHS = 120
};

static struct arena arenas[EPOCHS / BLOCKS + 2];
static int taken;

static struct arena *arena_with_room(void)
{
    struct arena *arena = &arenas[taken / BLOCKS];
    if (!arena->segment)
        arena_open(arena, "tensors");
    return arena;
}

int main(void)
{
    void *kept[EPOCHS];
    for (; taken < EPOCHS; taken++) {
        struct arena *arena = arena_with_room();
        arena_give(arena, arena_take(arena));
        // expect: growth resource=pool-block per_iteration.count=1 per_iteration.bytes=1048576
        kept[taken] = arena_take(arena);
        cumemtrace_mark("epoch");
    }
    for (int i = 0; i < EPOCHS; i++)
        arena_give(&arenas[i / BLOCKS], kept[i]);
    for (struct arena *arena = arenas; arena->segment; arena++)
        arena_close(arena);
}
