/* The ledger's part in finding who holds the blocks. It notices when an account piles up, lists the
 * live blocks for a walk, and keeps what the walk found. */
#ifndef CMT_LEDGER_HOLDERS_H
#define CMT_LEDGER_HOLDERS_H

#include "ledger/ledger.h"

#include <stdatomic.h>

/* From now on the flag is set whenever an account with a Python stack has piled up further. Nothing
 * else here works before this call, which fails if memory has run out. */
bool ledger_watch_piles(struct ledger *ledger, _Atomic bool *is_due);
/* Says whether some account holds more than ever, and rose in the second half of the run. */
bool ledger_is_piling(struct ledger *ledger);

/* A block of memory that is no pool's segment. */
struct live_block {
    uint64_t address, size, serial;
    uint32_t slot, account;
    uint32_t path;     /* for the walk to set, from ledger_path */
    bool is_framework; /* in a framework's pool */
    bool is_piling;    /* its account is */
    bool was_native;   /* an earlier walk found no Python object that holds it */
    bool is_settled;   /* it was in the listing before this one too */
};

/* Sorted by address, from malloc. Null if there are none, or there is no memory. */
struct live_block *ledger_live_blocks(struct ledger *ledger, size_t *count);

struct path_name {
    const char *text;
    enum rec_name_kind kind;
    uint32_t scope;
};

struct path_words {
    const char *text, *function;
    enum hold_way way;
    struct path_name names[2];
    uint32_t flags;
    uint64_t bound;
};

/* The index of the path, made on first use; 0 if there was no room. */
uint32_t ledger_path(struct ledger *ledger, const struct path_words *words);

/* What a walk found of one path, beside its blocks. */
struct path_shape {
    uint32_t path;
    uint64_t entries, passes;
};

struct walk_result {
    struct live_block *blocks; /* They are sorted anew. */
    size_t block_count;
    const struct path_shape *shapes; /* sorted by path */
    size_t shape_count;
    bool is_at_failure;
    uint64_t time, objects;
    bool is_after_raise; /* The failure has become an exception by now. */
    bool is_at_exit;
};

/* An account is due again once it holds a part more than it does now; less if the walk was quick.
 */
void ledger_put_walk(struct ledger *ledger, struct walk_result *result);

/* The most that the program lets a pool take of the device: in bytes, or else as a fraction. */
void ledger_limit(struct ledger *ledger, int device, uint64_t bytes, double fraction);

/* Looks whether the graphs of many passes that walks have found are still alive. */
void ledger_check_graphs(struct ledger *ledger, bool is_backward_next);

#endif
