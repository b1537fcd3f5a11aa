/* What is known about stacks is void once a module takes the addresses of an unloaded one. A tracer
 * that came late does not see dlclose, so it watches the loader's count of loads. */
#ifndef CMT_LOAD_COUNT_H
#define CMT_LOAD_COUNT_H

#include <stdint.h>

void load_count_find(void);
/* It rises with each load, and is 0 if the count was not found. This takes no lock. */
uint64_t load_count(void);

#endif
