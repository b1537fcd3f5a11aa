/* Kernel launches and questions about kernels, which the runtime names by their host stubs. */
#include "sim/runtime/runtime.h"

enum {
    MAX_NESTED_LAUNCHES = 16
}; /* a launch's arguments may themselves launch kernels */

static __thread struct runtime_launch_config pushed[MAX_NESTED_LAUNCHES];
static __thread size_t pushed_count;

RUNTIME_API unsigned __cudaPushCallConfiguration(struct dim3_value grid, struct dim3_value block,
                                                 size_t shared_bytes, struct stream *stream)
{
    if (pushed_count == MAX_NESTED_LAUNCHES)
        return CU_OUT_OF_MEMORY;
    pushed[pushed_count++] =
        (struct runtime_launch_config){grid, block, shared_bytes, stream, NULL, 0};
    return CU_OK;
}

RUNTIME_API cu_status __cudaPopCallConfiguration(struct dim3_value *grid, struct dim3_value *block,
                                                 size_t *shared_bytes, struct stream **stream)
{
    if (!pushed_count)
        return CU_MISSING_CONFIGURATION;
    const struct runtime_launch_config *config = &pushed[--pushed_count];
    *grid = config->grid;
    *block = config->block;
    *shared_bytes = config->shared_bytes;
    *stream = config->stream;
    return CU_OK;
}

/* Generated code only hands this handle back to the launch, so the stub's address will do. */
cu_status kernel_handle(const void **handle, const void *stub)
{
    return ANSWER(handle, stub);
}

cu_status kernel_driver_handle(struct function **function, const void *stub)
{
    return function ? registry_function(stub, function) : CU_INVALID_VALUE;
}

cu_status kernel_launch(const void *stub, struct dim3_value grid, struct dim3_value block,
                        void **arguments, size_t shared_bytes, struct stream *stream)
{
    struct function *function;
    cu_status status = registry_function(stub, &function);
    if (status || shared_bytes > UINT32_MAX)
        return status ? status : CU_INVALID_VALUE;
    status = cu->cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                (unsigned)shared_bytes, stream, arguments, NULL);
    IN_12(if (status == CU_INVALID_VALUE) status = CU_INVALID_CONFIGURATION;)
    return status;
}

cu_status kernel_launch_config(const struct runtime_launch_config *config, const void *stub,
                               void **arguments)
{
    if (!config)
        return CU_INVALID_VALUE;
    return kernel_launch(stub, config->grid, config->block, arguments, config->shared_bytes,
                         config->stream);
}

cu_status kernel_name(const char **name, const void *stub)
{
    struct function *function;
    cu_status status = registry_function(stub, &function);
    return status ? status : cu->cuFuncGetName(name, function);
}

cu_status kernel_attributes(struct function_attributes *answer, const void *stub)
{
    struct function *function;
    int is[10];
    cu_status status = answer ? registry_function(stub, &function) : CU_INVALID_VALUE;
    for (int i = 0; i < (int)SIM_COUNT(is) && !status; i++)
        status = cu->cuFuncGetAttribute(&is[i], i, function);
    if (!status)
        *answer =
            (struct function_attributes){(size_t)is[1], (size_t)is[2], (size_t)is[3], is[0], is[4],
                                         is[5],         is[6],         is[7],         is[8], is[9]};
    return status;
}

cu_status kernel_set_attribute(const void *stub, int attribute, int value)
{
    struct function *function;
    cu_status status = registry_function(stub, &function);
    return status ? status : cu->cuFuncSetAttribute(function, attribute, value);
}

cu_status kernel_set_cache_config(const void *stub, int config)
{
    struct function *function;
    cu_status status = registry_function(stub, &function);
    return status ? status : cu->cuFuncSetCacheConfig(function, config);
}

cu_status kernel_occupancy_with_flags(int *blocks, const void *stub, int threads,
                                      size_t shared_bytes, unsigned flags)
{
    struct function *function;
    cu_status status = registry_function(stub, &function);
    return status ? status
                  : cu->cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                        blocks, function, threads, shared_bytes, flags);
}

cu_status kernel_occupancy(int *blocks, const void *stub, int threads, size_t shared_bytes)
{
    return kernel_occupancy_with_flags(blocks, stub, threads, shared_bytes, 0);
}
