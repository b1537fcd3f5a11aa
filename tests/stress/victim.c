// Allocates and frees on two threads until it is killed, and counts its finished calls in a file.
#include "check.h"

#include <cuda_runtime_api.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static struct counts {
    atomic_ulong allocations, frees;
} * counts;

static void *work(void *unused)
{
    (void)unused;
    for (unsigned long round = 0;; round++) {
        void *block;
        OK(cudaMalloc(&block, 1000));
        counts->allocations++;
        if (round % 2) {
            OK(cudaFree(block));
            counts->frees++;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int file = open(argv[argc - 1], O_RDWR | O_CREAT, 0600);
    OK(ftruncate(file, sizeof *counts));
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    OK(cudaFree(NULL));
    pthread_t other;
    OK(pthread_create(&other, NULL, work, NULL));
    TRUE(write(STDOUT_FILENO, "\n", 1) == 1);
    work(NULL);
}
