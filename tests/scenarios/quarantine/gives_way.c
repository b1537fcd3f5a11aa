// All that is free can be had, by a call that makes a block or by one that does not.
// options: --sim-memory 2GiB
// simulator-only: it fills the device
#include "check.h"

#include <cuda_runtime_api.h>

static void fill_quarantine(void)
{
    for (int i = 0; i < 100; i++) {
        void *block;
        OK(cudaMalloc(&block, 4 << 20));
        OK(cudaFree(block));
    }
}

int main(void)
{
    size_t free_bytes, total_bytes;
    void *all;
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    OK(cudaMemGetInfo(&free_bytes, &total_bytes));
    fill_quarantine();
    OK(cudaMalloc(&all, free_bytes));
    OK(cudaFree(all));

    fill_quarantine();
    cudaGraph_t graph;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    OK(cudaMalloc(&all, free_bytes));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphDestroy(graph));
    OK(cudaFree(all));
    OK(cudaStreamDestroy(stream));
}
