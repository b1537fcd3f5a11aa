/* Each function that NVIDIA's driver exports only calls the real one through a writable slot. So
 * every caller passes through it, even one that looked the function up long ago. That is not
 * documented, so the slot is only believed if the code before the call is known in full. */
#ifndef CMT_DISPATCH_SLOT_H
#define CMT_DISPATCH_SLOT_H

/* Null if the function's code has another shape. */
void **dispatch_slot_of(const void *function);

#endif
