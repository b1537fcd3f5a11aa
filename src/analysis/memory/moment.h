/* Rebuilds what a device held at its peak, or when an allocation failed. */
#ifndef CMT_MOMENT_H
#define CMT_MOMENT_H

#include "analysis/accounting.h"

struct held_block {
    uint64_t address, size, serial;
    const struct account *account;
    uint32_t label;
    bool is_freed;       /* since the moment, */
    bool is_handed_over; /* and by another thread than the one that allocated it */
    /* These are set by classify_tensors, for the blocks of an account that holds tensors. */
    enum memory_kind kind;
    uint64_t used; /* the bytes that are no rounding */
};

struct moment {
    struct accounting *accounting;
    const struct rec_moment *record;
    struct rec_amount *amounts; /* Indexed like the accounts. A segment counts whole. */
    /* Only pools' blocks, their segments and tensors are listed, by address. */
    LIST(struct held_block) blocks;
    const struct parting *partings; /* indexed like the accounts */
};

/* A parting for each account, and after those one for each failure that has a count. */
const struct parting *part_accounts(struct accounting *accounting);

/* It lives in the accounting's scratch arena. */
struct moment moment_rebuild(struct accounting *accounting, const struct rec_moment *record);

const struct trace *trace_of_failure(struct accounting *accounting, uint32_t failure);

/* Whether the moment's failure came from the account's stack. */
bool has_failed_itself(const struct moment *moment, const struct account *account);

/* The latest walk that found holders at the moment's failure, or 0. */
uint32_t walk_at(const struct moment *moment);

static inline size_t account_index(const struct moment *moment, const struct account *account)
{
    return (size_t)(account - moment->accounting->accounts.items);
}

#endif
