// A plan that is never destroyed is one leak at the user's call.
// gpu-only: it uses cuFFT
// link: cufft
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <cufft.h>

int main(void)
{
    cufftHandle plan;
    OK(cufftPlan1d(&plan, 1 << 20, CUFFT_C2C, 1)); // expect: leak call=cufftPlan1d
}
