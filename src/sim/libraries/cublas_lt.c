/* The stand-in for cuBLASLt. It offers one algorithm, which needs no work space. */
#include "sim/libraries/cublas_common.h"

struct heuristic {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status;
    float waves;
    int reserved[4];
};

IDENTITY(cublasLt)

SIM_EXPORT size_t cublasLtGetVersion(void)
{
    return VERSION;
}

SIM_EXPORT int cublasLtCreate(struct handle **handle)
{
    return handle_create(handle, 0, (size_t[HANDLE_BLOCKS]){0});
}

SIM_EXPORT int cublasLtDestroy(uintptr_t handle)
{
    return handle_destroy(handle);
}

static int offer(struct heuristic *first)
{
    return REPLY(first, (struct heuristic){.waves = 1});
}

SIM_EXPORT int cublasLtMatmulAlgoGetHeuristic(ANY_ARGUMENTS)
{
    return (int)(intptr_t)a8 < 1 ? statuses.bad_value : offer(ARGUMENT(9)) ?: REPLY((int *)a10, 1);
}

SIM_EXPORT int cublasLtMatmulAlgoCheck(ANY_ARGUMENTS)
{
    return offer(ARGUMENT(8));
}

/* These take their stream as an argument, and a handle of cuBLAS's serves as well as their own. */
#define COMPUTE_ON(name, n) ROW(name, (ANY_ARGUMENTS), library_compute_on(ARGUMENT(n), #name))

#include "sim/libraries/cublas_lt.def"
