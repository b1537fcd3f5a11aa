/* Copies, which are counted only with --copies. One that a graph makes is not counted. A blocking
 * copy to the host is always hooked, since many loops wait for the GPU in no other way. */
#include "preload/cuda/array.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/driver/location.h"
#include "preload/intercept/booking.h"

/* These give a device's ordinal, or NO_DEVICE for the host. */
static int device_of(uint64_t address)
{
    return pointer_location(address).id;
}

static int device_of_arrays(void)
{
    return driver_current().device;
}

static int device_of_side(int type, uint64_t address)
{
    if (type == MEMORY_ARRAY)
        return device_of_arrays();
    return type == MEMORY_HOST ? NO_DEVICE : device_of(address);
}

static inline bool is_counted(const struct call *call, CUresult status)
{
    if (status != CUDA_SUCCESS)
        watch_status(call, status);
    return status == CUDA_SUCCESS && tracer_ledger() && tracer.options->copies;
}

static void count(const struct call *call, int from, int to, uint64_t size)
{
    struct call_facts facts = tracer_facts(call->hook->symbol, BOTH_STACKS);
    ledger_copy(tracer.ledger, &facts, from, to, size);
}

/* CUDA_MEMCPY2D, and CUDA_MEMCPY3D with or without _PEER */

struct copy_2d {
    struct {
        size_t x, y;
        int type;
        uint64_t host, device, array, pitch;
    } from, to;
    size_t width, height;
};

struct copy_3d {
    struct {
        size_t x, y, z, level;
        int type;
        uint64_t host, device, array, context, pitch, height;
    } from, to;
    size_t width, height, depth;
};

static void count_2d(const struct call *call, const struct copy_2d *copy)
{
    count(call, device_of_side(copy->from.type, copy->from.device),
          device_of_side(copy->to.type, copy->to.device), copy->width * copy->height);
}

static void count_3d(const struct call *call, const struct copy_3d *copy)
{
    count(call, device_of_side(copy->from.type, copy->from.device),
          device_of_side(copy->to.type, copy->to.device), copy->width * copy->height * copy->depth);
}

static void count_batch(const struct call *call, const uint64_t *to, const uint64_t *from,
                        const size_t *sizes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        count(call, device_of(from[i]), device_of(to[i]), sizes[i]);
}

/* CUDA_MEMCPY3D_BATCH_OP */
struct batch_copy {
    struct operand {
        enum {
            OPERAND_POINTER = 1,
            OPERAND_ARRAY
        } type;
        void *target;
        uint64_t rest[3];
    } from, to;
    size_t width, height, depth; /* the width is in elements if an array takes part */
    int order, flags;
};

static int device_of_operand(const struct operand *operand)
{
    return operand->type == OPERAND_ARRAY ? device_of_arrays()
                                          : device_of((uintptr_t)operand->target);
}

static void count_batch_3d(const struct call *call, const struct batch_copy *copies, size_t length)
{
    for (const struct batch_copy *it = copies; it < copies + length; it++) {
        const struct operand *array = it->from.type == OPERAND_ARRAY ? &it->from : &it->to;
        uint64_t element = array->type == OPERAND_ARRAY ? array_element_bytes(array->target) : 1;
        count(call, device_of_operand(&it->from), device_of_operand(&it->to),
              element * it->width * it->height * it->depth);
    }
}

