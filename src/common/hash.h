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

/* After an addition. uthash lets chains grow to ten, and in a program that does other work between
 * calls each link is a cache miss. Large tables stay dense, to spare memory. */
static inline void hash_spread(UT_hash_table *table)
{
    int failed = 0; /* then the table is as it was */
    if (table->num_items > table->num_buckets / 2 && table->num_buckets < 1 << 16)
        HASH_EXPAND_BUCKETS(hh, table, failed);
    (void)failed;
}

#endif
