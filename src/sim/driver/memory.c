/* Plain, pitched, managed, pinned and registered memory, and questions about a pointer. */
#include "sim/driver/driver.h"

enum {
    PITCH_ALIGNMENT = 512,
    ATTACH_GLOBAL = 1,
    ATTACH_HOST = 2,
    PINNED_FLAGS = 7
};

static cu_status allocate(enum block_kind kind, void **address, size_t size, unsigned flags)
{
    if (!address || !size)
        return CU_INVALID_VALUE;
    struct block *block = block_create(kind, size, this_thread.context);
    if (!block)
        return CU_OUT_OF_MEMORY;
    block->flags = flags;
    *address = block->start;
    return CU_OK;
}

cu_status memory_alloc(void **address, size_t size)
{
    return allocate(BLOCK_DEVICE, address, size, 0);
}

cu_status memory_alloc_pitched(void **address, size_t *pitch, size_t width, size_t height,
                               unsigned element_size)
{
    if (!pitch || (element_size != 4 && element_size != 8 && element_size != 16))
        return CU_INVALID_VALUE;
    size_t size;
    *pitch = round_up(width, PITCH_ALIGNMENT);
    if (__builtin_mul_overflow(*pitch, height, &size))
        return CU_OUT_OF_MEMORY;
    return memory_alloc(address, size);
}

cu_status memory_alloc_managed(void **address, size_t size, unsigned flags)
{
    if (flags != ATTACH_GLOBAL && flags != ATTACH_HOST)
        return CU_INVALID_VALUE;
    return allocate(BLOCK_MANAGED, address, size, 0);
}

cu_status memory_alloc_pinned(void **address, size_t size, unsigned flags)
{
    if (flags & ~(unsigned)PINNED_FLAGS)
        return CU_INVALID_VALUE;
    return size ? allocate(BLOCK_PINNED, address, size, flags) : ANSWER(address, NULL);
}

cu_status memory_alloc_host(void **address, size_t size)
{
    return memory_alloc_pinned(address, size, 0);
}

/* A free waits for the device, so it is where a kernel's fault may first show. */
static cu_status release(void *address, unsigned kinds)
{
    cu_status status = capture_forbid_unsafe();
    if (status || !address)
        return status;
    status = context_wait(this_thread.context);
    if (status)
        return status;
    struct block *block = block_at(address);
    if (!block || !(kinds & 1U << block->kind))
        return CU_INVALID_VALUE;
    struct device *pooled_on = block->kind == BLOCK_POOLED ? block->device : NULL;
    object_destroy(block);
    if (pooled_on)
        pools_release_excess(pooled_on);
    return CU_OK;
}

cu_status memory_free(void *address)
{
    return release(address, 1U << BLOCK_DEVICE | 1U << BLOCK_MANAGED | 1U << BLOCK_POOLED |
                                1U << BLOCK_GRAPH | 1U << BLOCK_EXTERNAL);
}

cu_status memory_free_pinned(void *address)
{
    return release(address, 1U << BLOCK_PINNED);
}

cu_status memory_register(void *address, size_t size, unsigned flags)
{
    if (!address || !size)
        return CU_INVALID_VALUE;
    const struct block *other = block_overlapping(address, size);
    if (other)
        return other->kind == BLOCK_REGISTERED ? CU_ALREADY_REGISTERED : CU_INVALID_VALUE;
    struct context *context = this_thread.context;
    block_adopt(BLOCK_REGISTERED, address, size, context->device, context, block_forget)->flags =
        flags;
    return CU_OK;
}

cu_status memory_unregister(void *address)
{
    if (!address)
        return CU_INVALID_VALUE;
    if (!block_overlapping(address, 1))
        return CU_NOT_REGISTERED;
    return release(address, 1U << BLOCK_REGISTERED);
}

static bool is_host(const struct block *block)
{
    return block && block->on_host;
}

cu_status memory_device_pointer(void **device, void *host, unsigned flags)
{
    return !flags && is_host(block_overlapping(host, 1)) ? ANSWER(device, host) : CU_INVALID_VALUE;
}

