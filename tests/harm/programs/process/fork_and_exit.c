// A child forked before CUDA's first use has blocks of its own. One forked later has none, and its
// exit says nothing about its parent's.
#include "harm.h"

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
        allocate(2000);
        exit(3);
    }
    int first = status_of(child);

    allocate(1000);
    void *block = allocate(64);
    child = fork();
    if (child == 0)
        exit(cudaFree(block));
    int second = status_of(child);
    OK(cudaFree(block));
    printf("children: %d and %d\n", first, second);
}
