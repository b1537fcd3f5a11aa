// Never uses CUDA, and shows what a tracer could have added to it.
#include "harm.h"
#include <dirent.h>

static int entries(const char *folder)
{
    struct dirent **names;
    return scandir(folder, &names, NULL, NULL);
}

int main(void)
{
    printf("%d descriptors, %d threads\n", entries("/proc/self/fd"), entries("/proc/self/task"));
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
            printf("signal %d is taken\n", number);
    }
    char line[256];
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (strncmp(line, "SigCgt", 6) == 0 || strncmp(line, "SigBlk", 6) == 0)
            fputs(line, stdout);
}
