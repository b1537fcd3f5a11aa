#include "preload/stack/stack_cache.h"

#include "common/util.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

/* A cache that fills starts again, larger until it reaches the limit: 1 MiB. */
enum {
    FIRST_BRANCHES = 1 << 7,
    MAX_BRANCHES = 1 << 13,
    WORDS_PER_BRANCH = 7,
};

/* Leads from a word that differed, and the value that it had, to the words to go on with. The first
 * branch of a search comes from root_of the frame, with the frame's address as its value. */
struct branch {
    uintptr_t value;
    uint32_t from, to; /* to: 0 if the branch is vacant */
};

/* The words of a stack end with one that has this as its place and the stack's index as its value.
 * It never matches, so the comparison needs no test for the end. */
static const uintptr_t end_mark = 0;

struct cache {
    uint64_t era;
    uint32_t capacity; /* of the branches: a power of two, and at most half are used */
    uint32_t branch_count, word_count;
    struct word *words;
    struct branch branches[];
};

static __thread struct {
    struct cache *cache;
    bool has_ended; /* a later destructor may still call a hook, and nothing would free its cache */
} thread __attribute__((tls_model("initial-exec")));

static struct {
    pthread_once_t once;
    pthread_key_t key;
    bool is_ready;
} release = {.once = PTHREAD_ONCE_INIT};

static struct branch *find_branch(struct cache *cache, uint32_t from, uintptr_t value)
{
    uint64_t slot = ((value + ((uint64_t)from << 24)) * UINT64_C(0x9e3779b97f4a7c15)) >> 44;
    for (;; slot++) {
        struct branch *branch = &cache->branches[slot & (cache->capacity - 1)];
        if (!branch->to || (branch->value == value && branch->from == from))
            return branch;
    }
}

/* No word has such an index. The frame's return address goes in, since it parts most stacks that
 * start at one place, and would otherwise take a branch to do so. */
__attribute__((no_sanitize_address)) static uint32_t root_of(const void *frame)
{
    return UINT32_C(1) << 31 | (uint32_t)((const uintptr_t *)frame)[1];
}

/* A sanitizer would object to reading other functions' frames. */
__attribute__((no_sanitize_address)) static const struct word *
first_change(const struct word *words)
{
    for (;; words += 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            if (*words[i].place != words[i].value)
                return &words[i];
    }
}

__attribute__((no_sanitize_address)) EVERY_CALL uint32_t stack_cache_find(const void *frame,
                                                                          uint64_t era)
{
    struct cache *cache = thread.cache;
    if (!cache || cache->era != era)
        return 0;

    uint32_t next = find_branch(cache, root_of(frame), (uintptr_t)frame)->to;
    while (next) {
        const struct word *word = first_change(&cache->words[next]);
        __asm__("" : "+r"(word)); /* or the loop would keep each word at hand, at a load's cost */
        if (word->place == &end_mark)
            return (uint32_t)word->value;
        next = find_branch(cache, (uint32_t)(word - cache->words), *word->place)->to;
    }
    return 0;
}

static size_t size_for(uint32_t capacity)
{
    return sizeof(struct cache) +
           capacity * (sizeof(struct branch) + WORDS_PER_BRANCH * sizeof(struct word));
}

static void drop(void)
{
    if (thread.cache)
        munmap(thread.cache, size_for(thread.cache->capacity));
    thread.cache = NULL;
}

static void end_thread(void *unused)
{
    (void)unused;
    thread.has_ended = true;
    drop();
}

static void prepare_release(void)
{
    release.is_ready = pthread_key_create(&release.key, end_thread) == 0;
}

static void replace(uint32_t capacity)
{
    drop();
    pthread_once(&release.once, prepare_release);
    if (!release.is_ready || pthread_setspecific(release.key, &thread) != 0)
        return;
    void *memory =
        mmap(NULL, size_for(capacity), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    thread.cache = memory == MAP_FAILED ? NULL : memory;
}

static void start_again(uint32_t capacity, uint64_t era)
{
    if (!thread.cache || thread.cache->capacity != capacity)
        replace(capacity);
    struct cache *cache = thread.cache;
    if (!cache)
        return;
    *cache = (struct cache){.era = era, .capacity = capacity, .word_count = 1};
    memset(cache->branches, 0, capacity * sizeof *cache->branches);
    cache->words = (struct word *)&cache->branches[capacity];
}

static bool has_room(const struct cache *cache, size_t count)
{
    return cache->branch_count < cache->capacity / 2 &&
           cache->word_count + count < (size_t)cache->capacity * WORDS_PER_BRANCH;
}

static struct cache *memo_with_room(uint64_t era, size_t count)
{
    const struct cache *old = thread.cache;
    if (!old || old->era != era)
        start_again(FIRST_BRANCHES, era);
    else if (!has_room(old, count))
        start_again(old->capacity < MAX_BRANCHES ? 4 * old->capacity : MAX_BRANCHES, era);
    return thread.cache && has_room(thread.cache, count) ? thread.cache : NULL;
}

void stack_cache_keep(const void *frame, uint64_t era, const struct word *words, size_t count,
                      uint32_t stack)
{
    struct cache *cache = thread.has_ended ? NULL : memo_with_room(era, count);
    if (!cache)
        return;

    struct branch wanted = {(uintptr_t)frame, root_of(frame), cache->word_count}, *branch;
    const struct word *end = words + count;
    while ((branch = find_branch(cache, wanted.from, wanted.value))->to) {
        const struct word *kept = &cache->words[branch->to];
        for (; words < end && kept->place == words->place && kept->value == words->value; kept++)
            words++;
        if (words == end || kept->place != words->place)
            return;
        wanted.from = (uint32_t)(kept - cache->words);
        wanted.value = words++->value;
    }

    *branch = wanted;
    cache->branch_count++;
    memcpy(&cache->words[cache->word_count], words, (size_t)(end - words) * sizeof *words);
    cache->word_count += (uint32_t)(end - words);
    cache->words[cache->word_count++] = (struct word){&end_mark, stack};
}
