// Ends on another thread than main's: by exit in a stream callback, or by errx, whose call to exit
// stays inside libc.
#include "harm.h"
#include <err.h>

static void in_callback(void *unused)
{
    exit(0);
}

static void *in_worker(void *unused)
{
    errx(0, "giving up");
}

int main(int argc, char **argv)
{
    allocate(1000);
    if (strcmp(argv[1], "callback") == 0)
        OK(cudaLaunchHostFunc(0, in_callback, NULL));
    else
        start_thread(in_worker, NULL);
    for (;;)
        pause();
}
