/* uthash as the traced process needs it: it survives a failed malloc, and hashes by the word.
 * After a HASH_ADD, a null item->hh.tbl means that the item was not added. */
#ifndef CMT_HASH_H
#define CMT_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline unsigned hash_bytes(const void *key, size_t length)
{
    const unsigned char *bytes = key;
    uint64_t hash = length, word;
    for (size_t at = 0; at < length; at += sizeof word) {
        word = 0;
        if (length - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, length - at);
        unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return (unsigned)(hash ^ hash >> 32);
}

#define HASH_NONFATAL_OOM 1
#define HASH_FUNCTION(key, length, hash) ((hash) = hash_bytes(key, length))
#include <uthash.h>

/* After an addition. uthash itself doubles a table when some chain reaches ten. That is too late
 * for a small table, where each link is a cache miss, and leaves a large one's memory to chance. */
static inline void hash_spread(UT_hash_table *table)
{
    int failed = 0; /* then the table is as it was */
    unsigned buckets = table->num_buckets;
    table->noexpand = 1;
    if (table->num_items > (buckets < 1 << 16 ? buckets / 2 : buckets * 2))
        HASH_EXPAND_BUCKETS(hh, table, failed);
    (void)failed;
}

#endif
