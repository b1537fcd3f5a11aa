// CUDA refuses to register memory that overlaps what is registered already.
// options: --log-calls
// says: cuMemHostRegister_v2: status 712
// says: with 1 finding noted
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    char *buffer = aligned_alloc(4096, 16384);
    OK(cudaHostRegister(buffer, 16384, 0)); // at: first
    // expect: refused-call resource=registered call=cudaHostRegister count=1 hint~712 hint~overlap
    // also: history=alloc@first,free
    ANSWERS(cudaHostRegister(buffer + 4096, 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
    OK(cudaHostUnregister(buffer));
    free(buffer);
}
