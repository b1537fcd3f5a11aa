// A linked library's constructor runs before a preloaded one's, and its destructor after.
#include "harm.h"

void *early_block;

__attribute__((constructor)) static void start(void)
{
    allocate(1000);
    early_block = allocate(5000);
}

__attribute__((destructor)) static void stop(void)
{
    puts("the library's destructor ran");
}
