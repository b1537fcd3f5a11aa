// An early return on bad input skips the free.
#include "check.h"
#include <cuda_runtime_api.h>

static int process(int record)
{
    void *input, *scratch;
    OK(cudaMalloc(&input, 1000)); // expect: leak resource=device device=0 count=2 bytes=2000
    if (record % 4 == 3)
        return -1;
    OK(cudaMalloc(&scratch, 5000));
    OK(cudaFree(scratch));
    OK(cudaFree(input));
    return 0;
}

int main(void)
{
    for (int record = 0; record < 8; record++)
        process(record);
}
