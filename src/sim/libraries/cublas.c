/* The stand-in for cuBLAS. */
#include "sim/libraries/cublas_common.h"

#include <string.h>

enum {
    POINTER_MODE,
    MATH_MODE,
    ATOMICS_MODE,
    SM_COUNT_TARGET
};

IDENTITY(cublas)

SIM_EXPORT int cublasCreate_v2(struct handle **handle)
{
    return handle_create(handle, 0, (size_t[HANDLE_BLOCKS]){KIB, 128 * KIB, 64 * MIB});
}

SIM_EXPORT int cublasDestroy_v2(uintptr_t handle)
{
    return handle_destroy(handle);
}

SIM_EXPORT int cublasGetVersion_v2(uintptr_t handle, int *version)
{
    (void)handle;
    return REPLY(version, VERSION);
}

SIM_EXPORT int cublasSetStream_v2(uintptr_t handle, struct stream *stream)
{
    return handle_set_stream(handle, stream);
}

SIM_EXPORT int cublasGetStream_v2(uintptr_t handle, struct stream **stream)
{
    return handle_get_stream(handle, stream);
}

static int set(uintptr_t key, size_t setting, int value)
{
    struct handle *handle = handle_find(key);
    if (handle)
        handle->settings[setting] = (size_t)value;
    return handle ? 0 : statuses.bad_handle;
}

static int get(uintptr_t key, size_t setting, int *value)
{
    const struct handle *handle = handle_find(key);
    return handle ? REPLY(value, (int)handle->settings[setting]) : statuses.bad_handle;
}

/* A vector is a matrix of one row, whose columns are its elements. */
static int copy_matrix(int64_t rows, int64_t columns, int64_t element, const void *from,
                       int64_t from_step, void *to, int64_t to_step, int direction,
                       struct stream *stream)
{
    if (rows < 0 || columns < 0 || element <= 0 || from_step <= 0 || to_step <= 0)
        return statuses.bad_value;
    return library_status(cudaMemcpy2DAsync(to, (size_t)(to_step * element), from,
                                            (size_t)(from_step * element), (size_t)(rows * element),
                                            (size_t)columns, direction, stream));
}

/* A program may read a result on the host without having set it. A position counts from 1. */
static int reduce(uintptr_t key, const char *call, void *result, size_t size, uint8_t value)
{
    int status = result ? library_compute(key, call) : statuses.bad_value;
    if (!status && !handle_find(key)->settings[POINTER_MODE]) {
        memset(result, 0, size);
        *(uint8_t *)result = value;
    }
    return status;
}

#define SETTING(name, setting)                                                       \
    ROW(cublasSet##name, (uintptr_t handle, int value), set(handle, setting, value)) \
    ROW(cublasGet##name, (uintptr_t handle, int *value), get(handle, setting, value))

#define VECTOR(integer) integer n, integer size, const void *x, integer incx, void *y, integer incy
#define COPIES_OF(verb, direction, suffix, integer)                                   \
    ROW(cublas##verb##Vector##suffix, (VECTOR(integer)),                              \
        copy_matrix(1, n, size, x, incx, y, incy, direction, NULL))                   \
    ROW(cublas##verb##VectorAsync##suffix, (VECTOR(integer), struct stream * stream), \
        copy_matrix(1, n, size, x, incx, y, incy, direction, stream))                 \
    ROW(cublas##verb##Matrix##suffix, (integer rows, VECTOR(integer)),                \
        copy_matrix(rows, n, size, x, incx, y, incy, direction, NULL))                \
    ROW(cublas##verb##MatrixAsync##suffix,                                            \
        (integer rows, VECTOR(integer), struct stream * stream),                      \
        copy_matrix(rows, n, size, x, incx, y, incy, direction, stream))
#define COPIES(verb, direction) \
    COPIES_OF(verb, direction, , int) COPIES_OF(verb, direction, _64, int64_t)

#define REDUCE(name, n, size, value) \
    ROW(name, (ANY_ARGUMENTS), reduce((uintptr_t)a1, #name, ARGUMENT(n), size, value))

#include "sim/libraries/cublas.def"
