/* What only the simulator can show: its settings, its observer, and its CUPTI and NVML. */
#include "check.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)
#define FUNCTION(library, name) ((int (*)())dlsym(dlopen(library, RTLD_NOW), name))

static void fill_devices(void)
{
    int count;
    cudaError_t status = cudaGetDeviceCount(&count);
    printf("status %d, %d devices\n", status, count);
    for (int device = 0; device < count; device++) {
        struct cudaDeviceProp properties;
        size_t taken = 0;
        void *p;
        OK(cudaSetDevice(device));
        OK(cudaGetDeviceProperties(&properties, device));
        for (size_t size = properties.totalGlobalMem / 8; cudaMalloc(&p, size) == cudaSuccess;)
            taken += size;
        printf("%s %d.%d: took %zu of %zu\n", properties.name, properties.major, properties.minor,
               taken, properties.totalGlobalMem);
    }
}

static void peers(void)
{
    char text[8] = "";
    void *p, *q;
    OK(cudaMalloc(&p, sizeof text));
    OK(cudaMemset(p, 'x', 3));
    OK(cudaSetDevice(1));
    OK(cudaMalloc(&q, sizeof text));
    OK(cudaDeviceEnablePeerAccess(0, 0));
    ANSWERS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    OK(cudaMemcpyPeer(q, 1, p, 0, 3));
    OK(cudaMemcpy(text, q, 3, cudaMemcpyDefault));
    OK(cudaDeviceReset());
    ANSWERS(cudaFree(q), cudaErrorInvalidValue);
    OK(cudaFree(p));
    puts(text);
}

/* Calling CUDA here shows that the simulator holds no lock. */
static void observer(const char *call)
{
    OK(cudaFree(NULL));
    puts(call ? call : "kernel");
}

static void observe(void)
{
    CUmodule module;
    CUfunction kernel;
    OK(cudaFree(NULL));
    OK(cuModuleLoadData(&module, "image"));
    OK(cuModuleGetFunction(&kernel, module, "kernel"));
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    ANSWERS(cuGraphicsUnregisterResource(NULL), CUDA_ERROR_NOT_SUPPORTED);
    FUNCTION("libcuda.so.1", "cudasim_observe")(observer);
    puts("observing");
    ANSWERS(cudaGraphicsUnregisterResource(NULL), cudaErrorNotSupported);
    OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
}

static void show_charge(const char *after)
{
    const char *nvml = "libnvidia-ml.so.1";
    struct {
        unsigned pid;
        unsigned long long used, instances;
    } process = {0};
    unsigned count = 1;
    char bus[32];
    void *device;
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
    OK(FUNCTION(nvml, "nvmlInit_v2")());
    OK(FUNCTION(nvml, "nvmlDeviceGetHandleByPciBusId_v2")(bus, &device));
    OK(FUNCTION(nvml, "nvmlDeviceGetComputeRunningProcesses_v3")(device, &count, &process));
    ANSWERS(process.pid, count ? getpid() : 0);
    printf("%s %.2f\n", after, (double)process.used / MIB);
}

static void charges(void)
{
    cudaStream_t stream;
    void *p;
    show_charge("nothing");
    OK(cudaMallocHost(&p, MIB));
    show_charge("context");
    OK(cudaMalloc(&p, 100));
    OK(cudaMalloc(&p, 100));
    OK(cudaMalloc(&p, 3 * MIB));
    show_charge("blocks");
    OK(cudaMallocAsync(&p, 100, 0));
    show_charge("pool");
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamDestroy(stream));
    show_charge("stream");
}

static void *late_block;

/* The start of CUpti_CallbackData, since a toolkit need not include CUPTI's headers. */
struct callback_data {
    int site;
    const char *name;
    void *const *parameters;
    const int *status;
};

static void on_call(void *data, int domain, unsigned id, const struct callback_data *call)
{
    TRUE(data == &late_block && domain == 2 && call->parameters[0] == late_block);
    printf("%s %u %s %d\n", call->name, id, call->site ? "exit" : "enter", *call->status);
}

static void free_late(void)
{
    const char *cupti = "libcupti.so.13";
    void *subscriber, *second;
    OK(FUNCTION(cupti, "cuptiSubscribe")(&subscriber, on_call, &late_block));
    ANSWERS(FUNCTION(cupti, "cuptiSubscribe")(&second, on_call, NULL), 39);
    OK(FUNCTION(cupti, "cuptiEnableCallback")(1, subscriber, 2, 22));
    cudaFreeHost(late_block);
    cudaFree(late_block);
    OK(FUNCTION(cupti, "cuptiUnsubscribe")(subscriber));
    cudaFree(late_block);
}

static void subscribe(void)
{
    atexit(free_late);
    OK(cudaMalloc(&late_block, 64));
}

/* Blocks of many sizes come and go; each must keep the byte that it was filled with. */
static void churn(void)
{
    static unsigned char *blocks[500];
    static size_t sizes[500];
    for (int step = 0; step < 20000; step++) {
        int i = rand() % 500;
        for (size_t at = 0; at < sizes[i]; at += 256)
            ANSWERS(blocks[i][at], i % 251);
        OK(cudaFree(blocks[i]));
        sizes[i] = 1 + (size_t)rand() % ((size_t)1 << (step % 100 ? rand() % 17 : 22));
        OK(cudaMallocManaged((void **)&blocks[i], sizes[i], cudaMemAttachGlobal));
        memset(blocks[i], i % 251, sizes[i]);
    }
    puts("intact");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"fill", fill_devices}, {"peers", peers},         {"observe", observe},
                 {"charges", charges},   {"subscribe", subscribe}, {"churn", churn}};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (argc == 2 && strcmp(argv[1], modes[i].name) == 0)
            modes[i].run();
}
