// Trials differ a hundredfold in their temporary memory, which hides a leak of 1 KiB in the total.
#include "loop.h"

int main(void)
{
    for (int trial = 0; trial < 50; trial++) {
        void *batches[100], *score;
        int count = 1 + rand() % 100;
        for (int i = 0; i < count; i++)
            OK(cudaMalloc(&batches[i], 65536));
        scratch_work((size_t)count << 16);
        OK(cudaMalloc(&score, 1024)); // expect: leak count=50 per_iteration.bytes=1024
        for (int i = 0; i < count; i++)
            OK(cudaFree(batches[i]));
        iteration_ends("trial");
    }
}
