/* The ledger's part in explaining a peak or a failed allocation. */
#ifndef CMT_LEDGER_MOMENTS_H
#define CMT_LEDGER_MOMENTS_H

#include "ledger/ledger.h"

/* What the device's contexts cost now, apart from the first. It counts towards the peak. */
void ledger_context_bytes(struct ledger *ledger, int device, uint64_t bytes);

/* The state of a device outside the ledger, just after an allocation on it has failed. */
struct surroundings {
    struct rec_balance balance;       /* It has no `charged` if no sample could be taken. */
    uint64_t free_bytes, total_bytes; /* by NVML, which needs no context; or 0 */
    uint32_t others_count;
    uint64_t others_bytes;
    struct {
        uint32_t pid;
        char name[32];
        uint64_t bytes;
    } others[REC_OTHERS_NAMED];
};

/* The pool whose allocation has just failed may reserve no more than this. */
void ledger_pool_cap(struct ledger *ledger, int device, uint64_t bytes);

#endif
