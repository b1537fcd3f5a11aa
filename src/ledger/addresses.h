/* The table of addresses and handles that have a live block, a history, or both.
 *
 * Every allocation and free looks one up, mostly with cold caches. So the entries lie in the table
 * itself, and move: a pointer to one holds until the next is added or removed. */
#ifndef CMT_ADDRESSES_H
#define CMT_ADDRESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct __attribute__((packed, aligned(4))) address_key {
    uint64_t address; /* 0 in a vacant entry */
    uint32_t space;
};

struct address {
    struct address_key key;
    uint32_t slot;
    struct history *history;
};

struct addresses {
    struct address *entries;
    size_t capacity; /* a power of two */
    size_t count;
};

/* False if memory ran out. */
bool addresses_open(struct addresses *table);
void addresses_close(struct addresses *table);

/* Null if it has no entry. */
struct address *addresses_find(const struct addresses *table, struct address_key key);
/* Its entry, which is added empty if there is none. Null if memory ran out, or for address 0. */
struct address *addresses_get(struct addresses *table, struct address_key key);
void addresses_remove(struct addresses *table, struct address *entry);

/* Starts to fetch its entry into the cache. Alone among these it may run beside the others. */
void addresses_expect(const struct addresses *table, struct address_key key);

#endif
