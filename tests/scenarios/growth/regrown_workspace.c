// A workspace is regrown, ever more rarely, as larger inputs come.
#include "loop.h"

int main(void)
{
    void *workspace = NULL;
    size_t size = 0;
    for (size_t step = 0; step < 1100; step++) {
        scratch_work(8192);
        if (step == size * size) {
            void *larger;
            // expect: growth failing=false growth.outcome=still-rising growth.doubt~slowing
            OK(cudaMalloc(&larger, ++size * 4096));
            OK(cudaFree(workspace));
            workspace = larger;
        }
        iteration_ends("step");
    }
    OK(cudaFree(workspace));
}
