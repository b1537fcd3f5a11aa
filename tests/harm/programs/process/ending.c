// Ends in the way that the argument names.
#include "harm.h"
#include <sys/resource.h>

int main(int argc, char **argv)
{
    OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    allocate(1000);
    OK(cudaFree(allocate(64)));
    puts("flushed");
    fflush(stdout);
    puts("written only by exit");
    if (strcmp(argv[1], "_exit") == 0)
        _exit(4);
    if (strcmp(argv[1], "quick_exit") == 0)
        quick_exit(5);
    if (strcmp(argv[1], "abort") == 0)
        abort();
    if (strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(argv[1], "segv") == 0)
        raise(SIGSEGV);
    if (strcmp(argv[1], "moved") == 0)
        OK(chdir("/") || clearenv());
    return argc > 2 ? number_in(argv[2]) : 0;
}
