// A correct NCCL program on one GPU is clean with no configuration.
// gpu-only: it uses NCCL
// link: nccl
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <nccl.h>

int main(void)
{
    float *data;
    int device = 0;
    ncclComm_t communicator;
    cudaStream_t stream;
    OK(cudaMalloc((void **)&data, 4096 * sizeof *data));
    OK(cudaStreamCreate(&stream));
    OK(ncclCommInitAll(&communicator, 1, &device));
    for (int step = 0; step < 50; step++)
        OK(ncclAllReduce(data, data, 4096, ncclFloat, ncclSum, communicator, stream));
    OK(cudaStreamSynchronize(stream));
    OK(ncclCommDestroy(communicator));
    OK(cudaStreamDestroy(stream));
    OK(cudaFree(data));
}
