/* Arrays and mipmaps. Their size is that of their elements; the driver's padding is not known. */
#ifndef CMT_ARRAY_H
#define CMT_ARRAY_H

#include <stdint.h>

/* Asks the driver. 0 if it does not know the array. */
uint64_t array_element_bytes(void *array);

#endif
