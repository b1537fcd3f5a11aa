// A global object frees its array and unregisters its memory after the runtime has unloaded.
#include "check.h"
#include <cuda_runtime_api.h>

static struct Image {
    cudaArray_t array;
    char staging[4096];
    ~Image()
    {
        cudaFreeArray(array);        // expect: free-after-teardown resource=array
        cudaHostUnregister(staging); // expect: free-after-teardown resource=registered
    }
} image;

int main()
{
    cudaChannelFormatDesc single = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    OK(cudaMallocArray(&image.array, &single, 16, 16));
    OK(cudaHostRegister(image.staging, sizeof image.staging, 0));
}
