/* Copies. Every form is rewritten as a three-dimensional one, and checked as that. */
#include "sim/driver/driver.h"

/* Device memory must be known to the driver; host memory that it knows must be large enough. */
static bool is_accessible(int type, const char *start, size_t size)
{
    if (type == MEMORY_DEVICE || block_overlapping(start, 1))
        return block_covers(start, size);
    return start != NULL;
}

static cu_status locate(const struct copy_side *side, const struct copy_3d *request,
                        struct rows *rows)
{
    *rows = (struct rows){side->type == MEMORY_HOST ? side->host : side->device, side->pitch,
                          side->pitch * side->height};
    if (side->type == MEMORY_ARRAY) {
        size_t depth;
        cu_status status = array_rows(side->array, rows, &depth);
        if (status)
            return status;
        if (side->x + request->width > rows->pitch || side->z + request->depth > depth ||
            (side->y + request->height) * rows->pitch > rows->slice_pitch)
            return CU_INVALID_VALUE;
    }
    if (!rows->start || (request->height > 1 && rows->pitch < request->width))
        return CU_INVALID_VALUE;
    rows->start += side->z * rows->slice_pitch + side->y * rows->pitch + side->x;
    size_t span = (request->depth - 1) * rows->slice_pitch + (request->height - 1) * rows->pitch +
                  request->width;
    return is_accessible(side->type, rows->start, span) ? CU_OK : CU_INVALID_VALUE;
}

cu_status copy_describe(const struct copy_3d *request, struct work *work)
{
    if (!request)
        return CU_INVALID_VALUE;
    *work = (struct work){.type = NODE_COPY, .copy = {.width = request->width}};
    if (!request->width || !request->height || !request->depth)
        return CU_OK;
    work->copy.height = request->height;
    work->copy.depth = request->depth;
    cu_status status = locate(&request->from, request, &work->copy.from);
    return status ? status : locate(&request->to, request, &work->copy.to);
}

cu_status copy_3d_async(const struct copy_3d *request, struct stream *stream)
{
    struct work work;
    cu_status status = copy_describe(request, &work);
    return status ? status : stream_submit(stream, &work);
}

static cu_status then_wait(cu_status status)
{
    return status ? status : context_wait(this_thread.context);
}

cu_status copy_3d(const struct copy_3d *request)
{
    return then_wait(copy_3d_async(request, NULL));
}

static struct copy_side widen(const struct copy_side_2d *side)
{
    return (struct copy_side){.x = side->x,
                              .y = side->y,
                              .type = side->type,
                              .host = side->host,
                              .device = side->device,
                              .array = side->array,
                              .pitch = side->pitch};
}

cu_status copy_2d_async(const struct copy_2d *request, struct stream *stream)
{
    if (!request)
        return CU_INVALID_VALUE;
    struct copy_3d wide = {widen(&request->from), widen(&request->to), request->width,
                           request->height, 1};
    return copy_3d_async(&wide, stream);
}

cu_status copy_2d(const struct copy_2d *request)
{
    return then_wait(copy_2d_async(request, NULL));
}

static cu_status copy_bytes(int to_type, void *to, int from_type, const void *from, size_t size,
                            struct stream *stream)
{
    struct copy_3d request = {{.type = from_type, .host = (void *)from, .device = (void *)from},
                              {.type = to_type, .host = to, .device = to},
                              size,
                              1,
                              1};
    return copy_3d_async(&request, stream);
}

#define LINEAR_COPY(name, to_type, from_type)                                              \
    cu_status name##_async(void *to, const void *from, size_t size, struct stream *stream) \
    {                                                                                      \
        return copy_bytes(to_type, to, from_type, from, size, stream);                     \
    }                                                                                      \
    cu_status name(void *to, const void *from, size_t size)                                \
    {                                                                                      \
        return then_wait(name##_async(to, from, size, NULL));                              \
    }
LINEAR_COPY(copy_any, MEMORY_UNIFIED, MEMORY_UNIFIED)
LINEAR_COPY(copy_to_device, MEMORY_DEVICE, MEMORY_HOST)
LINEAR_COPY(copy_to_host, MEMORY_HOST, MEMORY_DEVICE)
LINEAR_COPY(copy_on_device, MEMORY_DEVICE, MEMORY_DEVICE)

cu_status copy_peer_async(void *to, struct context *to_context, const void *from,
                          struct context *from_context, size_t size, struct stream *stream)
{
    cu_status status = context_check(to_context);
    if (!status)
        status = context_check(from_context);
    return status ? status : copy_on_device_async(to, from, size, stream);
}

cu_status copy_peer(void *to, struct context *to_context, const void *from,
                    struct context *from_context, size_t size)
{
    return then_wait(copy_peer_async(to, to_context, from, from_context, size, NULL));
}
