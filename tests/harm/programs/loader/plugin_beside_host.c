// A program that uses CUDA itself, correctly, and runs a plugin. Arguments: local or deep, plugin.
#include "harm.h"

int main(int argc, char **argv)
{
    void *block = allocate(64);
    run_plugin(argv[2], strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : RTLD_LOCAL, 1000);
    OK(cudaFree(block));
    puts("done");
}
