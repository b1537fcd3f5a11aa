// Ends while a kernel would run for some 15 seconds more: from main, or with "signal" from a
// handler that interrupts the wait for it.
#include "harm.h"

__global__ void spin(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

static void give_up(int)
{
    exit(0);
}

int main(int argc, char **)
{
    cudaStream_t stream;
    allocate(1000);
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    spin<<<1, 1, 0, stream>>>(30000000000);
    OK(cudaGetLastError());
    if (argc > 1) {
        signal(SIGALRM, give_up);
        alarm(1);
        OK(cudaStreamSynchronize(stream));
    }
}
