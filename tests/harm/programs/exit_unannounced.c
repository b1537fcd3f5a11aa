// Ends in one of the ways that leave the tracer no safe moment to start CUPTI.
#include "harm.h"
#include <err.h>

static void in_callback(void *unused)
{
    exit(0);
}

// Its call to exit stays inside libc.
static void *in_worker(void *unused)
{
    errx(0, "giving up");
}

int main(int argc, char **argv)
{
    allocate(1000);
    if (strcmp(argv[1], "cancelled") == 0) {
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
