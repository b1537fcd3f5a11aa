// cuFFT keeps some blocks after its plan is destroyed, and a final reset takes them.
// link: cufft
// gpu-only: cuFFT holds NVIDIA's static runtime
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <cufft.h>

int main(void)
{
    cufftHandle plan;
    cufftComplex *signal;
    OK(cudaMalloc((void **)&signal, 4096 * sizeof *signal));
    OK(cufftPlan1d(&plan, 4096, CUFFT_C2C, 1));
    OK(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD));
    OK(cufftDestroy(plan));
    OK(cudaFree(signal));
    OK(cudaDeviceReset());
}
