// Generators of every kind give back what they took at their first use.
// gpu-only: it uses cuRAND
// link: curand
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <curand.h>

enum {
    COUNT = 1 << 16
};

int main(void)
{
    const curandRngType_t kinds[] = {
        CURAND_RNG_PSEUDO_XORWOW,           CURAND_RNG_PSEUDO_MRG32K3A,
        CURAND_RNG_PSEUDO_MTGP32,           CURAND_RNG_PSEUDO_MT19937,
        CURAND_RNG_PSEUDO_PHILOX4_32_10,    CURAND_RNG_QUASI_SOBOL32,
        CURAND_RNG_QUASI_SCRAMBLED_SOBOL32,
    };
    void *numbers;
    OK(cudaMalloc(&numbers, COUNT * sizeof(double)));
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        curandGenerator_t generator;
        OK(curandCreateGenerator(&generator, kinds[i]));
        OK(curandGenerateSeeds(generator));
        OK(curandGenerateUniform(generator, numbers, COUNT));
        OK(curandGenerateNormalDouble(generator, numbers, COUNT, 0, 1));
        OK(curandGeneratePoisson(generator, numbers, COUNT, 40));
        OK(curandDestroyGenerator(generator));
    }
    OK(cudaFree(numbers));
}
