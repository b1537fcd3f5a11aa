/* RMM's pool, arena and fixed-size resources, which cuDF and cuML use. Their callers' imports of
 * some functions are redirected. The names carry RMM's release, so they are found by pattern. */
#include "common/pools/symbol_file.h"
#include "common/vocabulary.h"
#include "preload/pools/adapter.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/exports.h"

#include <string.h>

enum function {
    POOL_FREE,
    POOL_TAKE,
    ARENA_FREE,
    ARENA_TAKE,
    BIN_FREE,
    BIN_TAKE,
    /* The rest only tell of failures and limits, and may be missing. */
    POOL_EXPAND,
    OUT_OF_MEMORY,
    POOL_SIZE,
    POOL_GROWTH,
    FUNCTIONS
};

enum {
    ALIGNMENT = 256,
    TAKES_PER_READING = 61, /* a prime, so that resources which take turns are all read */
};

/* mr::detail::block, and the pair of the part that is taken and the rest. */
struct block {
    void *start;
    size_t size;
    bool is_head;
};

struct split_block {
    struct block taken, rest;
};

/* The same for a fixed-size resource, whose blocks are bare addresses. */
struct split_bin {
    void *taken, *rest;
};

static struct {
    char *name;
    void *address;
} originals[FUNCTIONS];

static struct pool_ref *const pool = &known_pools[POOL_RMM];
/* Bins are cut from another resource's blocks, so they are a pool of their own. */
static struct pool_ref bins = {.name = "RMM bins", .call = "RMM allocator", .is_framework = true};

#define FORWARD(function, self) ((__typeof__(self) *)originals[function].address)

/* A new resource may have the address of an old one, so its limit is also read now and then. */
static bool is_limit_due(const void *resource)
{
    static __thread const void *known[4];
    static __thread unsigned met, takes;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i] == resource)
            return ++takes % TAKES_PER_READING == 0;
    known[met++ % COUNT_OF(known)] = resource;
    return true;
}

/* No function gives a pool's maximum, but one gives 0 for a growth that would pass it. */
static uint64_t maximum_of(const void *resource)
{
    size_t (*size)(const void *) = originals[POOL_SIZE].address;
    size_t (*growth_for)(const void *, size_t) = originals[POOL_GROWTH].address;
    const size_t beyond_any = (size_t)1 << 48;
    if (!size || !growth_for || growth_for(resource, beyond_any))
        return UINT64_MAX;
    size_t room = 0;
    for (size_t step = beyond_any / 2; step >= ALIGNMENT; step /= 2)
        room += growth_for(resource, room + step) ? step : 0;
    return size(resource) + room;
}

/* This and the like run under the resource's lock, so the block is booked before it can be freed.
 */
static struct split_block on_pool_take(void *resource, const struct block *block, size_t size)
{
    pool_on_alloc(pool, (uintptr_t)block->start, size, NO_DEVICE);
    if (is_limit_due(resource))
        pool_on_limit(pool, (uintptr_t)block->start, maximum_of(resource));
    return FORWARD(POOL_TAKE, on_pool_take)(resource, block, size);
}

static struct block on_pool_free(void *resource, void *block, size_t size)
{
    pool_on_free(pool, (uintptr_t)block);
    return FORWARD(POOL_FREE, on_pool_free)(resource, block, size);
}

static struct split_bin on_bin_take(void *resource, void *const *block, size_t size)
{
    pool_on_alloc(&bins, (uintptr_t)*block, size, NO_DEVICE);
    return FORWARD(BIN_TAKE, on_bin_take)(resource, block, size);
}

static void *on_bin_free(void *resource, void *block, size_t size)
{
    pool_on_free(&bins, (uintptr_t)block);
    return FORWARD(BIN_FREE, on_bin_free)(resource, block, size);
}

/* A pool that may not grow by enough throws, and never asks the driver. */
static struct block on_pool_expand(void *resource, size_t allowed, size_t needed, void *stream)
{
    if (allowed < needed)
        pool_on_failure(pool, needed, NO_DEVICE);
    return FORWARD(POOL_EXPAND, on_pool_expand)(resource, allowed, needed, stream);
}

