// One of two libraries that define the same function, each calling the next one's.
#include "harm.h"

void layer(void)
{
    void (*next)(void) = dlsym(RTLD_NEXT, "layer");
    printf("layer %d, %s\n", DEPTH, next ? "and another" : "the last");
    if (next)
        next();
}
