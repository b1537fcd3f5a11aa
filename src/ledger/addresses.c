/* Linear probing. A removal closes its gap, so a week of them leaves no trace in the table. */
#include "ledger/addresses.h"

#include "common/util.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 1024,
    /* While the table doubles, a block then costs under 200 bytes with its record. */
    MOST_EIGHTHS_USED = 5,
};

static bool make_entries(struct addresses *table, size_t capacity)
{
    *table = (struct addresses){calloc(capacity, sizeof *table->entries), capacity, 0};
    return table->entries != NULL;
}

bool addresses_open(struct addresses *table)
{
    return make_entries(table, FIRST_CAPACITY);
}

void addresses_close(struct addresses *table)
{
    free(table->entries);
}

/* After one multiplication, addresses at some strides would still fall in runs. */
static size_t home_of(struct address_key key, size_t capacity)
{
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    uint64_t hash = (key.address + key.space) * golden;
    return ((hash ^ hash >> 32) * golden >> 32) & (capacity - 1);
}

/* The key's entry, or the vacant one where it belongs. */
static struct address *probe(const struct addresses *table, struct address_key key)
{
    for (size_t at = home_of(key, table->capacity);; at = (at + 1) & (table->capacity - 1)) {
        struct address *entry = &table->entries[at];
        if (USUALLY(((entry->key.address == key.address) & (entry->key.space == key.space)) |
                    !entry->key.address))
            return entry;
    }
}

struct address *addresses_find(const struct addresses *table, struct address_key key)
{
    struct address *entry = probe(table, key);
    return entry->key.address ? entry : NULL;
}

SELDOM static bool double_capacity(struct addresses *table)
{
    struct addresses larger;
    if (!make_entries(&larger, 2 * table->capacity))
        return false;
    for (size_t at = 0; at < table->capacity; at++)
        if (table->entries[at].key.address)
            *probe(&larger, table->entries[at].key) = table->entries[at];
    free(table->entries);
    __atomic_store_n(&table->entries, larger.entries, __ATOMIC_RELAXED);
    __atomic_store_n(&table->capacity, larger.capacity, __ATOMIC_RELAXED);
    return true;
}

struct address *addresses_get(struct addresses *table, struct address_key key)
{
    struct address *entry = probe(table, key);
    if (RARELY(entry->key.address))
        return entry;
    if (!key.address)
        return NULL;
    if (table->count >= table->capacity / 8 * MOST_EIGHTHS_USED) {
        if (!double_capacity(table))
            return NULL;
        entry = probe(table, key);
    }
    table->count++;
    entry->key = key;
    return entry;
}

void addresses_remove(struct addresses *table, struct address *entry)
{
    size_t mask = table->capacity - 1, gap = (size_t)(entry - table->entries);
    for (size_t at = (gap + 1) & mask; RARELY(table->entries[at].key.address);
         at = (at + 1) & mask) {
        size_t from_home = (at - home_of(table->entries[at].key, table->capacity)) & mask;
        if (from_home >= ((at - gap) & mask)) {
            table->entries[gap] = table->entries[at];
            gap = at;
        }
    }
    table->entries[gap] = (struct address){0};
    table->count--;
}

/* While the table doubles this may name any address, which does a prefetch no harm. */
void addresses_expect(const struct addresses *table, struct address_key key)
{
    uintptr_t entries = (uintptr_t)__atomic_load_n(&table->entries, __ATOMIC_RELAXED);
    size_t home = home_of(key, __atomic_load_n(&table->capacity, __ATOMIC_RELAXED));
    __builtin_prefetch((const void *)(entries + home * sizeof *table->entries), 1);
}
