// Arrays, mipmaps and 3D blocks: one of each is freed and one leaks, with the bytes asked for.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    struct cudaChannelFormatDesc pair = {16, 16, 0, 0, cudaChannelFormatKindUnsigned};
    struct cudaExtent box = {8, 4, 2};
    for (int leak = 0; leak < 2; leak++) {
        cudaArray_t flat, deep, level;
        cudaMipmappedArray_t mipmap, layers;
        struct cudaPitchedPtr volume;
        OK(cudaMallocArray(&flat, &pair, 10, 5, 0)); // expect: leak resource=array bytes=200
        OK(cudaMalloc3DArray(&deep, &pair, box, 0)); // expect: leak resource=array bytes=256
        // expect: leak resource=array count=1 bytes=300
        OK(cudaMallocMipmappedArray(&mipmap, &pair, box, 9, 0));
        // expect: leak resource=array count=1 bytes=320
        OK(cudaMallocMipmappedArray(&layers, &pair, box, 2, cudaArrayLayered));
        OK(cudaMalloc3D(&volume, box)); // expect: leak resource=device count=1
        OK(cudaGetMipmappedArrayLevel(&level, mipmap, 1));
        if (!leak) {
            OK(cudaFreeArray(flat));
            OK(cudaFreeArray(deep));
            OK(cudaFreeMipmappedArray(mipmap));
            OK(cudaFreeMipmappedArray(layers));
            OK(cudaFree(volume.ptr));
        }
    }
}
