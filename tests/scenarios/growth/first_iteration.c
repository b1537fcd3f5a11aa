// The first step allocates workspaces and the optimiser's state.
#include "loop.h"

int main(void)
{
    void *state[30];
    for (int step = 0; step < 40; step++) {
        for (int layer = 0; layer < 30; layer++) {
            scratch_work(8192);
            if (step == 0)
                OK(cudaMalloc(&state[layer], 4096));
        }
        iteration_ends("step");
    }
    for (int layer = 0; layer < 30; layer++)
        OK(cudaFree(state[layer]));
}
