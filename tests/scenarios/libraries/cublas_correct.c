// A correct cuBLAS program is clean with no configuration.
// gpu-only: it uses cuBLAS
// link: cublas
// ignore: retained
#include "check.h"
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

enum {
    N = 256
};

int main(void)
{
    float *a, *b, one = 1, norm;
    cublasHandle_t handle;
    OK(cudaMalloc((void **)&a, N * N * sizeof *a));
    OK(cudaMalloc((void **)&b, N * N * sizeof *b));
    OK(cudaMemset(a, 0, N * N * sizeof *a));
    OK(cublasCreate(&handle));
    for (int step = 0; step < 50; step++) {
        OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, a, N, &one, b, N));
        OK(cublasSnrm2(handle, N * N, b, 1, &norm));
    }
    OK(cublasDestroy(handle));
    OK(cudaFree(a));
    OK(cudaFree(b));
}
