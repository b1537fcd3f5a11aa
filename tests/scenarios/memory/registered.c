// Registered host memory: left registered, unregistered twice, and given to the wrong function.
#include "check.h"
#include <cuda_runtime_api.h>

static char pages[3][4096] __attribute__((aligned(4096)));

int main(void)
{
    OK(cudaHostRegister(pages[0], 4096, 0)); // expect: leak resource=registered count=1 bytes=4096
    // expect: refused-call hint~712
    ANSWERS(cudaHostRegister(pages[0], 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
    OK(cudaHostRegister(pages[1], 4096, 0));
    OK(cudaHostUnregister(pages[1]));
    TRUE(cudaHostUnregister(pages[1])); // expect: double-free resource=registered
    OK(cudaHostRegister(pages[2], 4096, 0));
    TRUE(cudaFreeHost(pages[2])); // expect: mismatched-free resource=registered
}
