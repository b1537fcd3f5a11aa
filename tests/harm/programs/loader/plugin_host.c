// A C program with no CUDA of its own. Arguments: local or deep, then the plugins to run.
#include "harm.h"

int main(int argc, char **argv)
{
    int flags = strcmp(argv[1], "deep") == 0 ? RTLD_DEEPBIND : RTLD_LOCAL;
    for (int i = 2; i < argc; i++)
        run_plugin(argv[i], flags, 1000 * (i - 1));
    puts("done");
}
