/* The few macros that every layer uses. */
#ifndef CMT_UTIL_H
#define CMT_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX, roundup */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, as qsort wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For the functions that every allocation or free runs, and for those beside them that few do. The
 * first take in all that they call but the second, and lie together: their code is mostly cold. */
#define EVERY_CALL __attribute__((hot, flatten))
#define SELDOM __attribute__((cold, noinline))
/* For their branches, as they go for a framework's tensor. What it does not run then lies apart,
 * and pushes less of the framework's own code out of the cache. */
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define USUALLY(condition) __builtin_expect(!!(condition), 1)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared. */

/* A growable array, and a loop over pointers to its items. See ARENA_PUSH. */
#define LIST(type)    \
    struct {          \
        type *items;  \
        size_t count; \
    }
#define EACH(item, list)                                 \
    for (__typeof__(&*(list).items) item = (list).items; \
         item && item < (list).items + (list).count; item++)

/* NOLINTEND(bugprone-macro-parentheses) */

enum {
    CACHE_LINE = 64
};

/* A live recording's figures are not all of one moment, so a part may exceed its whole. */
static inline uint64_t less(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

#endif
