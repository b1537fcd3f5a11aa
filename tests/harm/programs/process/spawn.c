// Starts itself again in the way that the argument names, after an attempt that fails.
#include "harm.h"
#include <spawn.h>

static int start(const char *how, char *program)
{
    char *arguments[] = {program, "child", NULL};
    pid_t child;
    if (strcmp(how, "exec") == 0) {
        fflush(stdout);
        return execv(program, arguments);
    }
    if (strcmp(how, "posix_spawn") == 0)
        return posix_spawn(&child, program, NULL, NULL, arguments, environ) ?: status_of(child);
    child = vfork();
    if (child == 0) {
        execv(program, arguments);
        _exit(127);
    }
    return status_of(child);
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "child") == 0) {
        allocate(2000);
        return 5;
    }
    void *block = allocate(64);
    printf("a missing program: %d\n", start(argv[1], "./missing"));
    OK(cudaFree(block));
    allocate(1000);
    printf("itself: %d\n", start(argv[1], argv[0]));
}
