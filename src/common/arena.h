/* Memory that is freed all at once, for the command's side. Running out ends the command with a
 * message and status 125, so nothing here may be used inside the traced process. */
#ifndef CMT_ARENA_H
#define CMT_ARENA_H

#include <stddef.h>

/* Zeroed is empty. */
struct arena {
    struct arena_slab *slabs;
    char *next;
    size_t left;
};

_Noreturn void out_of_memory(void);

/* Zeroed room for `count` items, aligned for any type. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
/* A copy of the text; null for null. */
char *arena_strdup(struct arena *arena, const char *text);
__attribute__((format(printf, 2, 3), returns_nonnull)) char *arena_printf(struct arena *arena,
                                                                          const char *format, ...);
void arena_free(struct arena *arena);

__attribute__((returns_nonnull)) void *arena_grow(struct arena *arena, void *items, size_t count,
                                                  size_t size);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
/* Adds a zeroed item to a LIST and gives its address. Earlier items may move. The list must have
 * been built by this macro alone, since its capacity follows from its count; it may be shortened.
 */
#define ARENA_PUSH(arena, list)                                                                   \
    ((list).items = arena_grow(arena, (void *)(list).items, (list).count, sizeof(*(list).items)), \
     &(list).items[(list).count++])

#endif
