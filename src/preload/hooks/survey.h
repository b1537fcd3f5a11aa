/* Asks the driver now and then how full a device is, for the forecast and the balance sheet. */
#ifndef CMT_SURVEY_H
#define CMT_SURVEY_H

#include <stdint.h>

/* Mostly returns at once. */
void survey_after_alloc(int device, uint64_t time);

/* Asks now. Zeros, unless the device is that of the thread's current context. */
void survey_memory(int device, uint64_t *free_bytes, uint64_t *total_bytes);

#endif
