// Serves requests until its input ends, and leaks the reply of each. It prints a sum of the
// statuses that CUDA gave it, and frees some early memory when it is sent a line.
#include <cuda_runtime.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>

static int failures;

static void serve()
{
    void *scratch, *reply;
    failures += cudaMalloc(&scratch, 4096) != cudaSuccess;
    failures += cudaMalloc(&reply, 65536) != cudaSuccess; // leaks
    failures += cudaFree(scratch) != cudaSuccess;
}

int main()
{
    void *model, *table;
    cudaStream_t stream;
    failures += cudaMalloc(&model, 64 << 20) != cudaSuccess;
    failures += cudaMalloc(&table, 32 << 20) != cudaSuccess;
    failures += cudaStreamCreate(&stream) != cudaSuccess;
    std::puts("ready");
    for (long served = 1;; served++) {
        std::fflush(stdout);
        pollfd input = {STDIN_FILENO, POLLIN, 0};
        char letter;
        if (poll(&input, 1, 2) == 0) {
            serve();
            if (served % 100 == 0)
                std::puts("served");
        } else if (read(STDIN_FILENO, &letter, 1) == 1) {
            failures += cudaFree(table) != cudaSuccess;
            failures += cudaStreamDestroy(stream) != cudaSuccess;
            std::puts("freed");
        } else {
            break;
        }
    }
    std::printf("%d failures\n", failures);
    return failures != 0;
}