/* `counting` is an expression over the parameters, evaluated once the copy has been accepted. */
#define COPY(suffix, symbol, flags, stream, counting, parameters, arguments) \
    static CUresult on_##symbol(const struct call *call, UNWRAP parameters)  \
    {                                                                        \
        CUresult status = REAL(call, parameters) arguments;                  \
        if (is_counted(call, status)) {                                      \
            int saved = errno;                                               \
            if (!capture_includes(call_stream(call, stream)))                \
                (counting);                                                  \
            errno = saved;                                                   \
        }                                                                    \
        if ((flags) != HOOK_COPIES && tracer_ledger())                       \
            ledger_count_wait(tracer.ledger);                                \
        return status;                                                       \
    }                                                                        \
    HOOK_WITH(suffix, symbol, flags, on_##symbol, parameters, arguments)

#define BLOCKING(symbol, counting, parameters, arguments) \
    COPY(ptds, symbol, HOOK_COPIES, NULL, counting, parameters, arguments)
#define QUEUED(symbol, counting, parameters, arguments)                                     \
    COPY(ptsz, symbol, HOOK_COPIES, stream, counting, (UNWRAP parameters, CUstream stream), \
         (UNWRAP arguments, stream))
#define BOTH(name, version, ...) \
    BLOCKING(name##version, __VA_ARGS__) QUEUED(name##Async##version, __VA_ARGS__)

/* clang-format off */
#define BETWEEN_POINTERS count(call, device_of(from), device_of(to), size)
#define POINTERS (uint64_t to, uint64_t from, size_t size), (to, from, size)
BOTH(cuMemcpy, , BETWEEN_POINTERS, POINTERS)
BOTH(cuMemcpyHtoD, _v2, BETWEEN_POINTERS, POINTERS)
COPY(ptds, cuMemcpyDtoH_v2, 0, NULL, BETWEEN_POINTERS, (uint64_t to, uint64_t from, size_t size),
     (to, from, size))
QUEUED(cuMemcpyDtoHAsync_v2, BETWEEN_POINTERS, (uint64_t to, uint64_t from, size_t size),
       (to, from, size))
BOTH(cuMemcpyDtoD, _v2, BETWEEN_POINTERS, POINTERS)
BOTH(cuMemcpyPeer, , BETWEEN_POINTERS,
     (uint64_t to, CUcontext to_context, uint64_t from, CUcontext from_context, size_t size),
     (to, to_context, from, from_context, size))

BOTH(cuMemcpyHtoA, _v2, count(call, NO_DEVICE, device_of_arrays(), size),
     (void *to, size_t offset, void *from, size_t size), (to, offset, from, size))
BOTH(cuMemcpyAtoH, _v2, count(call, device_of_arrays(), NO_DEVICE, size),
     (void *to, void *from, size_t offset, size_t size), (to, from, offset, size))
BLOCKING(cuMemcpyDtoA_v2, count(call, device_of(from), device_of_arrays(), size),
         (void *to, size_t offset, uint64_t from, size_t size), (to, offset, from, size))
BLOCKING(cuMemcpyAtoD_v2, count(call, device_of_arrays(), device_of(to), size),
         (uint64_t to, void *from, size_t offset, size_t size), (to, from, offset, size))
BLOCKING(cuMemcpyAtoA_v2, count(call, device_of_arrays(), device_of_arrays(), size),
         (void *to, size_t to_offset, void *from, size_t from_offset, size_t size),
         (to, to_offset, from, from_offset, size))

BOTH(cuMemcpy2D, _v2, count_2d(call, copy), (const struct copy_2d *copy), (copy))
BLOCKING(cuMemcpy2DUnaligned_v2, count_2d(call, copy), (const struct copy_2d *copy), (copy))
BOTH(cuMemcpy3D, _v2, count_3d(call, copy), (const struct copy_3d *copy), (copy))
BOTH(cuMemcpy3DPeer, , count_3d(call, copy), (const struct copy_3d *copy), (copy))

QUEUED(cuMemcpyBatchAsync, count_batch(call, to, from, sizes, length),
       (uint64_t *to, uint64_t *from, size_t *sizes, size_t length, void *hints, size_t *starts,
        size_t hint_count, size_t *failed),
       (to, from, sizes, length, hints, starts, hint_count, failed))
QUEUED(cuMemcpyBatchAsync_v2, count_batch(call, to, from, sizes, length),
       (uint64_t *to, uint64_t *from, size_t *sizes, size_t length, void *hints, size_t *starts,
        size_t hint_count),
       (to, from, sizes, length, hints, starts, hint_count))
QUEUED(cuMemcpy3DBatchAsync, count_batch_3d(call, copies, length),
       (size_t length, struct batch_copy *copies, size_t *failed, uint64_t flags),
       (length, copies, failed, flags))
QUEUED(cuMemcpy3DBatchAsync_v2, count_batch_3d(call, copies, length),
       (size_t length, struct batch_copy *copies, uint64_t flags), (length, copies, flags))
QUEUED(cuMemcpyWithAttributesAsync, BETWEEN_POINTERS,
       (uint64_t to, uint64_t from, size_t size, void *hints), (to, from, size, hints))
QUEUED(cuMemcpy3DWithAttributesAsync, count_batch_3d(call, copy, 1),
       (struct batch_copy *copy, uint64_t flags), (copy, flags))
