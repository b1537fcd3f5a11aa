/* What a hook must remember besides the ledger, by address or handle. A table's lock ranks before
 * the ledger's and is never held across a call that can wait for the GPU. A forked child finds
 * every table empty. All of it keeps errno. */
#ifndef CMT_SIDE_TABLE_H
#define CMT_SIDE_TABLE_H

#include "common/hash.h"
#include "common/lock.h"

#include <stdint.h>

/* The first member of what a table holds. */
struct side_entry {
    uint64_t key;
    UT_hash_handle hh;
};

enum {
    SIDE_RECENT_BITS = 4
};

struct side_table {
    struct lock lock;
    struct side_entry *entries;
    /* Some that were found lately. A search through uthash is a chain of cache misses. */
    struct side_entry *recent[1 << SIDE_RECENT_BITS];
};

/* Defines a table. */
#define SIDE_TABLE(name)                                                                           \
    static struct side_table name;                                                                 \
    __attribute__((used, section("cmt_side_tables"))) static struct side_table *const row_##name = \
        &name

static inline void side_lock(struct side_table *table)
{
    lock_take(&table->lock);
}

static inline void side_unlock(struct side_table *table)
{
    lock_release(&table->lock);
}

/* Needs no lock. */
static inline bool side_is_empty(const struct side_table *table)
{
    return !__atomic_load_n(&table->entries, __ATOMIC_RELAXED);
}

/* These need the lock. Where memory runs out they give null, and the recording notes the loss. */
void *side_find(struct side_table *table, uint64_t key);
/* A zeroed entry, for a key that has none. */
void *side_add(struct side_table *table, uint64_t key, size_t size);
void *side_resize(void *memory, size_t size);
/* The entry leaves the table and becomes the caller's to free. */
void side_detach(struct side_table *table, void *entry);

/* A ledger key that equals no address and no other result; the low 32 bits are the caller's. */
uint64_t side_unique_key(void);

#endif
