// Leaks as many blocks of 10 bytes as the argument says, so that the recording must grow.
#include "harm.h"

int main(int argc, char **argv)
{
    OK(cudaFree(allocate(64)));
    for (int i = number_in(argv[1]); i > 0; i--)
        allocate(10);
    puts("done");
}
