/* Contexts: the primary one of each device, those that a program creates, and each thread's stack.
 */
#include "sim/driver/driver.h"

#include <stdlib.h>
#include <string.h>

#define CONTEXT_BYTES (520 * MIB)
#define STREAM_BYTES (55 * MIB / 100)

static const size_t default_limits[LIMIT_COUNT] = {1024, 8650752, 8 * MIB, 2, 2048, 64, 0};

static void activate(struct context *context)
{
    memcpy(context->limits, default_limits, sizeof default_limits);
    context->id = driver_next_id();
    context->alive = true;
    LIST_INSERT_HEAD(&context->device->contexts, context, siblings);
}

static void deactivate(struct context *context)
{
    if (!context->alive)
        return;
    while (!LIST_EMPTY(&context->objects))
        object_destroy(LIST_FIRST(&context->objects));
    LIST_REMOVE(context, siblings);
    context->alive = false;
    context->fault_pending = false;
    context->sticky = CU_OK;
    free(context->textures);
    free(context->surfaces);
    context->textures = context->surfaces = NULL;
    context->peers = 0;
    context->most_streams = 0;
    context->legacy_stream = NULL;
    LIST_INIT(&context->per_thread_streams);
}

cu_status context_check(const struct context *context)
{
    if (!context)
        return CU_INVALID_CONTEXT;
    return context->alive ? CU_OK : CU_CONTEXT_DESTROYED;
}

cu_status context_wait(struct context *context)
{
    if (context && context->fault_pending)
        context->sticky = CU_ILLEGAL_ADDRESS;
    return context ? context->sticky : CU_OK;
}

size_t context_charge(const struct context *context)
{
    size_t stack = context->limits[LIMIT_STACK_SIZE];
    size_t usual = default_limits[LIMIT_STACK_SIZE];
    size_t local_memory = (stack > usual ? stack - usual : 0) * DEVICE_MULTIPROCESSORS *
                          DEVICE_THREADS_PER_MULTIPROCESSOR;
    return CONTEXT_BYTES + context->device_heap.page_bytes + local_memory +
           context->most_streams * STREAM_BYTES;
}

cu_status primary_retain(struct context **context, int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device || !context)
        return device ? CU_INVALID_VALUE : CU_INVALID_DEVICE;
    if (!device->primary.alive && !others_leave(CONTEXT_BYTES))
        return CU_OUT_OF_MEMORY;
    if (!device->primary.alive)
        activate(&device->primary);
    device->primary_holders++;
    *context = &device->primary;
    return CU_OK;
}

cu_status primary_release(int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device || !device->primary_holders)
        return device ? CU_INVALID_CONTEXT : CU_INVALID_DEVICE;
    if (--device->primary_holders == 0)
        deactivate(&device->primary);
    return CU_OK;
}

cu_status primary_reset(int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device)
        return CU_INVALID_DEVICE;
    deactivate(&device->primary);
    return CU_OK;
}

/* The runtime retains again after a reset, so the version that it uses drops every holder. */
cu_status primary_reset_v1(int ordinal)
{
    cu_status status = primary_reset(ordinal);
    if (!status)
        device_at(ordinal)->primary_holders = 0;
    return status;
}

cu_status primary_set_flags(int ordinal, unsigned flags)
{
    struct device *device = device_at(ordinal);
    if (!device)
        return CU_INVALID_DEVICE;
    device->primary.flags = flags;
    return CU_OK;
}

cu_status primary_state(int ordinal, unsigned *flags, int *active)
{
    const struct device *device = device_at(ordinal);
    if (!device)
        return CU_INVALID_DEVICE;
    cu_status status = ANSWER(flags, device->primary.flags);
    return status ? status : ANSWER(active, device->primary.alive);
}

cu_status context_create(struct context **created, unsigned flags, int ordinal)
{
    struct device *device = device_at(ordinal);
    if (!device || !created)
        return device ? CU_INVALID_VALUE : CU_INVALID_DEVICE;
    struct context *context = *created = host_alloc(sizeof *context);
    context->device = device;
    context->flags = flags;
    activate(context);
    return context_push(context);
}

cu_status context_create_v3(struct context **created, void *affinity, int count, unsigned flags,
                            int ordinal)
{
    (void)affinity, (void)count;
    return context_create(created, flags, ordinal);
}

cu_status context_create_v4(struct context **created, void *options, unsigned flags, int ordinal)
{
    (void)options;
    return context_create(created, flags, ordinal);
}

