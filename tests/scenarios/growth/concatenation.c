// One buffer is replaced by a longer one in each step: its bytes grow, though the count does not.
#include "loop.h"

int main(void)
{
    void *history = NULL;
    for (size_t step = 1; step <= 100; step++) {
        void *longer;
        scratch_work(8192);
        // expect: growth failing=true per_iteration.count=0 per_iteration.bytes=512
        OK(cudaMalloc(&longer, step * 512));
        OK(cudaFree(history));
        history = longer;
        iteration_ends("step");
    }
    OK(cudaFree(history));
}
