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
