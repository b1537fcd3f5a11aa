// Compares the simulator's own declarations with the toolkit's headers. It only has to compile.
#include <cstddef>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <type_traits>

#define CUDASIM_RUNTIME (CUDART_VERSION / 1000)
#include "sim/runtime/types.h"

#define SAME_SIZE(ours, theirs) static_assert(sizeof(ours) == sizeof(theirs), #ours)
#define SAME_PLACE(ours, member, theirs, their_member) \
    static_assert(offsetof(ours, member) == offsetof(theirs, their_member), #ours "." #member)
#define SAME_VALUE(ours, theirs) static_assert(int(ours) == int(theirs), #ours)

SAME_PLACE(copy_2d, from.device, CUDA_MEMCPY2D, srcDevice);
SAME_PLACE(copy_2d, to.pitch, CUDA_MEMCPY2D, dstPitch);
SAME_PLACE(copy_3d, from.array, CUDA_MEMCPY3D, srcArray);
SAME_PLACE(copy_3d, to.height, CUDA_MEMCPY3D, dstHeight);
SAME_PLACE(copy_3d, to.context, CUDA_MEMCPY3D_PEER, dstContext);
SAME_PLACE(fill, element_size, CUDA_MEMSET_NODE_PARAMS, elementSize);
SAME_PLACE(launch_config, stream, CUlaunchConfig, hStream);
SAME_PLACE(array_shape, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
SAME_PLACE(resource, target, CUDA_RESOURCE_DESC, res);
SAME_PLACE(resource, target, cudaResourceDesc, res);
SAME_PLACE(pool_properties, location, CUmemPoolProps, location);
SAME_PLACE(physical_properties, location, CUmemAllocationProp, location);
SAME_PLACE(external_memory_source, size, CUDA_EXTERNAL_MEMORY_HANDLE_DESC, size);
SAME_PLACE(external_memory_source, size, cudaExternalMemoryHandleDesc, size);
SAME_PLACE(kernel_node, shared_bytes, CUDA_KERNEL_NODE_PARAMS, sharedMemBytes);
SAME_PLACE(kernel_node, shared_bytes, cudaKernelNodeParams, sharedMemBytes);
SAME_PLACE(alloc_node, address, CUDA_MEM_ALLOC_NODE_PARAMS, dptr);
SAME_PLACE(alloc_node, address, cudaMemAllocNodeParams, dptr);
SAME_PLACE(any_node, alloc, CUgraphNodeParams, alloc);
SAME_PLACE(any_node, alloc, cudaGraphNodeParams, alloc);
SAME_PLACE(instantiate_options, result, cudaGraphInstantiateParams, result_out);
SAME_PLACE(runtime_launch_config, stream, cudaLaunchConfig_t, stream);
SAME_PLACE(runtime_copy_3d, to.pointer, cudaMemcpy3DParms, dstPtr);
SAME_PLACE(runtime_copy_3d, direction, cudaMemcpy3DParms, kind);
SAME_PLACE(pointer_attributes, host_pointer, cudaPointerAttributes, hostPointer);
SAME_PLACE(function_attributes, carveout, cudaFuncAttributes, preferredShmemCarveout);
SAME_PLACE(device_properties, total_memory, cudaDeviceProp, totalGlobalMem);
SAME_PLACE(device_properties, multiProcessorCount, cudaDeviceProp, multiProcessorCount);
SAME_PLACE(device_properties, maxThreadsDim_2, cudaDeviceProp, maxThreadsDim[2]);
SAME_PLACE(device_properties, l2CacheSize, cudaDeviceProp, l2CacheSize);
SAME_PLACE(device_properties, unifiedFunctionPointers, cudaDeviceProp, unifiedFunctionPointers);
SAME_SIZE(stream_attribute::access_window, cudaAccessPolicyWindow);
SAME_SIZE(device_properties, cudaDeviceProp);
SAME_SIZE(pointer_attributes, cudaPointerAttributes);
SAME_SIZE(copy_2d, CUDA_MEMCPY2D);
SAME_SIZE(copy_3d, CUDA_MEMCPY3D);
SAME_SIZE(array_shape, CUDA_ARRAY3D_DESCRIPTOR);
SAME_SIZE(physical_properties, CUmemAllocationProp);
SAME_SIZE(alloc_node, cudaMemAllocNodeParams);
SAME_SIZE(any_node, CUgraphNodeParams);
SAME_SIZE(channels, cudaChannelFormatDesc);

SAME_VALUE(NODE_EMPTY, CU_GRAPH_NODE_TYPE_EMPTY);
SAME_VALUE(NODE_FREE, CU_GRAPH_NODE_TYPE_MEM_FREE);
SAME_VALUE(MEMORY_UNIFIED, CU_MEMORYTYPE_UNIFIED);
SAME_VALUE(POINTER_POOL, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE);
SAME_VALUE(FORMAT_FLOAT, CU_AD_FORMAT_FLOAT);
SAME_VALUE(ANY_DIRECTION, cudaMemcpyDefault);
SAME_VALUE(CHANNEL_NONE, cudaChannelFormatKindNone);
SAME_VALUE(CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME_VALUE(STREAM_ACCESS_WINDOW, cudaStreamAttributeAccessPolicyWindow);
SAME_VALUE(STREAM_WAIT_POLICY, cudaStreamAttributeSynchronizationPolicy);
SAME_VALUE(STREAM_PRIORITY, cudaStreamAttributePriority);
SAME_VALUE(PROC_PER_THREAD, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);

// Two functions agree if they take as many arguments, of the same sizes.
template <size_t...> struct Sizes {
};
template <class Result, class... Types> Sizes<sizeof(Types)...> sizes_of(Result (*)(Types...));
#define SAME_CALL(symbol, ...)                                                             \
    static_assert(std::is_same<decltype(sizes_of(symbol)),                                 \
                               decltype(sizes_of((int (*)(__VA_ARGS__)) nullptr))>::value, \
                  #symbol);

// The test writes a row for each simulated call that these headers declare.
#include "signatures.h"
