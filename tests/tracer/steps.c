// Does what its arguments say, one by one, and prints each call's status.
#include "check.h"

#include <cuda_runtime_api.h>

#include <cumemtrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_totals(void)
{
    struct cumemtrace_totals totals = {.size = sizeof totals};
    int is_traced = cumemtrace_get_totals(&totals);
    printf("traced %d: %llu blocks, %llu bytes\n", is_traced, (unsigned long long)totals.blocks,
           (unsigned long long)totals.bytes);
}

int main(int argc, char **argv)
{
    void *block = NULL;
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (char **step = argv + 1; step < argv + argc; step++) {
        size_t size = strtoul(*step, NULL, 10);
        if (size)
            printf("alloc %d\n", cudaMalloc(&block, size));
        else if (!strcmp(*step, "free"))
            printf("free %d\n", cudaFree(block));
        else if (!strcmp(*step, "reset"))
            OK(cudaDeviceReset());
        else if (!strcmp(*step, "keep"))
            cumemtrace_keep_begin();
        else if (!strcmp(*step, "unkeep"))
            cumemtrace_keep_end();
        else if (!strcmp(*step, "dump"))
            cumemtrace_dump();
        else if (!strcmp(*step, "totals"))
            print_totals();
        else if (!strcmp(*step, "wait"))
            getchar();
    }
    return 0;
}
