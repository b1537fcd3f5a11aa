// Only the evaluation, on every tenth step, keeps a buffer.
#include "loop.h"

int main(void)
{
    void *predictions[4];
    for (int step = 0; step < 40; step++) {
        scratch_work(8192);
        if (step % 10 == 9) {
            // expect: growth failing=true per_iteration.count=0.1 per_iteration.bytes=100
            OK(cudaMalloc(&predictions[step / 10], 1000));
        }
        iteration_ends("step");
    }
    for (int i = 0; i < 4; i++)
        OK(cudaFree(predictions[i]));
}
