/* Gets into the pools of PyTorch and CuPy in a running process, whether they are loaded already or
 * are imported later. */
#ifndef CMT_LATE_FRAMEWORKS_H
#define CMT_LATE_FRAMEWORKS_H

#include <stdbool.h>

/* This needs no GIL, and leaves CuPy for the next function. */
void frameworks_hook(void);
/* The caller has the GIL. */
void frameworks_hook_cupy(void);

/* The other pools' adapters cannot be taken out again, so they only serve a process that traces
 * itself. After this call they are shown what Python imports. */
void frameworks_use_all_adapters(void);
/* Notes the pools that are in use and cannot be entered now. */
void frameworks_note_unseen(void);

#endif
