/* What the stand-ins for cuBLAS and cuBLASLt have in common. Each includes this once. */
#ifndef CUDASIM_CUBLAS_COMMON_H
#define CUDASIM_CUBLAS_COMMON_H

#include "sim/libraries/library.h"
#include "sim/runtime/runtime.h"

enum {
    MAJOR = CUDASIM_RUNTIME,
    MINOR = IN_12(9) IN_13(1),
    VERSION = MAJOR * 10000 + MINOR * 100
};

const struct library_statuses statuses = {
    .bad_handle = 1, .no_memory = 3, .bad_value = 7, .failed = 13, .unsupported = 15};

static const char *status_name(int status)
{
    static const char *const names[] = {
        [0] = "CUBLAS_STATUS_SUCCESS",           [1] = "CUBLAS_STATUS_NOT_INITIALIZED",
        [3] = "CUBLAS_STATUS_ALLOC_FAILED",      [7] = "CUBLAS_STATUS_INVALID_VALUE",
        [13] = "CUBLAS_STATUS_EXECUTION_FAILED", [15] = "CUBLAS_STATUS_NOT_SUPPORTED"};
    return (size_t)status < SIM_COUNT(names) && names[status] ? names[status] : "<unknown>";
}

#define IDENTITY(prefix)                                       \
    SIM_EXPORT const char *prefix##GetStatusName(int status)   \
    {                                                          \
        return status_name(status);                            \
    }                                                          \
    SIM_EXPORT const char *prefix##GetStatusString(int status) \
    {                                                          \
        return status_name(status);                            \
    }                                                          \
    SIM_EXPORT size_t prefix##GetCudartVersion(void)           \
    {                                                          \
        return RUNTIME_VERSION;                                \
    }                                                          \
    ROW(prefix##GetProperty, (int property, int *value),       \
        library_property(property, value, MAJOR, MINOR))

#endif
