// Forks while other threads are inside the tracer. Each child enters it too, and must not hang.
#include "harm.h"

int main(void)
{
    int stop = 0;
    allocate(1000);
    pthread_t threads[] = {start_thread(churn, &stop), start_thread(churn, &stop)};
    for (int i = 0; i < 40; i++) {
        pid_t child = fork();
        if (child == 0) {
            struct cumemtrace_totals totals = {.size = sizeof totals};
            cumemtrace_mark("child");
            cumemtrace_get_totals(&totals);
            _exit(totals.blocks != 0);
        }
        OK(status_of(child));
    }
    stop_churning(&stop, threads, 2);
    puts("done");
}
