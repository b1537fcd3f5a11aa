/* --quarantine: freed blocks are held back from the driver for a while. Their addresses cannot be
 * handed out again, so a stale free finds nobody's block and is caught itself. All keep errno. */
#ifndef CMT_QUARANTINE_H
#define CMT_QUARANTINE_H

#include "preload/hooks/booking.h"

bool quarantine_consider(struct release *release, bool synchronises, CUresult *status);

/* Between free_begin and free_end. True, with the status to give, if the free must not be
 * forwarded: the block is held from now on, or it was held already. */
static inline bool quarantine_takes(struct release *release, bool synchronises, CUresult *status)
{
    return release->ledger && tracer.options->quarantine &&
           quarantine_consider(release, synchronises, status);
}

/* Frees all that is held. False if that was nothing. */
bool quarantine_give_way(void);

/* The driver has freed the context's blocks. */
void quarantine_end_context(CUcontext context);

/* In a forked child. */
void quarantine_forget(void);

#endif
