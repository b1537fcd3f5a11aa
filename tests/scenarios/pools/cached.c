// A pool keeps freed memory for reuse until the end. Its blocks are not added to the peak.
// report: processes.0.peak_bytes=16777216 processes.0.pools.0.name=scratch
// report: processes.0.pools.0.in_use=0 processes.0.pools.0.cached=16777216
// expect: retained resource=device bytes=16777216 is_segment=true site=any
#include "arena.h"

int main(void)
{
    struct arena arena;
    arena_open(&arena, "scratch");
    for (int step = 0; step < 100; step++) {
        void *first = arena_take(&arena), *second = arena_take(&arena);
        arena_give(&arena, first);
        arena_give(&arena, second);
    }
}
