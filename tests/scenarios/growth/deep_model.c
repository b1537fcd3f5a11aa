// A model of 200 layers is built from one line, with a staging buffer for each, and then trained.
#include "loop.h"

int main(void)
{
    void *weights[200];
    for (int layer = 0; layer < 200; layer++) {
        OK(cudaMalloc(&weights[layer], 4096));
        scratch_work(4096);
    }
    for (int step = 0; step < 40; step++) {
        scratch_work(8192);
        iteration_ends("step");
    }
    for (int layer = 0; layer < 200; layer++)
        OK(cudaFree(weights[layer]));
}
