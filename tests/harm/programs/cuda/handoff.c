// Producers hand blocks to consumers, which free them while the addresses are handed out again.
#include "harm.h"

enum {
    PAIRS = 3,
    BLOCKS = 5000
};

static int channel[2];

static void *produce(void *unused)
{
    for (int i = 0; i < BLOCKS; i++) {
        void *block = allocate(256);
        ANSWERS(write(channel[1], &block, sizeof block), sizeof block);
    }
    return NULL;
}

static void *consume(void *unused)
{
    for (int i = 0; i < BLOCKS; i++) {
        void *block;
        ANSWERS(read(channel[0], &block, sizeof block), sizeof block);
        OK(cudaFree(block));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[2 * PAIRS];
    OK(pipe(channel));
    allocate(1000);
    for (int i = 0; i < 2 * PAIRS; i++)
        threads[i] = start_thread(i % 2 ? consume : produce, NULL);
    for (int i = 0; i < 2 * PAIRS; i++)
        OK(pthread_join(threads[i], NULL));
}
