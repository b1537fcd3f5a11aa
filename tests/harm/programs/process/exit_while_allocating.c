// One thread calls exit while others go on allocating, until the runtime turns them away.
#include "harm.h"

static pthread_barrier_t started;

static void *allocate_until_refused(void *unused)
{
    void *block;
    OK(cudaFree(allocate(256)));
    pthread_barrier_wait(&started);
    while (cudaMalloc(&block, 256) == cudaSuccess && cudaFree(block) == cudaSuccess)
        continue;
    for (;;)
        pause();
    return NULL;
}

static void *give_up(void *unused)
{
    pthread_barrier_wait(&started);
    puts("giving up");
    exit(7);
}

int main(void)
{
    allocate(1001);
    OK(pthread_barrier_init(&started, NULL, 4));
    for (int i = 0; i < 3; i++)
        start_thread(allocate_until_refused, NULL);
    pthread_join(start_thread(give_up, NULL), NULL);
}
