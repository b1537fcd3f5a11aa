// Main returns while another thread holds stdin's lock, waiting for input that never comes.
#include "harm.h"

static void *read_commands(void *unused)
{
    getchar();
    return NULL;
}

int main(void)
{
    int silent[2];
    OK(pipe(silent));
    OK(dup2(silent[0], 0));
    allocate(1000);
    start_thread(read_commands, NULL);
    while (ftrylockfile(stdin) == 0) {
        funlockfile(stdin);
        usleep(1000);
    }
    puts("still in the buffer");
}
