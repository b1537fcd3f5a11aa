/* The containers of a walk. They live in the traced process, so running out of memory is no more
 * than a failed call. Zeroed ones are empty. */
#ifndef CMT_HOLDERS_TABLES_H
#define CMT_HOLDERS_TABLES_H

#include "common/util.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    LEAST_CAPACITY = 64
};

bool list_grow(void *items, size_t count, size_t size);

static inline bool list_make_room(void *items, size_t count, size_t size)
{
    return (count && (count < LEAST_CAPACITY || !powerof2(count))) || list_grow(items, count, size);
}

/* Adds an item to a LIST that only this macro has built. False if there was no memory. */
#define LIST_ADD(list, ...)                                                       \
    (list_make_room((void *)&(list).items, (list).count, sizeof *(list).items) && \
     ((list).items[(list).count++] = (__VA_ARGS__), true))

/* An index, with the page of memory that it stands for. */
struct placed {
    uint32_t page, index;
};

static inline struct placed placed_at(const void *address, uint32_t index)
{
    return (struct placed){(uint32_t)((uintptr_t)address / 4096), index};
}

/* Brings together those that lie close. The spare room is for as many. */
void placed_sort(struct placed *items, struct placed *spare, size_t count);

/* A hash table from a number other than 0, such as an address, to a number. */
struct table {
    struct table_slot {
        uint64_t key, value;
    } * slots;
    size_t count, capacity;
};

/* The key's slot, or the vacant one where it belongs. */
static inline struct table_slot *table_slot_for(const struct table *table, uint64_t key)
{
    for (size_t index = key * 0x9e3779b97f4a7c15 >> 32;; index++) {
        struct table_slot *slot = &table->slots[index & (table->capacity - 1)];
        if (slot->key == key || !slot->key)
            return slot;
    }
}

/* 0 if the key is not there. */
static inline uint64_t table_get(const struct table *table, uint64_t key)
{
    return table->count ? table_slot_for(table, key)->value : 0;
}

bool table_set(struct table *table, uint64_t key, uint64_t value);
void table_free(struct table *table);

/* A set of objects. It has a bit for each address in the regions that hold any, so it takes far
 * fewer cache misses than a hash table would. */
struct object_set {
    struct table regions;
    uint64_t recent_region, *recent_bits;
    LIST(uint64_t *) all_bits;
};

/* False if the object was in the set already, or there was no memory. */
bool object_set_add(struct object_set *set, const void *object);
bool object_set_has(const struct object_set *set, const void *object);
void object_set_free(struct object_set *set);

#endif
