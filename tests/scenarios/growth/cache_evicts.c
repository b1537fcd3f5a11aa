// A cache fills for most of the run, reaches its limit and then evicts.
#include "loop.h"

int main(void)
{
    void *entries[64] = {0};
    for (int request = 0; request < 80; request++) {
        scratch_work(8192);
        OK(cudaFree(entries[request % 64]));
        OK(cudaMalloc(&entries[request % 64], 1024 + (size_t)(rand() % 4096)));
        iteration_ends("request");
    }
    for (int i = 0; i < 64; i++)
        OK(cudaFree(entries[i]));
}
