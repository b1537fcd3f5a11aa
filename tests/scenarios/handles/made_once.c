// Two events time every step and are never destroyed.
#include "check.h"
#include <cuda_runtime_api.h>
#include <cumemtrace.h>

int main(void)
{
    cudaEvent_t start, end;
    OK(cudaEventCreate(&start)); // expect: retained resource=event count=1
    OK(cudaEventCreate(&end));   // expect: retained resource=event count=1
    for (int i = 0; i < 30; i++) {
        OK(cudaEventRecord(start, 0));
        OK(cudaEventRecord(end, 0));
        cumemtrace_mark("step");
    }
}
