// Closes every descriptor from the argument's number on, as a daemon does, before CUDA's first use
// and after it. Its own files then take those numbers, and nobody else may touch them.
#include "harm.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    FILES = 1100
};

static void close_from(int first)
{
    for (int descriptor = first; descriptor < FILES; descriptor++)
        close(descriptor);
}

int main(int argc, char **argv)
{
    close_from(number_in(argv[1]));
    allocate(1000);
    char noise[2048] = "";
    if (number_in(argv[1]) == 0)
        TRUE(write(1, noise, sizeof noise) < 0 && write(2, noise, sizeof noise) < 0);

    close_from(3);
    int own = open("own-file", O_RDWR | O_CREAT | O_TRUNC, 0600), last = own;
    if (own < 3) {
        last = fcntl(own, F_DUPFD, 3);
        close(own);
        own = last;
    }
    for (int copy; last < FILES - 100 && (copy = fcntl(own, F_DUPFD, 3)) >= 0;)
        last = copy;
    close(last--);
    for (int i = 0; i < 20000; i++)
        allocate(10);

    struct stat state;
    for (int descriptor = own; descriptor <= last; descriptor++)
        TRUE(fstat(descriptor, &state) == 0 && S_ISREG(state.st_mode) && state.st_size == 0);
}
