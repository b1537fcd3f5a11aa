// The pool is destroyed, but its segment is never freed. No pool keeps it for reuse any more.
// expect: leak resource=device count=1 bytes=16777216 site=any
#include "arena.h"

int main(void)
{
    struct arena arena;
    arena_open(&arena, "scratch");
    arena_give(&arena, arena_take(&arena));
    cumemtrace_pool_destroy("scratch");
}
