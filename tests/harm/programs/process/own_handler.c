// Handles or ignores SIGUSR1 itself, from before or after CUDA's first use.
#include "harm.h"

static volatile sig_atomic_t calls;

static void count(int number)
{
    calls++;
}

int main(int argc, char **argv)
{
    const char *how = argv[1];
    if (strcmp(how, "before") == 0)
        signal(SIGUSR1, count);
    if (strcmp(how, "ignored") == 0)
        signal(SIGUSR1, SIG_IGN);
    allocate(1000);
    if (strcmp(how, "after") == 0 || strcmp(how, "reset") == 0)
        OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count}, NULL));
    if (strcmp(how, "reset") == 0)
        signal(SIGUSR1, SIG_DFL);
    OK(cudaFree(allocate(64)));
    raise(SIGUSR1);
    printf("handled %d\n", calls);
    fflush(stdout);
    getchar();
}
