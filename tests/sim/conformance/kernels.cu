#include "topic.h"

__device__ int on_device[4];
__constant__ int constant;
__managed__ int managed;

__global__ void idle()
{
}

__global__ void writes_astray(int *p)
{
    *p = on_device[0] + constant + managed;
}

TOPIC(kernels)
{
    int value = 7, back = 0, blocks;
    size_t size;
    cudaFuncAttributes is;
    idle<<<2, 32>>>();
    SHOW(cudaGetLastError());
    idle<<<1, 2048>>>();
    SHOW(cudaGetLastError() != cudaSuccess);
    idle<<<0, 32>>>();
    SHOW(cudaGetLastError() != cudaSuccess);
    idle<<<1, 32, 60000>>>();
    SHOW(cudaGetLastError() != cudaSuccess);
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    idle<<<1, 32, 60000, cudaStreamPerThread>>>();
    SHOW(cudaGetLastError());
    SHOW(cudaFuncGetAttributes(&is, idle));
    SHOW(is.maxThreadsPerBlock);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, idle, 256, 0));
    SHOW(blocks);
    SHOW(cudaMemcpyToSymbol(on_device, &value, 4, 8));
    SHOW(cudaMemcpyToSymbol(on_device, &value, 4, 16));
    SHOW(cudaMemcpyToSymbol(constant, &value, 4));
    SHOW(cudaMemcpyToSymbol(back, &value, 4));
    SHOW(cudaMemcpyFromSymbol(&back, on_device, 4, 8));
    SHOW(back);
    SHOW(cudaGetSymbolSize(&size, on_device));
    SHOW(size);
    SHOW(cudaDeviceSynchronize());
    SHOW(managed = 5);
    SHOW(cudaDeviceReset());
    SHOW(cudaMemcpyFromSymbol(&back, on_device, 4, 8));
    SHOW(back);
    idle<<<2, 32>>>();
    SHOW(cudaDeviceSynchronize());
}

TOPIC(tuning)
{
    cudaStream_t stream, other;
    cudaStreamAttrValue wanted = {}, found = {};
    cudaStreamCreate(&stream);
    cudaStreamCreate(&other);
    cudaMalloc(&wanted.accessPolicyWindow.base_ptr, MIB);
    wanted.accessPolicyWindow.num_bytes = MIB;
    wanted.accessPolicyWindow.hitRatio = 1;
    wanted.accessPolicyWindow.hitProp = cudaAccessPropertyPersisting;
    wanted.accessPolicyWindow.missProp = cudaAccessPropertyStreaming;
    SHOW(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &wanted));
    SHOW(cudaStreamCopyAttributes(other, stream));
    SHOW(cudaStreamGetAttribute(other, cudaStreamAttributeAccessPolicyWindow, &found));
    SHOW(found.accessPolicyWindow.num_bytes);
    SHOW(cudaCtxResetPersistingL2Cache());

    char bus[32];
    int device = -1;
    cudaDeviceGetPCIBusId(bus, sizeof bus, 0);
    SHOW(cudaDeviceGetByPCIBusId(&device, bus));
    SHOW(device);

    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphNode_t node, later;
    cudaKernelNodeParams kernel = {(void *)idle, dim3(1), dim3(32)};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &kernel);
    cudaGraphInstantiate(&exec, graph, 0);
    kernel.gridDim = dim3(2);
    SHOW(cudaGraphKernelNodeSetParams(node, &kernel));
    SHOW(cudaGraphExecKernelNodeSetParams(exec, node, &kernel));
    SHOW(cudaGraphLaunch(exec, stream));
    cudaGraphAddKernelNode(&later, graph, nullptr, 0, &kernel);
    SHOW(cudaGraphExecKernelNodeSetParams(exec, later, &kernel) != cudaSuccess);
    SHOW(cudaStreamSynchronize(stream));
}

TOPIC(fault)
{
    CUcontext context;
    cudaStream_t stream;
    cudaEvent_t event;
    unsigned long long id;
    int device;
    void *p, *q;
    cudaMalloc(&p, 64);
    cudaMallocHost(&q, 64);
    cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    writes_astray<<<1, 1>>>(nullptr);
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaFree(p));
    SHOW(cudaFreeHost(q));
    SHOW(cudaMalloc(&q, 64));
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaEventDestroy(event));
    SHOW(cuCtxGetCurrent(&context));
    SHOW(cuCtxGetDevice(&device));
    SHOW(cuCtxGetId(context, &id));
    SHOW(cudaDeviceReset());
}
