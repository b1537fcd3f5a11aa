// A thousand requests for a report hit threads that are nearly always inside a hook, and one that
// waits in a system call. The signal is SIGWINCH, which does nothing to the untraced program.
#include "harm.h"

static int channel[2];

static void *wait_for_byte(void *unused)
{
    char byte;
    ANSWERS(read(channel[0], &byte, 1), 1);
    return NULL;
}

int main(void)
{
    int stop = 0;
    OK(pipe(channel));
    allocate(1000);
    pthread_t threads[] = {start_thread(churn, &stop), start_thread(churn, &stop),
                           start_thread(wait_for_byte, NULL)};
    for (int i = 0; i < 1000; i++) {
        OK(pthread_kill(threads[i % 3], SIGWINCH));
        usleep(100);
    }
    ANSWERS(write(channel[1], "", 1), 1);
    stop_churning(&stop, threads, 3);
    puts("done");
}
