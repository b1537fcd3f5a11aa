/* The ledger's inside, shared by its files. All that is declared here needs the lock. */
#ifndef CMT_LEDGER_INTERNAL_H
#define CMT_LEDGER_INTERNAL_H

#include "common/hash.h"
#include "common/lock.h"
#include "common/util.h"
#include "ledger/addresses.h"
#include "ledger/ledger.h"
#include "recording/writer.h"

/* A key of any length, and the index of the record that it names. */
struct name {
    UT_hash_handle hh;
    uint32_t index;
    char key[];
};

enum {
    NAMES_TEXT,
    NAMES_MODULES,
    NAMES_PYTHON_LINES,
    NAMES_ACCOUNTS,
    NAMES_POOLS,
    NAMES_POOL_RECORDS,
    NAMES_NOTES,
    NAMES_BAD_FREES,
    NAMES_FAILURES,
    NAMES_COPIES,
    NAMES_PING_PONGS,
    NAMES_PATHS,
    NAMES_HOLDINGS,
    NAMES_LAYERS,
    NAMES_LABELS,
    NAMES_STACKS, /* one table for each value of a stack's flags */
    NAME_TABLES = NAMES_STACKS + 2 * STACK_BORROWED,
};

/* A block that is gone, and how it went. */
struct past {
    struct rec_block block; /* no account: there is none */
    struct call_facts end;
    enum cause cause; /* of the teardown; none for a free */
    bool claimed;     /* torn down, and the program has tried to free it since */
};

struct history {
    struct address_key owner;
    struct history *prev, *next; /* utlist; least recently used first */
    struct past last, earlier;
    struct call_facts rival; /* a free that came after the last one's was booked */
};

struct account_key {
    const char *call;
    struct rec_where where;
    uint32_t resource, flags, pool;
    int32_t device;
};

/* Stacks are numbered densely, so their numbers spread a loop's accounts over a small cache. */
enum {
    RECENT_ACCOUNTS = 1024
};

struct recent_account {
    struct account_key key;
    uint32_t index;
    struct rec_account *record;
};

/* With what a pool's block needs to know of its segment, to spare it the segment's records. */
struct range {
    uint64_t start, end;
    uint64_t context;
    uint32_t slot;
    int16_t device;
    bool is_host;
    uint32_t claimed_by; /* the number of the pool that first handed out a part of it */
};

/* Most segments are whole pages, so a page's number spreads them over a small cache. Small ones of
 * pinned memory share a page, so each place keeps the one before the latest too. */
enum {
    RECENT_RANGES = 1024,
    RANGE_PAGE_BITS = 21
};

struct pool {
    uint32_t name;
    bool is_framework;
    bool has_ranges;     /* Its blocks are indexed once another pool has one in its segments. */
    bool fills_segments; /* as its blocks do */
    uint64_t live_blocks;
    void *ranges;
};

/* The thread has allocated for the account in a keep scope that is still open. */
struct scope_use {
    uint32_t thread, account;
};

struct balance_samples {
    uint32_t first, kept;
    uint64_t seen, stride;
};

struct stream_count {
    uint64_t live;
    uint64_t most; /* since a context on the device last ended */
};

struct ledger {
    /* What every booking reads stands together. */
    struct lock lock;
    bool frozen;
    bool has_ranges; /* the index is built on first need */
    void (*when_idle)(void);
    struct addresses addresses;
    struct writer *writer;
    struct rec_totals *totals;
    struct history_log *history_log;
    struct holders *holders; /* null unless the process runs Python */
    LIST(struct pool) pools; /* pool number 1 is the first */
    uint32_t vacant_slot;    /* the first; each one's `thread` holds the next */
    struct history *histories;
    struct place *places[REC_MAX_DEVICES + 1]; /* the host, and then each device */
    struct rec_device *devices[REC_MAX_DEVICES];

    size_t history_count;
    bool history_expired;
    struct rec_note *lost; /* made in advance, for when there is no room for anything */
    struct name *names[NAME_TABLES];

    void *ranges;
    struct range recent_ranges[2][RECENT_RANGES];

    LIST(struct scope_use) scope_uses;
    uint32_t latest_failure;
    struct recent_copy *recent_copies;
    struct balance_samples balances[REC_MAX_DEVICES];
    struct stream_count streams[REC_MAX_DEVICES];
    struct recent_account recent_accounts[RECENT_ACCOUNTS];
};

static inline struct rec_block *block_at(const struct ledger *ledger, uint32_t slot)
{
    return writer_at(ledger->writer, TABLE_BLOCKS, slot);
}

static inline struct rec_account *account_at(const struct ledger *ledger, uint32_t index)
{
    return writer_at(ledger->writer, TABLE_ACCOUNTS, index);
}

/* Null unless the entry is that of a pool's block. */
static inline struct pool *pool_of(const struct ledger *ledger, const struct address *address)
{
    uint32_t space = address->key.space;
    return USUALLY(space > RESOURCE_COUNT) ? &ledger->pools.items[space - RESOURCE_COUNT - 1]
                                           : NULL;
}

