/* What lies just before each object that the collector tracks, unless the build is free-threaded.
 */
#ifndef CMT_GC_LINK_H
#define CMT_GC_LINK_H

#include <stdint.h>

struct link {
    uintptr_t next, previous; /* with flags in their two lowest bits */
};

static inline struct link *next_link(const struct link *link)
{
    return (struct link *)(link->next & ~(uintptr_t)3);
}

#endif
