#include "common/arena.h"

#include "common/status.h"
#include "common/util.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLAB_SIZE = 64 * 1024
};

struct arena_slab {
    struct arena_slab *older;
    max_align_t room[];
};

void out_of_memory(void)
{
    fputs("cumemtrace: out of memory\n", stderr);
    exit(STATUS_CANNOT_JUDGE);
}

static char *add_slab(struct arena *arena, size_t size)
{
    struct arena_slab *slab = calloc(1, sizeof *slab + size);
    if (!slab)
        out_of_memory();
    slab->older = arena->slabs;
    arena->slabs = slab;
    return (char *)slab->room;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        out_of_memory();
    bytes = roundup(MAX(bytes, 1), _Alignof(max_align_t));
    if (bytes > SLAB_SIZE / 4)
        return add_slab(arena, bytes);
    if (bytes > arena->left) {
        arena->next = add_slab(arena, SLAB_SIZE);
        arena->left = SLAB_SIZE;
    }
    arena->left -= bytes;
    arena->next += bytes;
    return arena->next - bytes;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(arena_alloc(arena, size, 1), text, size);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t size)
{
    /* Most lists of a large report have one item, so a list starts with room for no more. */
    if (powerof2(count)) {
        void *larger = arena_alloc(arena, MAX(2 * count, 1), size);
        return count ? memcpy(larger, items, count * size) : larger;
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

void arena_free(struct arena *arena)
{
    while (arena->slabs) {
        struct arena_slab *slab = arena->slabs;
        arena->slabs = slab->older;
        free(slab);
    }
    *arena = (struct arena){0};
}