/* An arena tells of a failure only by the exception that it makes during the request. */
static __thread size_t asked_of_arena;

static void on_out_of_memory(void *exception, const void *message)
{
    if (asked_of_arena)
        pool_on_failure(pool, asked_of_arena, NO_DEVICE);
    asked_of_arena = 0;
    FORWARD(OUT_OF_MEMORY, on_out_of_memory)(exception, message);
}

static void *on_arena_take(void *resource, void *stream, size_t size, size_t alignment)
{
    asked_of_arena = size;
    void *block = FORWARD(ARENA_TAKE, on_arena_take)(resource, stream, size, alignment);
    asked_of_arena = 0;
    pool_on_alloc(pool, (uintptr_t)block, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
                  NO_DEVICE);
    if (is_limit_due(resource))
        pool_on_limit(pool, (uintptr_t)block, POOL_NEVER_GROWS);
    return block;
}

static void on_arena_free(void *resource, void *stream, void *block, size_t size, size_t alignment)
{
    pool_on_free(pool, (uintptr_t)block);
    FORWARD(ARENA_FREE, on_arena_free)(resource, stream, block, size, alignment);
}

/* A free comes before its allocation, so that no block is booked whose free would go unseen. */
static const struct {
    const char *symbol;
    void *replacement;
} hooks[FUNCTIONS] = {
    [POOL_FREE] = {"_ZN3rmm*25pool_memory_resource_impl10free_blockEPvm", on_pool_free},
    [POOL_TAKE] = {"_ZN3rmm*25pool_memory_resource_impl19allocate_from_blockERKN*5blockEm",
                   on_pool_take},
    [ARENA_FREE] = {"_ZN3rmm*26arena_memory_resource_impl10deallocateEN*10stream_refEPvmm",
                    on_arena_free},
    [ARENA_TAKE] = {"_ZN3rmm*26arena_memory_resource_impl8allocateEN*10stream_refEmm",
                    on_arena_take},
    [BIN_FREE] = {"_ZN3rmm*31fixed_size_memory_resource_impl10free_blockEPvm", on_bin_free},
    [BIN_TAKE] =
        {"_ZN3rmm*31fixed_size_memory_resource_impl19allocate_from_blockERKN*10block_baseEm",
         on_bin_take},
    [POOL_EXPAND] = {"_ZN3rmm*25pool_memory_resource_impl13try_to_expandEmmN*10stream_refE",
                     on_pool_expand},
    [OUT_OF_MEMORY] = {"_ZN3rmm*13out_of_memoryC1ERKNSt7__cxx1112basic_string*", on_out_of_memory},
    [POOL_SIZE] = {"_ZNK3rmm*25pool_memory_resource_impl9pool_sizeEv", NULL},
    [POOL_GROWTH] = {"_ZNK3rmm*25pool_memory_resource_impl12size_to_growEm", NULL},
};

static _Atomic bool is_bound;

static void redirect_calls(const struct dl_phdr_info *module)
{
    for (enum function function = 0; is_bound && function < FUNCTIONS; function++)
        if (originals[function].name && hooks[function].replacement &&
            !dynamic_redirect(module, originals[function].name, hooks[function].replacement))
            return;
}

static bool find_functions(const struct symbol_file *file)
{
    for (enum function function = 0; function < FUNCTIONS; function++) {
        const Elf64_Sym *symbol = symbol_file_find(file, hooks[function].symbol);
        const char *name = symbol ? symbol_file_name(file, symbol) : NULL;
        if (name && (originals[function].address = exports_find(name)))
            originals[function].name = strdup(name);
        if (!originals[function].name && function < POOL_EXPAND)
            return false;
    }
    return true;
}

static void bind(const struct dl_phdr_info *module)
{
    struct symbol_file file;
    if (is_bound || !symbol_file_open(&file, module->dlpi_name))
        return;
    is_bound = find_functions(&file);
    symbol_file_close(&file);
    redirect_calls(module);
    if (is_bound)
        adapter_vouch_for(POOL_RMM);
}

POOL_ADAPTER(RMM, .on_file = bind, .on_caller = redirect_calls);
