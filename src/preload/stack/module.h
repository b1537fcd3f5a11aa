/* Turns addresses of code into frames that mean the same outside the process. Callers must hold the
 * lock in native.c, unless a comment says otherwise. */
#ifndef CMT_MODULE_H
#define CMT_MODULE_H

#include "ledger/ledger.h"

#include <link.h>

/* The toolchain puts these before the library's code and after it. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __dso_handle[] __attribute__((visibility("hidden")));

/* Says whether the address is in the tracer. This needs no lock. */
static inline bool module_is_own(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__dso_handle;
}

/* The driver's frames are left out of stacks too, where the hooks are called from inside it. */
void module_hide(const struct dl_phdr_info *module);
bool module_is_hidden(uintptr_t address);

/* These two need no lock either. */
bool module_has_go(const struct dl_phdr_info *module);
bool module_program_is_go(void);

/* Gives each return address its REC_FRAME. Modules are entered in the ledger if they are new. */
void module_frames(struct ledger *ledger, const uintptr_t *addresses, size_t count,
                   uint64_t *frames);
/* Call this when a module may have been unloaded, or the ledger is a new one. */
void module_forget_all(void);

#endif
