// A garbage collector frees in bursts, always back to the same floor. Its period is one more than
// a power of two, so that sampling every so many steps would see a perfect leak.
#include "loop.h"

int main(void)
{
    void *garbage[17];
    int count = 0;
    for (int step = 0; step < 520; step++) {
        scratch_work(8192);
        OK(cudaMalloc(&garbage[count++], 4096));
        if (count == 17)
            while (count > 0)
                OK(cudaFree(garbage[--count]));
        iteration_ends("step");
    }
    while (count > 0)
        OK(cudaFree(garbage[--count]));
}
