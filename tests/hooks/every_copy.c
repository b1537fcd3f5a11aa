/* A copy of each form, all of different sizes. */
#include "check.h"

#include <cuda_runtime_api.h>

int main(void)
{
    static char host[4096];
    struct cudaChannelFormatDesc single = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    char *device, *pinned;
    cudaArray_t array;
    cudaGraph_t graph;
    OK(cudaMalloc((void **)&device, 4096));
    OK(cudaMallocHost((void **)&pinned, 4096));
    OK(cudaMallocArray(&array, &single, 16, 16, 0));

    for (int i = 0; i < 3; i++)
        OK(cudaMemcpy(device, host, 100, cudaMemcpyHostToDevice));
    OK(cudaMemcpyAsync(pinned, device + 8, 11, cudaMemcpyDefault, 0));
    OK(cudaMemcpy(device + 100, device, 12, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy2D(host, 8, device, 16, 7, 2, cudaMemcpyDeviceToHost));
    OK(cudaMemcpy2DToArray(array, 0, 0, host, 8, 8, 2, cudaMemcpyHostToDevice));
    OK(cudaMemcpy3D(&(struct cudaMemcpy3DParms){.srcPtr = {host, 8, 8, 4},
                                                .dstPtr = {device, 8, 8, 4},
                                                .extent = {5, 3, 2},
                                                .kind = cudaMemcpyHostToDevice}));

    /* Neither of these copies anything. */
    TRUE(cudaMemcpy(device + 4000, host, 999, cudaMemcpyHostToDevice));
    OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    OK(cudaMemcpyAsync(device, pinned, 77, cudaMemcpyHostToDevice, cudaStreamPerThread));
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));

    OK(cudaGraphDestroy(graph));
    OK(cudaFreeArray(array));
    OK(cudaFreeHost(pinned));
    OK(cudaFree(device));
}
