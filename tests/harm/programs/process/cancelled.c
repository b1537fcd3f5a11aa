// A thread that is due to be cancelled goes through the tracer's slow paths. It must be cancelled
// where it would have been, and not while it holds the tracer's lock.
#include "harm.h"

static int finished;

static void *work(void *unused)
{
    OK(pthread_cancel(pthread_self()));
    void *block = allocate(64);
    OK(cudaFree(block));
    ANSWERS(cudaFree(block), cudaErrorInvalidValue);
    for (int i = 0; i < 5000; i++)
        allocate(1);
    finished = 1;
    pthread_testcancel();
    return NULL;
}

int main(void)
{
    void *result;
    OK(cudaFree(NULL));
    OK(pthread_join(start_thread(work, NULL), &result));
    allocate(1000);
    printf("finished %d, cancelled %d\n", finished, result == PTHREAD_CANCELED);
}
