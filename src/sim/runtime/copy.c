/* Copies and memsets, each sent to the driver call that the real runtime uses for it. */
#include "sim/runtime/runtime.h"

/* Stands for "no stream: wait for the copy", where one function serves both forms of a call. */
#define BLOCKING ((struct stream *)-1)

static bool is_direction(int direction)
{
    return direction >= HOST_TO_HOST && direction <= ANY_DIRECTION;
}

cu_status copy_bytes_async(void *to, const void *from, size_t size, int direction,
                           struct stream *stream)
{
    bool blocking = stream == BLOCKING;
    switch (direction) {
    case HOST_TO_DEVICE:
        return blocking ? cu->cuMemcpyHtoD_v2(to, from, size)
                        : cu->cuMemcpyHtoDAsync_v2(to, from, size, stream);
    case DEVICE_TO_HOST:
        return blocking ? cu->cuMemcpyDtoH_v2(to, from, size)
                        : cu->cuMemcpyDtoHAsync_v2(to, from, size, stream);
    case DEVICE_TO_DEVICE:
        return blocking ? cu->cuMemcpyDtoD_v2(to, from, size)
                        : cu->cuMemcpyDtoDAsync_v2(to, from, size, stream);
    case HOST_TO_HOST:
    case ANY_DIRECTION:
        return blocking ? cu->cuMemcpy(to, from, size) : cu->cuMemcpyAsync(to, from, size, stream);
    default:
        return CU_INVALID_DIRECTION;
    }
}

cu_status copy_bytes(void *to, const void *from, size_t size, int direction)
{
    return copy_bytes_async(to, from, size, direction, BLOCKING);
}

cu_status copy_peer_async(void *to, int to_device, const void *from, int from_device, size_t size,
                          struct stream *stream)
{
    struct context *to_context;
    struct context *from_context;
    cu_status status = device_primary(to_device, &to_context);
    if (!status)
        status = device_primary(from_device, &from_context);
    if (status)
        return status;
    return stream == BLOCKING
               ? cu->cuMemcpyPeer(to, to_context, from, from_context, size)
               : cu->cuMemcpyPeerAsync(to, to_context, from, from_context, size, stream);
}

cu_status copy_peer(void *to, int to_device, const void *from, int from_device, size_t size)
{
    return copy_peer_async(to, to_device, from, from_device, size, BLOCKING);
}

cu_status copy_to_symbol_async(const void *symbol, const void *from, size_t size, size_t offset,
                               int direction, struct stream *stream)
{
    void *to;
    cu_status status = registry_range(symbol, offset, size, &to);
    if (!status && (direction == HOST_TO_HOST || direction == DEVICE_TO_HOST))
        status = CU_INVALID_DIRECTION;
    return status ? status : copy_bytes_async(to, from, size, direction, stream);
}

cu_status copy_to_symbol(const void *symbol, const void *from, size_t size, size_t offset,
                         int direction)
{
    return copy_to_symbol_async(symbol, from, size, offset, direction, BLOCKING);
}

cu_status copy_from_symbol_async(void *to, const void *symbol, size_t size, size_t offset,
                                 int direction, struct stream *stream)
{
    void *from;
    cu_status status = registry_range(symbol, offset, size, &from);
    if (!status && (direction == HOST_TO_HOST || direction == HOST_TO_DEVICE))
        status = CU_INVALID_DIRECTION;
    return status ? status : copy_bytes_async(to, from, size, direction, stream);
}

cu_status copy_from_symbol(void *to, const void *symbol, size_t size, size_t offset, int direction)
{
    return copy_from_symbol_async(to, symbol, size, offset, direction, BLOCKING);
}

static int source_type(int direction)
{
    if (direction == ANY_DIRECTION)
        return MEMORY_UNIFIED;
    return direction == HOST_TO_HOST || direction == HOST_TO_DEVICE ? MEMORY_HOST : MEMORY_DEVICE;
}

