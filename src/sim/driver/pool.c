/* Stream-ordered allocation. A pool belongs to its device, so its blocks survive a reset. */
#include "sim/driver/driver.h"

#define RESERVE_STEP (32 * MIB)

enum {
    REUSE_FIRST = 1,
    REUSE_LAST = 3,
    RELEASE_THRESHOLD,
    RESERVED,
    RESERVED_HIGH,
    USED,
    USED_HIGH,
    ATTRIBUTE_COUNT,
};

/* The books outlive the handle for as long as blocks remain. */
struct pool {
    struct object object;
    struct device *device;
    bool on_host;
    bool destroyed;
    size_t max_size;
    uint64_t attributes[ATTRIBUTE_COUNT];
    struct heap heap;
    LIST_ENTRY(pool) siblings;
};

static struct pool *create(struct device *device)
{
    struct pool *pool = object_create(sizeof *pool, OBJECT_POOL, NULL, NULL);
    pool->device = device;
    for (int reuse = REUSE_FIRST; reuse <= REUSE_LAST; reuse++)
        pool->attributes[reuse] = 1;
    LIST_INSERT_HEAD(&device->pools, pool, siblings);
    return pool;
}

static struct pool *find(struct pool *handle)
{
    struct pool *pool = object_find(handle, OBJECT_POOL);
    return pool && !pool->destroyed ? pool : NULL;
}

static struct pool *default_pool(struct device *device)
{
    if (!device->default_pool)
        device->default_pool = create(device);
    return device->default_pool;
}

static struct pool *current_pool(struct device *device)
{
    return device->current_pool ? device->current_pool : default_pool(device);
}

struct pool *pool_of_graphs(struct device *device)
{
    if (!device->graph_pool) {
        device->graph_pool = create(device);
        device->graph_pool->attributes[RELEASE_THRESHOLD] = UINT64_MAX;
    }
    return device->graph_pool;
}

static void raise_to(uint64_t *value, uint64_t least)
{
    if (*value < least)
        *value = least;
}

bool pool_claim(struct pool *pool, size_t size)
{
    uint64_t *is = pool->attributes;
    if (pool->max_size && size > round_up(pool->max_size, RESERVE_STEP) - is[USED])
        return false;
    is[USED] += size; /* first, so that the pool does not give up the very cache that serves it */
    if (!pool->on_host && !device_claim(pool->device, size)) {
        is[USED] -= size;
        return false;
    }
    raise_to(&is[USED_HIGH], is[USED]);
    raise_to(&is[RESERVED], round_up(is[USED], RESERVE_STEP));
    raise_to(&is[RESERVED_HIGH], is[RESERVED]);
    return true;
}

static void drop_if_done(struct pool *pool)
{
    if (!pool->destroyed || pool->attributes[USED])
        return;
    LIST_REMOVE(pool, siblings);
    object_destroy(pool);
}

void pool_unclaim(struct pool *pool, size_t size)
{
    if (!pool->on_host)
        device_unclaim(pool->device, size);
    pool->attributes[USED] -= size;
    drop_if_done(pool);
}

static void trim(struct pool *pool, uint64_t keep)
{
    uint64_t *is = pool->attributes;
    raise_to(&keep, is[USED]);
    if (keep < is[RESERVED])
        is[RESERVED] = round_up(keep, RESERVE_STEP);
}

void pools_release_excess(struct device *device)
{
    struct pool *pool;
    LIST_FOREACH (pool, &device->pools, siblings)
        trim(pool, pool->attributes[RELEASE_THRESHOLD]);
}

void pools_give_way(struct device *device, size_t room)
{
    struct pool *pool;
    LIST_FOREACH (pool, &device->pools, siblings) {
        const uint64_t *is = pool->attributes;
        if (pool->on_host || is[RESERVED] <= is[USED])
            continue;
        trim(pool, (is[USED] + room) / RESERVE_STEP * RESERVE_STEP);
        uint64_t cached = is[RESERVED] - is[USED];
        room -= cached < room ? cached : room;
    }
}

size_t pools_charge(const struct device *device)
{
    size_t bytes = 0;
    const struct pool *pool;
    LIST_FOREACH (pool, &device->pools, siblings)
        bytes += pool->on_host ? 0 : pool->attributes[RESERVED];
    return bytes;
}

static void finish_block(void *object)
{
    struct block *block = object;
    heap_give_back(block->extent, block->start, block->size);
    pool_unclaim(block->source, block->size);
    block_forget(block);
}

static cu_status take_block(struct pool *pool, size_t size, void **address)
{
    if (!pool_claim(pool, size))
        return CU_OUT_OF_MEMORY;
    struct extent *extent;
    char *start = heap_take(&pool->heap, size, &extent);
    if (!start) {
        pool_unclaim(pool, size);
        return CU_OUT_OF_MEMORY;
    }
    struct block *block = block_adopt(BLOCK_POOLED, start, size, pool->device, NULL, finish_block);
    block->extent = extent;
    block->source = pool;
    block->on_host = pool->on_host;
    *address = start;
    return CU_OK;
}