cu_status context_destroy(struct context *context)
{
    cu_status status = context ? context_check(context) : CU_INVALID_VALUE;
    if (status || context == &context->device->primary)
        return status ? status : CU_INVALID_CONTEXT;
    deactivate(context);
    return context == this_thread.context ? context_pop(NULL) : CU_OK;
}

cu_status context_get_current(struct context **context)
{
    return this_thread.in_callback ? CU_NOT_PERMITTED : ANSWER(context, this_thread.context);
}

cu_status context_set_current(struct context *context)
{
    if (context)
        this_thread.context = context;
    else
        context_pop(NULL);
    return CU_OK;
}

/* A full stack forgets its oldest entry: a program may create contexts without ever popping one. */
cu_status context_push(struct context *context)
{
    struct thread *thread = &this_thread;
    if (!context)
        return CU_INVALID_VALUE;
    if (thread->context) {
        memmove(thread->below + 1, thread->below, sizeof thread->below - sizeof(void *));
        thread->below[0] = thread->context;
    }
    thread->context = context;
    return CU_OK;
}

cu_status context_pop(struct context **popped)
{
    struct thread *thread = &this_thread;
    if (popped)
        *popped = thread->context;
    if (!thread->context)
        return CU_INVALID_CONTEXT;
    thread->context = thread->below[0];
    memmove(thread->below, thread->below + 1, sizeof thread->below - sizeof(void *));
    thread->below[CONTEXT_STACK_DEPTH - 1] = NULL;
    return CU_OK;
}

static cu_status or_current(struct context **context)
{
    if (!*context)
        *context = this_thread.context;
    return context_check(*context);
}

cu_status context_device(int *ordinal, struct context *context)
{
    cu_status status = or_current(&context);
    /* A primary context knows its device even after a reset. */
    if (status && !(context && context == &context->device->primary))
        return status;
    return ANSWER(ordinal, context->device->ordinal);
}

cu_status context_current_device(int *ordinal)
{
    return context_device(ordinal, NULL);
}

cu_status context_id(struct context *context, unsigned long long *id)
{
    cu_status status = or_current(&context);
    return status ? status : ANSWER(id, context->id);
}

cu_status context_api_version(struct context *context, unsigned *version)
{
    cu_status status = or_current(&context);
    return status ? status : ANSWER(version, 3020U);
}

cu_status context_flags(unsigned *flags)
{
    return ANSWER(flags, this_thread.context->flags);
}

cu_status context_get_limit(size_t *value, int limit)
{
    if (limit < 0 || limit >= LIMIT_COUNT)
        return CU_UNSUPPORTED_LIMIT;
    return ANSWER(value, this_thread.context->limits[limit]);
}

cu_status context_set_limit(int limit, size_t value)
{
    if (limit < 0 || limit >= LIMIT_COUNT)
        return CU_UNSUPPORTED_LIMIT;
    this_thread.context->limits[limit] = value;
    return CU_OK;
}

cu_status context_get_cache_config(int *config)
{
    return ANSWER(config, this_thread.context->cache_config);
}

cu_status context_reset_cache(void)
{
    return CU_OK;
}

cu_status context_set_cache_config(int config)
{
    this_thread.context->cache_config = config;
    return CU_OK;
}

cu_status context_priority_range(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = GREATEST_PRIORITY;
    return CU_OK;
}

cu_status context_synchronize(struct context *context)
{
    cu_status status = or_current(&context);
    if (!status)
        status = capture_forbid_in_context(context);
    if (status)
        return status;
    pools_release_excess(context->device);
    return context_wait(context);
}

cu_status context_synchronize_current(void)
{
    return context_synchronize(NULL);
}

static cu_status set_peer(const struct context *peer, bool enabled)
{
    struct context *context = this_thread.context;
    cu_status status = context_check(peer);
    if (status || peer->device == context->device)
        return status ? status : CU_INVALID_DEVICE;
    uint64_t bit = (uint64_t)1 << peer->device->ordinal;
    if (((context->peers & bit) != 0) == enabled)
        return enabled ? CU_PEER_ENABLED : CU_PEER_NOT_ENABLED;
    context->peers ^= bit;
    return CU_OK;
}

cu_status context_enable_peer(struct context *peer, unsigned flags)
{
    return flags ? CU_INVALID_VALUE : set_peer(peer, true);
}

cu_status context_disable_peer(struct context *peer)
{
    return set_peer(peer, false);
}

/* For calls that need a context and have no effect that a program can see. */
cu_status context_accept(void)
{
    return CU_OK;
}
