// An error path and the common clean-up both free. Fifty times is still one finding.
#include "check.h"
#include <cuda_runtime_api.h>

int main(void)
{
    for (int request = 0; request < 50; request++) {
        void *buffer;
        OK(cudaMalloc(&buffer, 128)); // at: made
        OK(cudaFree(buffer));         // at: first
        // at: again
        // expect: double-free count=50 history=alloc@made,free@first,free@again
        ANSWERS(cudaFree(buffer), cudaErrorInvalidValue);
    }
}
