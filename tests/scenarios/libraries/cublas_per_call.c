// Each call makes a cuBLAS handle and never destroys it.
// link: cublas
// gpu-only: cuBLAS holds NVIDIA's static runtime
// ignore: retained
#include "check.h"
#include <cublas_v2.h>
#include <cumemtrace.h>

static void multiply(void)
{
    cublasHandle_t handle;
    // expect: leak resource=device per_iteration.bytes=1000000..200000000
    OK(cublasCreate(&handle));
}

int main(void)
{
    for (int i = 0; i < 12; i++) {
        multiply();
        cumemtrace_mark("call");
    }
}