cu_status memory_host_flags(unsigned *flags, void *host)
{
    const struct block *block = block_overlapping(host, 1);
    return is_host(block) ? ANSWER(flags, block->flags) : CU_INVALID_VALUE;
}

cu_status memory_range(void **start, size_t *size, void *address)
{
    const struct block *block = block_overlapping(address, 1);
    if (!block)
        return CU_NOT_FOUND;
    if (start)
        *start = block->start;
    if (size)
        *size = block->size;
    return CU_OK;
}

/* With no block, the answers are those for ordinary host memory. */
static cu_status describe(const struct block *block, void *value, int attribute, void *address)
{
    bool managed = block && block->kind == BLOCK_MANAGED;
    switch (attribute) {
    case POINTER_CONTEXT:
        return ANSWER((struct context **)value, block ? block->object.context : NULL);
    case POINTER_MEMORY_TYPE:
        return ANSWER((int *)value, !block ? 0 : is_host(block) ? MEMORY_HOST : MEMORY_DEVICE);
    case POINTER_DEVICE_POINTER:
        return ANSWER((void **)value, block ? address : NULL);
    case POINTER_HOST_POINTER:
        return ANSWER((void **)value, !block || managed || is_host(block) ? address : NULL);
    case POINTER_BUFFER_ID:
        return ANSWER((uint64_t *)value, block ? block->id : 0);
    case POINTER_IS_MANAGED:
        return ANSWER((int *)value, managed);
    case POINTER_DEVICE_ORDINAL:
        return ANSWER((int *)value, block ? block->device->ordinal : -2);
    case POINTER_RANGE_START:
        return ANSWER((void **)value, block ? block->start : NULL);
    case POINTER_RANGE_SIZE:
        return ANSWER((size_t *)value, block ? block->size : 0);
    case POINTER_MAPPED:
        return ANSWER((bool *)value, block != NULL);
    case POINTER_POOL:
        return ANSWER((void **)value, block && block->kind == BLOCK_POOLED ? block->source : NULL);
    default:
        return observer_unsupported("cuPointerGetAttribute (this attribute)");
    }
}

cu_status memory_attribute(void *value, int attribute, const void *address)
{
    const struct block *block = block_overlapping(address, 1);
    return block ? describe(block, value, attribute, (void *)address) : CU_INVALID_VALUE;
}

cu_status memory_attributes(unsigned count, int *attributes, void **values, const void *address)
{
    const struct block *block = block_overlapping(address, 1);
    cu_status status = attributes && values ? CU_OK : CU_INVALID_VALUE;
    for (unsigned i = 0; i < count && !status; i++)
        status = describe(block, values[i], attributes[i], (void *)address);
    return status;
}

/* Hints on where managed memory should be are checked and have no effect. */
static cu_status accept_hint(const void *address, size_t size, struct stream *stream)
{
    const struct block *block = block_overlapping(address, 1);
    if (!block || block->kind != BLOCK_MANAGED || !block_covers(address, size))
        return CU_INVALID_VALUE;
    return stream_resolve(&stream);
}

cu_status memory_advise(const void *address, size_t size, int advice, struct location location)
{
    (void)advice, (void)location;
    return accept_hint(address, size, NULL);
}

cu_status memory_advise_v1(const void *address, size_t size, int advice, int device)
{
    return memory_advise(address, size, advice, (struct location){LOCATION_DEVICE, device});
}

cu_status memory_prefetch(const void *address, size_t size, struct location location,
                          unsigned flags, struct stream *stream)
{
    if (flags || (location.type == LOCATION_DEVICE && !device_at(location.id)))
        return flags ? CU_INVALID_VALUE : CU_INVALID_DEVICE;
    return accept_hint(address, size, stream);
}

cu_status memory_prefetch_v1(const void *address, size_t size, int device, struct stream *stream)
{
    struct location location = {device == -1 ? LOCATION_HOST : LOCATION_DEVICE, device};
    return memory_prefetch(address, size, location, 0, stream);
}

cu_status memory_attach(struct stream *stream, void *address, size_t size, unsigned flags)
{
    (void)flags;
    return accept_hint(address, size, stream);
}
