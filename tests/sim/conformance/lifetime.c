#include "topic.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *early, *late;

static void registered_before_first_call(void)
{
    SHOW(cudaFree(early));
    SHOW(cuMemFree((CUdeviceptr)early));
    SHOW(cudaGetLastError());
}

static void registered_after_first_call(void)
{
    SHOW(cudaFree(late));
}

TOPIC(exit_order)
{
    atexit(registered_before_first_call);
    cudaMalloc(&early, 64);
    cudaMalloc(&late, 64);
    atexit(registered_after_first_call);
}

TOPIC(forks)
{
    void *p;
    if (fork() == 0) {
        SHOW(cudaMalloc(&p, 64));
        _exit(0);
    }
    wait(NULL);
    cudaMalloc(&p, 64);
    if (fork() == 0) {
        SHOW(cudaFree(p));
        SHOW(cuMemFree((CUdeviceptr)p));
        SHOW(cuInit(0));
        _exit(0);
    }
    wait(NULL);
    SHOW(cudaFree(p));
}

TOPIC(resets)
{
    CUcontext before, after;
    unsigned long long old_id, new_id;
    unsigned flags;
    int active;
    void *p, *q;
    SHOW(cudaDeviceReset());
    SHOW(cudaSetDevice(63));
    SHOW(cudaMalloc(&p, 64));
    cuCtxGetCurrent(&before);
    cuCtxGetId(before, &old_id);
    SHOW(cudaDeviceReset());
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active));
    SHOW(active);
    SHOW(cuCtxGetCurrent(&after));
    SHOW(after == before);
    SHOW(cuCtxGetDevice(&active));
    SHOW(cuCtxGetId(before, &new_id));
    SHOW(cuMemFree((CUdeviceptr)p));
    SHOW(cudaFree(p));
    SHOW(cuCtxGetId(before, &new_id));
    SHOW(new_id == old_id);
    SHOW(cudaMalloc(&q, 64)); /* mostly at p's address, but not always */
    SHOW(cuDevicePrimaryCtxRetain(&after, 0));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cudaMemset(q, 0, 64));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxGetState(0, &flags, &active));
    SHOW(active);
}

static CUresult create_context(CUcontext *context)
{
#if CUDA_VERSION >= 13000
    return cuCtxCreate(context, NULL, 0, 0);
#else
    return cuCtxCreate(context, 0, 0);
#endif
}

TOPIC(contexts)
{
    CUcontext first, second, current;
    CUdeviceptr p, q;
    SHOW(cuMemAlloc(&p, 64));
    SHOW(cuInit(0));
    SHOW(cuMemAlloc(&p, 64));
    SHOW(create_context(&first));
    SHOW(cuMemAlloc(&p, 0));
    SHOW(cuMemAlloc(&p, 64));
    SHOW(create_context(&second));
    SHOW(cuMemAlloc(&q, 64));
    SHOW(cuCtxDestroy(second));
    SHOW(cuCtxGetCurrent(&current));
    SHOW(current == first);
    SHOW(cuMemFree(q));
    SHOW(cuCtxPopCurrent(&current));
    SHOW(cuCtxPopCurrent(&current));
    SHOW(cuMemFree(p));
    SHOW(cuCtxDestroy(first));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxRetain(&first, 0));
    SHOW(cuCtxDestroy(first));
    SHOW(cuDevicePrimaryCtxRetain(&first, 0));
    SHOW(cuCtxSetCurrent(first));
    SHOW(cuDevicePrimaryCtxReset(0));
    SHOW(cuMemAlloc(&p, 64));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxRelease(0));
    SHOW(cuDevicePrimaryCtxRelease(0));
}

TOPIC(proc_addresses)
{
    CUdriverProcAddressQueryResult result;
    void *found;
    SHOW(cuGetProcAddress("cuMemAlloc", &found, 12000, 0, &result));
    SHOW(found != NULL);
    SHOW(cuGetProcAddress("cuMemAllocAsync", &found, 11000, 0, &result));
    SHOW(result);
    SHOW(cuGetProcAddress("cuMemAlloc_v2", &found, 12000, 0, &result));
    SHOW(result);
    SHOW(found != NULL);
    SHOW(cuGetProcAddress("cuMemAlloc", &found, 99000, 0, &result));
}

static pthread_t main_thread;

static void free_in_callback(void *p)
{
    CUcontext context;
    SHOW(pthread_equal(pthread_self(), main_thread));
    SHOW(cuCtxGetCurrent(&context));
    SHOW(cudaFree(p));
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaMalloc(&p, 64));
}

TOPIC(streams)
{
    cudaStream_t stream;
    cudaEvent_t start, end;
    float time;
    int priority;
    void *p;
    main_thread = pthread_self();
    SHOW(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -99));
    SHOW(cudaStreamGetPriority(stream, &priority));
    SHOW(priority);
    SHOW(cudaEventCreate(&start));
    SHOW(cudaEventCreate(&end));
    SHOW(cudaEventQuery(end));
    SHOW(cudaEventRecord(start, stream));
    SHOW(cudaEventElapsedTime(&time, start, end));
    SHOW(cudaMalloc(&p, 64));
    cudaLaunchHostFunc(stream, free_in_callback, p);
    cudaEventRecord(end, stream);
    cudaEventSynchronize(end);
    SHOW(cudaEventElapsedTime(&time, start, end));
    SHOW(time >= 0);
    SHOW(cudaFree(p));
    SHOW(cudaEventDestroy(start));
    SHOW(cudaEventDestroy(NULL));
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaStreamDestroy(NULL));
    SHOW(cudaStreamDestroy(cudaStreamPerThread));
}
