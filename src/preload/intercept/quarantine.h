/* The quarantine: freed blocks are held back from the driver for a while. Their addresses cannot be
 * handed out again, so a stale free finds nobody's block and is caught itself. A correct program
 * must not notice, so the blocks are let go before memory runs out. All functions keep errno. */
#ifndef CMT_QUARANTINE_H
#define CMT_QUARANTINE_H

#include "preload/intercept/booking.h"

bool quarantine_consider(struct release *release, bool synchronises, CUresult *status);

/* Between free_begin and free_end. True, with the status to give, if the free must not be
 * forwarded: the block is held from now on, or it was held already. */
static inline bool quarantine_takes(struct release *release, bool synchronises, CUresult *status)
{
    return release->ledger && (tracer.options->quarantine || tracer.options->quarantine_sync) &&
           quarantine_consider(release, synchronises, status);
}

void quarantine_block_address(const struct pending_free *pending);

/* After a synchronous free that was forwarded and has succeeded. */
static inline void quarantine_after_free(const struct release *release)
{
    if (release->ledger && (tracer.options->quarantine || tracer.options->quarantine_sync))
        quarantine_block_address(&release->pending);
}

/* Frees all that is held. True if a call that ran out of memory is worth making again. */
bool quarantine_give_way(void);

/* Makes a call of the driver's, and once more without the quarantine if it ran out of memory. */
#define WITH_ROOM(forwarded)                                                             \
    __extension__({                                                                      \
        CUresult first_status = (forwarded);                                             \
        first_status == CUDA_ERROR_OUT_OF_MEMORY &&quarantine_give_way() ? (forwarded)   \
                                                                         : first_status; \
    })

/* Lets go of the current device's blocks once that device has little to spare. */
void quarantine_after_alloc(uint64_t size);
/* Before the program asks for free memory: the driver's charge for managed blocks is not known. */
void quarantine_drop_managed(void);

/* NVML's figures cannot be corrected, so --quarantine-sync holds no more blocks once the program
 * may ask it about memory: if it looks up such a function, or is linked with one. */
void quarantine_before_lookup(const char *nvml_function);
void quarantine_check_imports(void);

#endif
