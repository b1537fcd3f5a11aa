#include "analysis/map.h"

#include <stdint.h>
#include <string.h>

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

struct map_entry {
    UT_hash_handle hh;
    uint64_t data[]; /* the value, then the key */
};

void *map_at(struct map *map, const void *key, size_t key_size, size_t value_size, bool *is_new)
{
    struct map_entry *entry;
    unsigned length = (unsigned)key_size, hash;
    HASH_VALUE(key, length, hash);
    HASH_FIND_BYHASHVALUE(hh, map->entries, key, length, hash, entry);
    *is_new = !entry;
    if (!entry) {
        entry = arena_alloc(&map->arena, 1, sizeof *entry + value_size + key_size);
        char *own_key = memcpy((char *)entry->data + value_size, key, key_size);
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, map->entries, own_key, length, hash, entry);
    }
    return entry->data;
}

bool map_add(struct map *map, const char *text)
{
    bool is_new;
    map_at(map, text, strlen(text), 0, &is_new);
    return is_new;
}

bool map_has(const struct map *map, const char *text)
{
    struct map_entry *entry;
    HASH_FIND(hh, map->entries, text, (unsigned)strlen(text), entry);
    return entry;
}

void map_free(struct map *map)
{
    HASH_CLEAR(hh, map->entries);
    arena_free(&map->arena);
}
