// A thread with as many KiB of stack as the argument says does everything: the first use of CUDA,
// a bad free, a dump and the exit.
#include "harm.h"

static void *work(void *unused)
{
    void *block = allocate(64);
    OK(cudaFree(block));
    ANSWERS(cudaFree(block), cudaErrorInvalidValue);
    allocate(1000);
    cumemtrace_mark("step");
    raise(SIGWINCH);
    puts("done");
    exit(0);
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    pthread_t thread;
    long size = number_in(argv[1]) * 1024L, least = sysconf(_SC_THREAD_STACK_MIN);
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstacksize(&attributes, size > least ? size : least));
    OK(pthread_create(&thread, &attributes, work, NULL));
    pthread_join(thread, NULL);
}
