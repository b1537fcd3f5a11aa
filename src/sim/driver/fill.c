/* Memsets, of elements of 8, 16 and 32 bits. */
#include "sim/driver/driver.h"

cu_status fill_describe(const struct fill *request, struct work *work)
{
    if (!request)
        return CU_INVALID_VALUE;
    *work = (struct work){.type = NODE_FILL, .fill = *request};
    unsigned element = request->element_size;
    if (element != 1 && element != 2 && element != 4)
        return CU_INVALID_VALUE;
    if (!request->width || !request->height) {
        work->fill.height = 0;
        return CU_OK;
    }
    size_t row = request->width * element;
    if ((uintptr_t)request->to % element ||
        (request->height > 1 && (request->pitch < row || request->pitch % element)))
        return CU_INVALID_VALUE;
    return block_covers(request->to, (request->height - 1) * request->pitch + row)
               ? CU_OK
               : CU_INVALID_VALUE;
}

static cu_status submit(struct fill request, struct stream *stream)
{
    struct work work;
    cu_status status = fill_describe(&request, &work);
    return status ? status : stream_submit(stream, &work);
}

#define FILLS(bits)                                                                                \
    cu_status fill_rows_##bits##_async(void *to, size_t pitch, uint##bits##_t value, size_t width, \
                                       size_t height, struct stream *stream)                       \
    {                                                                                              \
        return submit((struct fill){to, pitch, value, sizeof value, width, height}, stream);       \
    }                                                                                              \
    cu_status fill_rows_##bits(void *to, size_t pitch, uint##bits##_t value, size_t width,         \
                               size_t height)                                                      \
    {                                                                                              \
        return fill_rows_##bits##_async(to, pitch, value, width, height, NULL);                    \
    }                                                                                              \
    cu_status fill_##bits##_async(void *to, uint##bits##_t value, size_t count,                    \
                                  struct stream *stream)                                           \
    {                                                                                              \
        return fill_rows_##bits##_async(to, 0, value, count, 1, stream);                           \
    }                                                                                              \
    cu_status fill_##bits(void *to, uint##bits##_t value, size_t count)                            \
    {                                                                                              \
        return fill_##bits##_async(to, value, count, NULL);                                        \
    }
FILLS(8)
FILLS(16)
FILLS(32)
