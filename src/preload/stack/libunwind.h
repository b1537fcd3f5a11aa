/* A private libunwind, kept from the program's symbols and descriptors. Callers take turns. */
#ifndef CMT_LIBUNWIND_H
#define CMT_LIBUNWIND_H

#include "preload/stack/unwinder.h"

/* False if there is none, or if the program has one of its own. */
bool libunwind_load(void);
void libunwind_walk(struct walk *walk);
void libunwind_forget(void);

#endif
