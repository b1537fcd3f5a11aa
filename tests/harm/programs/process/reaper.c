// A supervisor hears of every child, and of orphans too. It has none, whatever reports are made.
#include "harm.h"
#include <sys/prctl.h>

static void child_ended(int number)
{
    TRUE(write(1, "SIGCHLD\n", 8) == 8);
}

static void *reap(void *unused)
{
    for (;; usleep(200))
        if (waitpid(-1, NULL, WNOHANG) != -1)
            TRUE(write(1, "a child\n", 8) == 8);
    return NULL;
}

int main(void)
{
    OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
    signal(SIGCHLD, child_ended);
    allocate(1000);
    start_thread(reap, NULL);
    cumemtrace_dump();
    printf("wait: %d\n", wait(NULL));
    usleep(200000);
}
