// A handle that is never destroyed is one leak at the user's call, whatever it holds.
// gpu-only: it uses cuBLAS
// link: cublas
// ignore: retained
#include "check.h"
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

int main(void)
{
    cublasHandle_t handle;
    OK(cublasCreate(&handle)); // expect: leak resource=device call=cublasCreate hint~cublasDestroy
}
