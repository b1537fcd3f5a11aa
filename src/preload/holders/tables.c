#include "preload/holders/tables.h"

#include <stdlib.h>
#include <string.h>

enum {
    OBJECT_BITS = 4, /* No two objects begin within 16 bytes of each other. */
    REGION_BITS = 14,
    DIGITS = 1024,
};

bool list_grow(void *items, size_t count, size_t size)
{
    void *old;
    memcpy((void *)&old, items, sizeof old);
    void *grown = reallocarray(old, MAX(LEAST_CAPACITY, 2 * count), size);
    if (grown)
        memcpy(items, (void *)&grown, sizeof grown);
    return grown != NULL;
}

static void sort_by_digit(const struct placed *from, struct placed *to, size_t count, uint32_t unit)
{
    uint32_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[from[i].page / unit % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].page / unit % DIGITS]++] = from[i];
}

void placed_sort(struct placed *items, struct placed *spare, size_t count)
{
    sort_by_digit(items, spare, count, 1);
    sort_by_digit(spare, items, count, DIGITS);
}

static bool enlarge(struct table *table)
{
    struct table larger = {.count = table->count,
                           .capacity = MAX(LEAST_CAPACITY, 4 * table->capacity)};
    if (!(larger.slots = calloc(larger.capacity, sizeof *larger.slots)))
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].key)
            *table_slot_for(&larger, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = larger;
    return true;
}

bool table_set(struct table *table, uint64_t key, uint64_t value)
{
    if (table->count >= table->capacity / 2 && !enlarge(table))
        return false;
    struct table_slot *slot = table_slot_for(table, key);
    table->count += !slot->key;
    *slot = (struct table_slot){key, value};
    return true;
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

static uint64_t region_of(const void *object)
{
    return ((uintptr_t)object >> (OBJECT_BITS + REGION_BITS)) + 1;
}

static size_t bit_of(const void *object)
{
    return (uintptr_t)object >> OBJECT_BITS & ((1 << REGION_BITS) - 1);
}

static uint64_t *add_region(struct object_set *set, uint64_t region)
{
    uint64_t *bits = calloc(1, (1 << REGION_BITS) / 8);
    if (!bits || !LIST_ADD(set->all_bits, bits)) {
        free(bits);
        return NULL;
    }
    return table_set(&set->regions, region, (uintptr_t)bits) ? bits : NULL;
}

bool object_set_add(struct object_set *set, const void *object)
{
    uint64_t region = region_of(object);
    if (region != set->recent_region) {
        uint64_t *bits = (uint64_t *)table_get(&set->regions, region);
        if (!bits && !(bits = add_region(set, region)))
            return false;
        set->recent_region = region;
        set->recent_bits = bits;
    }
    uint64_t *word = &set->recent_bits[bit_of(object) / 64];
    uint64_t bit = UINT64_C(1) << bit_of(object) % 64;
    bool is_new = !(*word & bit);
    *word |= bit;
    return is_new;
}

bool object_set_has(const struct object_set *set, const void *object)
{
    const uint64_t *bits = (const uint64_t *)table_get(&set->regions, region_of(object));
    return bits && bits[bit_of(object) / 64] >> bit_of(object) % 64 & 1;
}

void object_set_free(struct object_set *set)
{
    EACH (bits, set->all_bits)
        free(*bits);
    free((void *)set->all_bits.items);
    table_free(&set->regions);
}
