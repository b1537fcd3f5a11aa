// A capture ends with its stream. The quarantine, which pauses during captures, then works again.
// options: --quarantine 1M
// simulator-only: CUDA does not say what becomes of such a capture
#include "capture.h"

int main(void)
{
    cudaStream_t stream;
    void *first, *second;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamDestroy(stream));
    OK(cudaMalloc(&first, 1000));
    OK(cudaFree(first));
    OK(cudaMalloc(&second, 1000));
    TRUE(second != first);
    OK(cudaFree(second));
}
