/* Sorted lists. Those with a key are of structs that begin with a uint64_t. */
#ifndef CMT_SORTED_H
#define CMT_SORTED_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

void sort_by_key(void *items, size_t count, size_t size);
/* The last item whose key is at most this one, or null. */
void *last_at_most(const void *items, size_t count, size_t size, uint64_t key);

#define SORT(list, compare)                                                                  \
    ((list).count ? qsort((void *)(list).items, (list).count, sizeof *(list).items, compare) \
                  : (void)0)
#define SORT_BY_KEY(list) sort_by_key((list).items, (list).count, sizeof *(list).items)
#define LAST_AT_MOST(list, key) \
    ((__typeof__((list).items))last_at_most((list).items, (list).count, sizeof *(list).items, key))

#endif
