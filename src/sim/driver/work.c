/* Carries out one piece of a stream's or a graph's work. */
#include "sim/driver/driver.h"

#include <string.h>

static void run_copy(const struct copy *copy)
{
    const struct rows *from = &copy->from;
    const struct rows *to = &copy->to;
    for (size_t z = 0; z < copy->depth; z++)
        for (size_t y = 0; y < copy->height; y++)
            memmove(to->start + z * to->slice_pitch + y * to->pitch,
                    from->start + z * from->slice_pitch + y * from->pitch, copy->width);
}

static void run_fill(const struct fill *fill)
{
    for (size_t y = 0; y < fill->height; y++) {
        void *row = (char *)fill->to + y * fill->pitch;
        if (fill->element_size == 1)
            memset(row, (int)fill->value, fill->width);
        for (size_t x = 0; fill->element_size == 2 && x < fill->width; x++)
            ((uint16_t *)row)[x] = (uint16_t)fill->value;
        for (size_t x = 0; fill->element_size == 4 && x < fill->width; x++)
            ((uint32_t *)row)[x] = fill->value;
    }
}

static void *callback_thread(void *data)
{
    const struct host_node *host = data;
    this_thread.in_callback = true;
    host->function(host->data);
    return NULL;
}

/* As on a GPU, the function runs on a thread of the driver's, where CUDA calls are refused. */
static cu_status run_host(struct host_node host)
{
    pthread_t thread;
    driver_unlock();
    int error = pthread_create(&thread, NULL, callback_thread, &host);
    if (!error)
        pthread_join(thread, NULL);
    driver_lock();
    return error ? CU_OPERATING_SYSTEM : CU_OK;
}

static cu_status run_free(const void *address)
{
    struct block *block = block_at(address);
    if (!block)
        return CU_INVALID_VALUE;
    object_destroy(block);
    return CU_OK;
}

cu_status work_run(const struct work *work, struct context *context)
{
    switch (work->type) {
    case NODE_KERNEL:
        context->fault_pending |= work->faults;
        observer_kernel_skipped();
        return CU_OK;
    case NODE_COPY:
        run_copy(&work->copy);
        return CU_OK;
    case NODE_FILL:
        run_fill(&work->fill);
        return CU_OK;
    case NODE_HOST:
        return run_host(work->host);
    case NODE_ALLOC:
        return graph_allocation_begin(work->allocation);
    case NODE_FREE:
        return run_free(work->freed);
    default:
        return CU_OK;
    }
}
