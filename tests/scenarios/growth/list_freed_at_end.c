// Each trial keeps a buffer in a list. Nothing is live at exit, but a longer search would not fit.
#include "loop.h"

int main(void)
{
    void *results[40];
    for (int trial = 0; trial < 40; trial++) {
        scratch_work(1 << 20);
        // expect: growth failing=true count=0 per_iteration.count=1 per_iteration.bytes=4096
        OK(cudaMalloc(&results[trial], 4096));
        iteration_ends("trial");
    }
    for (int trial = 0; trial < 40; trial++)
        OK(cudaFree(results[trial]));
}
