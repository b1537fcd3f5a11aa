// A correct program with cuRAND, cuSOLVER and cuSPARSE is clean with no configuration.
// gpu-only: it uses cuRAND, cuSOLVER and cuSPARSE
// link: curand cusolver cusparse
// ignore: retained
#include "check.h"
#include <cuda_runtime_api.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>

enum {
    N = 128
};

int main(void)
{
    float *matrix, *work;
    int *info, size;
    curandGenerator_t generator;
    cusolverDnHandle_t solver;
    cusparseHandle_t sparse;
    OK(cudaMalloc((void **)&matrix, N * N * sizeof *matrix));
    OK(cudaMalloc((void **)&info, sizeof *info));
    OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
    OK(curandGenerateUniform(generator, matrix, N * N));
    OK(cusparseCreate(&sparse));
    OK(cusolverDnCreate(&solver));
    OK(cusolverDnSgetrf_bufferSize(solver, N, N, matrix, N, &size));
    OK(cudaMalloc((void **)&work, (size + 1) * sizeof *work));
    OK(cusolverDnSgetrf(solver, N, N, matrix, N, work, NULL, info));
    OK(cudaDeviceSynchronize());
    OK(cusolverDnDestroy(solver));
    OK(cusparseDestroy(sparse));
    OK(curandDestroyGenerator(generator));
    OK(cudaFree(work));
    OK(cudaFree(info));
    OK(cudaFree(matrix));
}
