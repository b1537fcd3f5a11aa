/* The functions of PyTorch that the tracer stands in for. */
#ifndef CMT_POOLS_TORCH_H
#define CMT_POOLS_TORCH_H

#include "preload/holders/kinds/looks.h"
#include "preload/pools/pool.h"
#include "preload/process/tracer.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_OUT_OF_MEMORY "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define COMPUTE_DEPENDENCIES \
    "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm"
#define CURRENT_TASK_EXEC_INFO "_ZN5torch8autograd32get_current_graph_task_exec_infoEv"

/* c10::Device */
struct device {
    int8_t type, index;
};

enum {
    DEVICE_CUDA = 1
};

/* What report_usage does for a GPU's block before it passes the call on. */
static inline void torch_book_usage(void *block, int64_t change, size_t allocated, int8_t gpu,
                                    __typeof__(pool_on_free) *on_free)
{
    struct pool_ref *pool = &known_pools[POOL_TORCH];
    if (change > 0) {
        pool_on_alloc(pool, (uintptr_t)block, (uint64_t)change, gpu);
    } else {
        on_free(pool, (uintptr_t)block);
        looks_after_free((uint8_t)gpu, allocated - (uint64_t)change);
    }
}

EXPORT void report_usage(void *block, int64_t change, size_t allocated, size_t reserved,
                         struct device device) __asm__(REPORT_USAGE);
EXPORT void report_out_of_memory(int64_t size, size_t allocated, size_t reserved,
                                 struct device device) __asm__(REPORT_OUT_OF_MEMORY);
EXPORT void compute_dependencies(void *engine, void *root, void *task,
                                 uint64_t lowest) __asm__(COMPUTE_DEPENDENCIES);

#define BLAS_HANDLE "_ZN2at4cuda24getCurrentCUDABlasHandleEv"
#define BLAS_LT_WORKSPACE "_ZN2at4cuda22getCUDABlasLtWorkspaceEv"

EXPORT void *blas_handle(void) __asm__(BLAS_HANDLE);
EXPORT void *blas_lt_workspace(void) __asm__(BLAS_LT_WORKSPACE);

#endif
