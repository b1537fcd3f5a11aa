/* The pointers to functions that the tracer has replaced in a running process, and can put back. */
#ifndef CMT_PATCHES_H
#define CMT_PATCHES_H

#define MOST_PATCHES 320
#define THUNK_SIZE 16

#ifndef __ASSEMBLER__

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

/* Calls through the slot go to the hook while the gate is open, and else to the original. The hook
 * may take up to 14 words of arguments and give one, with no floating-point number among them. The
 * module must stay loaded. */
bool patch_through_gate(const struct dl_phdr_info *module, void **slot, void *original, void *hook);
/* This is for a replacement that passes the gate itself, or needs none. */
bool patch_directly(const struct dl_phdr_info *module, void **slot, void *original,
                    void *replacement);
void patches_undo(void);

/* Makes the call, and says whether it came through a gated patch. It then goes no further. */
bool patches_catch(void (*call)(void));

#endif
#endif
