/* A hash table from bytes to a value that is made, zeroed, on first use. */
#ifndef CMT_MAP_H
#define CMT_MAP_H

#include "common/arena.h"

#include <stdbool.h>

/* Zeroed is empty. */
struct map {
    struct map_entry *entries;
    struct arena arena;
};

/* The value never moves. A struct as a key must have no padding. */
void *map_at(struct map *map, const void *key, size_t key_size, size_t value_size, bool *is_new);
/* For a map that is a set of texts. False if the text was in it already. */
bool map_add(struct map *map, const char *text);
bool map_has(const struct map *map, const char *text);
void map_free(struct map *map);

#define MAP_AT(map, key, type, is_new) \
    ((type *)map_at(map, &(key), sizeof(key), sizeof(type), is_new))

#endif
