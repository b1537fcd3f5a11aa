// A pointer was advanced through the block before the free. The right free follows.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    char *rows;
    OK(cudaMalloc((void **)&rows, 4096)); // at: made
    // expect: invalid-free count=1 history=alloc@made,free
    ANSWERS(cudaFree(rows + 256), cudaErrorInvalidValue);
    OK(cudaFree(rows));
}