/* With no pool, the current one of the stream's device. */
static cu_status allocate(void **address, size_t size, struct pool *pool, struct stream *stream)
{
    cu_status status = stream_resolve_for_work(&stream);
    if (status || !address || !size)
        return status ? status : ANSWER(address, NULL);
    if (!pool)
        pool = current_pool(stream->object.context->device);
    if (!stream->capture)
        return take_block(pool, size, address);
    struct graph *graph;
    status = capture_graph(stream, &graph);
    return status ? status : graph_append_alloc(graph, pool->device, size, address);
}

cu_status pool_alloc(void **address, size_t size, struct pool *pool, struct stream *stream)
{
    return find(pool) ? allocate(address, size, pool, stream) : CU_INVALID_VALUE;
}

cu_status pool_alloc_current(void **address, size_t size, struct stream *stream)
{
    return allocate(address, size, NULL, stream);
}

cu_status pool_free(void *address, struct stream *stream)
{
    cu_status status = stream_resolve_for_work(&stream);
    if (status || !address)
        return status;
    if (stream->capture) {
        struct graph *graph;
        status = capture_graph(stream, &graph);
        return status ? status : graph_append_free(graph, address);
    }
    struct block *block = block_at(address);
    if (block && block->kind == BLOCK_MANAGED)
        return CU_NOT_SUPPORTED;
    if (!block ||
        (block->kind != BLOCK_POOLED && block->kind != BLOCK_DEVICE && block->kind != BLOCK_GRAPH))
        return CU_INVALID_VALUE;
    object_destroy(block);
    return CU_OK;
}

cu_status pool_create(struct pool **created, const struct pool_properties *properties)
{
    if (!created || !properties || !properties->type || !properties->location.type)
        return CU_INVALID_VALUE;
    bool on_host = properties->location.type != LOCATION_DEVICE;
    struct device *device = device_at(on_host ? 0 : properties->location.id);
    if (!device)
        return CU_INVALID_VALUE;
    struct pool *pool = *created = create(device);
    pool->on_host = on_host;
    pool->max_size = properties->max_size;
    return CU_OK;
}

cu_status pool_destroy(struct pool *pool)
{
    if (!find(pool) || pool == pool->device->default_pool)
        return CU_INVALID_VALUE;
    if (pool == pool->device->current_pool)
        pool->device->current_pool = NULL;
    pool->destroyed = true;
    drop_if_done(pool);
    return CU_OK;
}

cu_status pool_trim(struct pool *pool, size_t keep)
{
    if (!find(pool))
        return CU_INVALID_VALUE;
    trim(pool, keep);
    return CU_OK;
}

cu_status pool_get_attribute(struct pool *pool, int attribute, void *value)
{
    if (!find(pool) || attribute < REUSE_FIRST || attribute >= ATTRIBUTE_COUNT)
        return CU_INVALID_VALUE;
    if (attribute <= REUSE_LAST)
        return ANSWER((int *)value, (int)pool->attributes[attribute]);
    return ANSWER((uint64_t *)value, pool->attributes[attribute]);
}

cu_status pool_set_attribute(struct pool *pool, int attribute, void *value)
{
    if (!find(pool) || !value)
        return CU_INVALID_VALUE;
    uint64_t *is = pool->attributes;
    if (attribute >= REUSE_FIRST && attribute <= REUSE_LAST)
        is[attribute] = *(int *)value != 0;
    else if (attribute == RELEASE_THRESHOLD)
        is[attribute] = *(uint64_t *)value;
    else if ((attribute == RESERVED_HIGH || attribute == USED_HIGH) && !*(uint64_t *)value)
        is[attribute] = is[attribute - 1];
    else
        return CU_INVALID_VALUE;
    return CU_OK;
}

cu_status pool_set_access(struct pool *pool, const struct access *access, size_t count)
{
    return find(pool) && (access || !count) ? CU_OK : CU_INVALID_VALUE;
}

cu_status pool_get_default(struct pool **pool, int ordinal)
{
    struct device *device = device_at(ordinal);
    return device ? ANSWER(pool, default_pool(device)) : CU_INVALID_DEVICE;
}

cu_status pool_get_current(struct pool **pool, int ordinal)
{
    struct device *device = device_at(ordinal);
    return device ? ANSWER(pool, current_pool(device)) : CU_INVALID_DEVICE;
}

cu_status pool_set_current(int ordinal, struct pool *pool)
{
    if (!find(pool) || pool->device != device_at(ordinal))
        return CU_INVALID_VALUE;
    pool->device->current_pool = pool;
    return CU_OK;
}

cu_status pool_trim_graphs(int ordinal)
{
    struct device *device = device_at(ordinal);
    return device ? pool_trim(pool_of_graphs(device), 0) : CU_INVALID_DEVICE;
}

cu_status pool_graph_attribute(int ordinal, int attribute, void *value)
{
    static const int in_pool[] = {USED, USED_HIGH, RESERVED, RESERVED_HIGH};
    struct device *device = device_at(ordinal);
    if (!device || attribute < 0 || (size_t)attribute >= SIM_COUNT(in_pool))
        return device ? CU_INVALID_VALUE : CU_INVALID_DEVICE;
    return pool_get_attribute(pool_of_graphs(device), in_pool[attribute], value);
}
