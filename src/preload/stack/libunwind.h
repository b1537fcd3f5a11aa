/* Loads a private libunwind, which is kept away from the program's symbols and descriptors. Only
 * one thread may use it at a time. */
#ifndef CMT_LIBUNWIND_H
#define CMT_LIBUNWIND_H

#include "preload/stack/unwinder.h"

/* Call this once. It returns null if there is no libunwind, if the program has its own, and on Arm.
 */
const struct unwinder *libunwind_load(void);

#endif
