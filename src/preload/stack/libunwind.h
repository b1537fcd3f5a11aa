/* A private libunwind, kept from the program's symbols and descriptors. Callers take turns. */
#ifndef CMT_LIBUNWIND_H
#define CMT_LIBUNWIND_H

#include "preload/stack/unwinder.h"

/* Once. Null if there is none, if the program has one of its own, and on Arm. */
const struct unwinder *libunwind_load(void);

#endif
