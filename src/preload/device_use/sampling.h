/* Asks the driver now and then how full a device is, for the forecast and the balance sheet. */
#ifndef CMT_SAMPLING_H
#define CMT_SAMPLING_H

#include <stdint.h>

/* Mostly returns at once. */
void sampling_after_alloc(int device, uint64_t time);

/* Asks now. Zeros, unless the device is that of the thread's current context. */
void sampling_memory(int device, uint64_t *free_bytes, uint64_t *total_bytes);

#endif
