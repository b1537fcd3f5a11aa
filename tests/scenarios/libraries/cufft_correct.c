// A correct cuFFT program, with plans of several kinds, is clean with no configuration.
// gpu-only: it uses cuFFT
// link: cufft
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <cufft.h>

static void transform(cufftHandle plan, cufftComplex *data)
{
    OK(cufftExecC2C(plan, data, data, CUFFT_FORWARD));
    OK(cudaDeviceSynchronize());
    OK(cufftDestroy(plan));
}

int main(void)
{
    cufftComplex *data;
    cufftHandle plan;
    OK(cudaMalloc((void **)&data, (1 << 20) * sizeof *data));
    for (int step = 0; step < 10; step++) {
        OK(cufftPlan1d(&plan, 1 << 20, CUFFT_C2C, 1));
        transform(plan, data);
        OK(cufftPlan1d(&plan, 10007, CUFFT_C2C, 4));
        transform(plan, data);
        OK(cufftPlan2d(&plan, 300, 500, CUFFT_C2C));
        transform(plan, data);
    }
    OK(cudaFree(data));
}