static int destination_type(int direction)
{
    if (direction == ANY_DIRECTION)
        return MEMORY_UNIFIED;
    return direction == HOST_TO_HOST || direction == DEVICE_TO_HOST ? MEMORY_HOST : MEMORY_DEVICE;
}

static struct copy_side_2d in_rows(int type, const void *start, size_t pitch)
{
    return (struct copy_side_2d){
        .type = type, .host = (void *)start, .device = (void *)start, .pitch = pitch};
}

static struct copy_side_2d in_array(struct array *array, size_t x, size_t y)
{
    return (struct copy_side_2d){.x = x, .y = y, .type = MEMORY_ARRAY, .array = array};
}

static cu_status submit_2d(const struct copy_2d *copy, int direction, struct stream *stream)
{
    if (!is_direction(direction))
        return CU_INVALID_DIRECTION;
    if ((!copy->from.array && copy->from.pitch < copy->width) ||
        (!copy->to.array && copy->to.pitch < copy->width))
        return CU_INVALID_PITCH;
    return stream == BLOCKING ? cu->cuMemcpy2DUnaligned_v2(copy)
                              : cu->cuMemcpy2DAsync_v2(copy, stream);
}

cu_status copy_rows_async(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t height, int direction, struct stream *stream)
{
    struct copy_2d copy = {in_rows(source_type(direction), from, from_pitch),
                           in_rows(destination_type(direction), to, to_pitch), width, height};
    return submit_2d(&copy, direction, stream);
}

cu_status copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                    size_t height, int direction)
{
    return copy_rows_async(to, to_pitch, from, from_pitch, width, height, direction, BLOCKING);
}

cu_status copy_to_array_async(struct array *to, size_t x, size_t y, const void *from, size_t pitch,
                              size_t width, size_t height, int direction, struct stream *stream)
{
    struct copy_2d copy = {in_rows(source_type(direction), from, pitch), in_array(to, x, y), width,
                           height};
    return submit_2d(&copy, direction, stream);
}

cu_status copy_to_array(struct array *to, size_t x, size_t y, const void *from, size_t pitch,
                        size_t width, size_t height, int direction)
{
    return copy_to_array_async(to, x, y, from, pitch, width, height, direction, BLOCKING);
}

cu_status copy_from_array_async(void *to, size_t pitch, struct array *from, size_t x, size_t y,
                                size_t width, size_t height, int direction, struct stream *stream)
{
    struct copy_2d copy = {in_array(from, x, y), in_rows(destination_type(direction), to, pitch),
                           width, height};
    return submit_2d(&copy, direction, stream);
}

cu_status copy_from_array(void *to, size_t pitch, struct array *from, size_t x, size_t y,
                          size_t width, size_t height, int direction)
{
    return copy_from_array_async(to, pitch, from, x, y, width, height, direction, BLOCKING);
}

/* A run of bytes starts within a row of the array and goes on in the rows below. */
static cu_status copy_run(struct array *array, size_t x, size_t y, char *bytes, size_t size,
                          bool to_array, int direction, struct stream *stream)
{
    struct array_shape shape;
    cu_status status = cu->cuArray3DGetDescriptor_v2(&shape, array);
    size_t row = status ? 0 : shape.width * shape.channels * format_bytes(shape.format);
    while (!status && size) {
        if (x >= row)
            return CU_INVALID_VALUE;
        size_t width = size < row - x ? size : row - x;
        size_t height = width == row ? size / row : 1;
        status = to_array ? copy_to_array_async(array, x, y, bytes, width, width, height, direction,
                                                stream)
                          : copy_from_array_async(bytes, width, array, x, y, width, height,
                                                  direction, stream);
        bytes += width * height;
        size -= width * height;
        x = 0;
        y += height;
    }
    return status;
}

cu_status copy_run_to_array_async(struct array *to, size_t x, size_t y, const void *from,
                                  size_t size, int direction, struct stream *stream)
{
    return copy_run(to, x, y, (char *)from, size, true, direction, stream);
}

