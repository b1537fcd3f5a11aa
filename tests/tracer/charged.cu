// Uses the device in one of the ways that the balance sheet names, and frees nothing.
#include "check.h"

#include <cstring>

__global__ void scale(float *values)
{
    values[threadIdx.x] *= 2;
}

__global__ void shuffle(float *values, int step)
{
    volatile float local[1024];
    for (int i = 0; i < 1024; i++)
        local[i * step % 1024] = values[i];
    values[threadIdx.x] = local[step];
}

static void make_and_destroy_streams()
{
    cudaStream_t streams[64];
    for (cudaStream_t &stream : streams)
        OK(cudaStreamCreate(&stream));
    for (cudaStream_t stream : streams)
        OK(cudaStreamDestroy(stream));
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    float *values;
    void *block;
    cudaStream_t stream;
    OK(cudaMalloc(&values, (64 << 20) + 1000));
    scale<<<1, 32>>>(values);
    for (int i = 0; i < 64; i++) {
        if (!strcmp(way, "blocks"))
            OK(cudaMalloc(&block, 1100000));
        if (!strcmp(way, "async"))
            OK(cudaMallocAsync(&block, 1000, 0));
        if (!strcmp(way, "streams") || !strcmp(way, "stream-at-a-time"))
            OK(cudaStreamCreate(&stream));
        if (!strcmp(way, "stream-at-a-time"))
            OK(cudaStreamDestroy(stream));
    }
    if (!strcmp(way, "stream-burst") || !strcmp(way, "stream-reset"))
        make_and_destroy_streams();
    if (!strcmp(way, "stream-reset")) {
        OK(cudaStreamCreate(&stream));
        OK(cudaDeviceReset());
        OK(cudaMalloc(&values, 1000));
    }
    if (!strcmp(way, "local"))
        shuffle<<<1, 32>>>(values, 3);
    if (!strcmp(way, "stack-limit"))
        OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    OK(cudaDeviceSynchronize());
    return 0;
}
