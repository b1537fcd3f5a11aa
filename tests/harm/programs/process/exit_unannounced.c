// Ends in one of the ways that leave the tracer no safe moment to start CUPTI.
#include "harm.h"
#include <err.h>

static pthread_t main_thread;

static void in_callback(void *unused)
{
    exit(0);
}

// Its call to exit stays inside libc.
static void *in_worker(void *unused)
{
    errx(0, "giving up");
}

// It gets this far only if the main thread was cancelled in place of ending the program.
static void *outlive_main(void *unused)
{
    pthread_join(main_thread, NULL);
    _exit(9);
}

int main(int argc, char **argv)
{
    main_thread = pthread_self();
    allocate(1000);
    if (strcmp(argv[1], "cancelled") == 0) {
        start_thread(outlive_main, NULL);
        OK(pthread_cancel(pthread_self()));
        exit(0);
    }
    if (strcmp(argv[1], "callback") == 0)
        OK(cudaLaunchHostFunc(0, in_callback, NULL));
    else
        start_thread(in_worker, NULL);
    for (;;)
        pause();
}