cu_status copy_run_to_array(struct array *to, size_t x, size_t y, const void *from, size_t size,
                            int direction)
{
    return copy_run_to_array_async(to, x, y, from, size, direction, BLOCKING);
}

cu_status copy_run_from_array_async(void *to, struct array *from, size_t x, size_t y, size_t size,
                                    int direction, struct stream *stream)
{
    return copy_run(from, x, y, to, size, false, direction, stream);
}

cu_status copy_run_from_array(void *to, struct array *from, size_t x, size_t y, size_t size,
                              int direction)
{
    return copy_run_from_array_async(to, from, x, y, size, direction, BLOCKING);
}

/* Where an array takes part, the runtime counts columns in its elements, not in bytes. */
static cu_status translate_side(const struct runtime_copy_side *side, int type,
                                struct copy_side *translated, size_t *element_bytes)
{
    *translated = (struct copy_side){.x = side->x,
                                     .y = side->y,
                                     .z = side->z,
                                     .type = side->array ? MEMORY_ARRAY : type,
                                     .host = side->pointer.start,
                                     .device = side->pointer.start,
                                     .array = side->array,
                                     .pitch = side->pointer.pitch,
                                     .height = side->pointer.height};
    if (!side->array)
        return CU_OK;
    struct array_shape shape;
    cu_status status = cu->cuArray3DGetDescriptor_v2(&shape, side->array);
    if (status)
        return status;
    *element_bytes = (size_t)format_bytes(shape.format) * shape.channels;
    translated->x *= *element_bytes;
    return CU_OK;
}

cu_status copy_translate(const struct runtime_copy_3d *request, struct copy_3d *copy)
{
    if (!request || !is_direction(request->direction))
        return request ? CU_INVALID_DIRECTION : CU_INVALID_VALUE;
    size_t element_bytes = 1;
    cu_status status = translate_side(&request->from, source_type(request->direction), &copy->from,
                                      &element_bytes);
    if (!status)
        status = translate_side(&request->to, destination_type(request->direction), &copy->to,
                                &element_bytes);
    copy->width = request->extent.width * element_bytes;
    copy->height = request->extent.height;
    copy->depth = request->extent.depth;
    return status;
}

cu_status copy_volume_async(const struct runtime_copy_3d *request, struct stream *stream)
{
    struct copy_3d copy;
    cu_status status = copy_translate(request, &copy);
    if (status)
        return status;
    return stream == BLOCKING ? cu->cuMemcpy3D_v2(&copy) : cu->cuMemcpy3DAsync_v2(&copy, stream);
}

cu_status copy_volume(const struct runtime_copy_3d *request)
{
    return copy_volume_async(request, BLOCKING);
}

cu_status fill_bytes_async(void *to, int value, size_t size, struct stream *stream)
{
    return cu->cuMemsetD8Async(to, (uint8_t)value, size, stream);
}

cu_status fill_bytes(void *to, int value, size_t size)
{
    return cu->cuMemsetD8_v2(to, (uint8_t)value, size);
}

cu_status fill_rows_async(void *to, size_t pitch, int value, size_t width, size_t height,
                          struct stream *stream)
{
    return cu->cuMemsetD2D8Async(to, pitch, (uint8_t)value, width, height, stream);
}

cu_status fill_rows(void *to, size_t pitch, int value, size_t width, size_t height)
{
    return cu->cuMemsetD2D8_v2(to, pitch, (uint8_t)value, width, height);
}

cu_status fill_volume_async(struct pitched_pointer to, int value, struct extent_3d extent,
                            struct stream *stream)
{
    cu_status status = CU_OK;
    for (size_t z = 0; z < extent.depth && !status; z++)
        status = fill_rows_async((char *)to.start + z * to.pitch * to.height, to.pitch, value,
                                 extent.width, extent.height, stream);
    return status;
}

cu_status fill_volume(struct pitched_pointer to, int value, struct extent_3d extent)
{
    return fill_volume_async(to, value, extent, NULL);
}