/* ledger.c */

void serve_requests(struct ledger *ledger);

static inline void ledger_leave(struct ledger *ledger)
{
    lock_release(&ledger->lock);
    if (__atomic_load_n(&ledger->when_idle, __ATOMIC_SEQ_CST))
        serve_requests(ledger);
}

/* Takes the lock. False, and without the lock, once the ledger is frozen. */
static inline bool ledger_enter(struct ledger *ledger)
{
    lock_take(&ledger->lock);
    if (!__atomic_load_n(&ledger->frozen, __ATOMIC_RELAXED))
        return true;
    ledger_leave(ledger);
    return false;
}

/* Something could not be recorded. Returns 0, the index that means none. */
uint32_t record_loss(struct ledger *ledger);
void record_note(struct ledger *ledger, enum rec_note_kind kind, const char *text);
struct rec_device *add_device_record(struct ledger *ledger, int device);

/* Null for NO_DEVICE. */
static inline struct rec_device *device_record(struct ledger *ledger, int device)
{
    if (device < 0 || device >= REC_MAX_DEVICES)
        return NULL;
    return ledger->devices[device] ? ledger->devices[device] : add_device_record(ledger, device);
}

struct rec_event make_event(struct ledger *ledger, enum rec_event_kind kind,
                            const struct call_facts *call, const struct rec_block *block);

/* names.c. Keys must have no padding. */

uint32_t name_find(const struct ledger *ledger, size_t table, const void *key, size_t size);
/* Returns the index, or 0 if that was 0 or there was no room. */
uint32_t name_add(struct ledger *ledger, size_t table, const void *key, size_t size,
                  uint32_t index);
/* The record that the key names; `fresh` is appended if there is none. */
uint32_t name_record(struct ledger *ledger, size_t names, const void *key, size_t size,
                     enum rec_table table, const void *fresh);
uint32_t name_text(struct ledger *ledger, const char *text);
void names_clear(struct ledger *ledger);

/* accounts.c */

/* Its index is 0 if there was no room. It holds until the next call. */
const struct recent_account *account_for(struct ledger *ledger, const struct call_facts *call,
                                         const struct new_block *block);
enum booking {
    BOOK_ALLOC,
    BOOK_FREE,
    BOOK_UNDO_FREE,
    BOOK_LOSS
};
void account_book(struct ledger *ledger, struct rec_account *account, const struct rec_block *block,
                  enum booking booking);
void scope_note_use(struct ledger *ledger, uint32_t thread, uint32_t account);

/* blocks.c */

struct address *address_find(const struct ledger *ledger, struct block_key key);
/* The live block becomes the last one in its address's history. Entries may move. */
void block_retire(struct ledger *ledger, struct address *address, const struct call_facts *call,
                  enum cause cause);
/* Undoes that. False if there was no room. */
bool block_restore(struct ledger *ledger, struct address *address);
void block_flag(struct ledger *ledger, uint32_t slot, uint32_t flags);
void blocks_clear(struct ledger *ledger);

/* ranges.c: blocks of memory by the addresses that they cover */

void range_add(struct ledger *ledger, const struct address *address);
void range_remove(struct ledger *ledger, const struct address *address);
/* Its slot is 0 if there is none. It holds until the next call. */
struct range *range_around(struct ledger *ledger, uint64_t address);
/* A block of CUDA's that has any of these addresses, or null. */
struct range *range_overlapping(struct ledger *ledger, uint64_t address, uint64_t size);
/* The pool's block that contains the address, or null. */
const struct range *range_in_pool(struct ledger *ledger, struct pool *pool, uint64_t address);
void ranges_clear(struct ledger *ledger);

/* pools.c */

/* The entry that a live block hangs on; null for mapped memory that has been placed. */
struct address *address_of_block(const struct ledger *ledger, uint32_t slot);
/* The record of a pool on a device, made on first use. */
uint32_t pool_record(struct ledger *ledger, uint32_t pool, int device);
/* Finds the segment around a new pool block, which takes its memory space, device and context. */
void pool_locate(struct ledger *ledger, struct new_block *block);
/* A framework's pool that is dropped before its blocks frees its segments and tells of no more.
 * Entries may move. */
void pool_drop_inside(struct ledger *ledger, const struct rec_block *segment,
                      const struct call_facts *call);

/* holders.c */

/* The block has brought its account to more bytes than it ever held. */
void holders_note_rise(struct ledger *ledger, const struct rec_account *account,
                       const struct rec_block *block);
void holders_clear(struct ledger *ledger);

/* failures.c */

void fault_count_free(struct ledger *ledger, int device, uint64_t size);

/* moments/moments.c */

/* The block is in the totals already. It may be one whose free was undone. */
void moments_after_alloc(struct ledger *ledger, const struct rec_account *account,
                         const struct rec_block *block);
void moments_before_free(struct ledger *ledger, const struct rec_account *account, uint32_t slot,
                         uint32_t thread);
void moments_at_failure(struct ledger *ledger, uint32_t failure, const struct failed_alloc *failed);
void moments_clear(struct ledger *ledger);

#endif
