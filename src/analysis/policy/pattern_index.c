#include "analysis/policy/pattern_index.h"

#include <string.h>

enum {
    KEY_SIZE = sizeof(uint32_t),
    BUCKET_BITS = 16,
    BUCKETS = 1 << BUCKET_BITS,
    UNKEYED = BUCKETS, /* This bucket has the patterns that are too short for a key. */
};

struct pattern_index {
    /* Each bucket is a chain of patterns. A link is a pattern's number plus one, and 0 ends it. */
    uint32_t first[BUCKETS + 1], *next;
    uint32_t searched_in[BUCKETS + 1], search; /* A search takes each bucket only once. */
    pattern_numbers found;
};

static size_t bucket_at(const char *text)
{
    uint32_t key;
    memcpy(&key, text, sizeof key);
    return key * UINT32_C(0x9e3779b1) >> (32 - BUCKET_BITS);
}

/* A parameter list is not in any frame's name, so a key is taken from before the first bracket. */
static const char *next_key(const char *from)
{
    for (; *from && *from != '('; from++)
        if (strcspn(from, "^*$(") >= KEY_SIZE)
            return from;
    return NULL;
}

/* Of a pattern's keys, the one that the fewest patterns have tells it best from the others. */
static size_t rarest_bucket(const char *pattern, const uint32_t *uses)
{
    size_t rarest = UNKEYED;
    for (const char *key = pattern; (key = next_key(key)); key++)
        if (rarest == UNKEYED || uses[bucket_at(key)] <= uses[rarest])
            rarest = bucket_at(key);
    return rarest;
}

struct pattern_index *pattern_index_of(struct arena *arena, const char *const *patterns,
                                       size_t count)
{
    struct pattern_index *index = ARENA_NEW(arena, struct pattern_index);
    index->next = arena_alloc(arena, count, sizeof *index->next);
    index->found.items = arena_alloc(arena, count, sizeof *index->found.items);
    uint32_t *uses = arena_alloc(arena, BUCKETS, sizeof *uses);
    for (size_t i = 0; i < count; i++)
        for (const char *key = patterns[i]; (key = next_key(key)); key++)
            uses[bucket_at(key)]++;
    for (size_t i = 0; i < count; i++) {
        uint32_t *first = &index->first[rarest_bucket(patterns[i], uses)];
        index->next[i] = *first;
        *first = (uint32_t)i + 1;
    }
    return index;
}

static void take_bucket(struct pattern_index *index, size_t bucket)
{
    if (!index->first[bucket] || index->searched_in[bucket] == index->search)
        return;
    index->searched_in[bucket] = index->search;
    for (uint32_t link = index->first[bucket]; link; link = index->next[link - 1])
        index->found.items[index->found.count++] = link - 1;
}

pattern_numbers pattern_candidates(struct pattern_index *index, const char *const *texts,
                                   size_t count)
{
    index->search++;
    index->found.count = 0;
    take_bucket(index, UNKEYED);
    for (size_t i = 0; i < count; i++) {
        size_t length = texts[i] ? strlen(texts[i]) : 0;
        for (size_t at = 0; at + KEY_SIZE <= length; at++)
            take_bucket(index, bucket_at(texts[i] + at));
    }
    return index->found;
}
