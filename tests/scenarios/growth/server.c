// A server takes requests of random size, and one in fifty leaves by a path that skips the free.
#include "loop.h"

int main(void)
{
    for (int request = 0; request < 3000; request++) {
        void *input;
        // expect: leak per_iteration.count=0.012..0.028 per_iteration.bytes=60..140
        // also: growth.bytes_per_hour=0
        OK(cudaMalloc(&input, 1 + (size_t)(rand() % 10000)));
        if (rand() % 50 != 0)
            OK(cudaFree(input));
        iteration_ends("request");
    }
}
