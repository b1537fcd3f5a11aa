/* A clock's reading as one number. */
#ifndef CMT_CLOCK_H
#define CMT_CLOCK_H

#include "common/units.h"

#include <time.h>

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

#endif
