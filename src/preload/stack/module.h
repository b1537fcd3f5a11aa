/* Turns addresses of code into frames that mean the same outside the process. Callers take turns.
 */
#ifndef CMT_MODULE_H
#define CMT_MODULE_H

#include "ledger/ledger.h"

/* The toolchain puts these before the library's code and after it. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __dso_handle[] __attribute__((visibility("hidden")));

/* Whether the address is in the tracer. Needs no turn. */
static inline bool module_is_own(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__dso_handle;
}

/* Gives each return address its REC_FRAME. Modules are entered in the ledger if they are new. */
void module_frames(struct ledger *ledger, const uintptr_t *addresses, size_t count,
                   uint64_t *frames);
/* When a module may have gone, or the ledger is another. */
void module_forget_all(void);

#endif
