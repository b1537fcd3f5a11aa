/* Samples for the balance sheet: what the driver charges for a device, and the parts of that which
 * can be named. All of these do nothing with --no-balance, and keep errno. */
#ifndef CMT_BALANCE_H
#define CMT_BALANCE_H

#include "ledger/moments/moments.h"
#include "preload/driver/cuda_abi.h"

/* Around a call that may make a context, whose cost is the difference. Null if it made none. */
uint64_t balance_before_context(int device);
void balance_after_context(int device, CUcontext context, uint64_t before);
void balance_end_context(CUcontext context);
/* Returns once no sample can still be using a handle that has left the ledger. */
void balance_wait(void);

/* Does nothing while another thread takes one, or a stream is being captured. */
void balance_sample(int device);
void balance_sample_all(void);
/* For an allocation that has just failed. What cannot be told is zero. */
void balance_survey(int device, struct surroundings *around);

#endif
