/* Keeps the record of one process: blocks, accounts and the facts of a bad free. It makes no CUDA
 * or loader call. Every function takes the ledger's lock, which ranks last: nothing else is locked
 * under it. What cannot be recorded for lack of room is noted as lost. */
#ifndef CMT_LEDGER_H
#define CMT_LEDGER_H

#include "recording/format.h"

#include <stddef.h>

struct ledger;
struct writer;

/* The writer must outlive the ledger. Null if memory ran out. */
struct ledger *ledger_open(struct writer *writer);
void ledger_close(struct ledger *ledger);

/* Names. Equal ones get the same index; 0 means that there was no room. */

/* module->path is ignored. */
uint32_t ledger_module(struct ledger *ledger, const char *path, const struct rec_module *module);
uint32_t ledger_python_line(struct ledger *ledger, const char *file, const char *function,
                            uint32_t line);
uint32_t ledger_stack(struct ledger *ledger, const uint64_t *frames, uint32_t depth,
                      uint32_t flags);
/* One stack with the frames of both, which must be of one kind. */
uint32_t ledger_join_stacks(struct ledger *ledger, uint32_t inner, uint32_t outer);
/* A Python stack from where it leaves the file of its innermost frame, or 0 if it never does. */
uint32_t ledger_stack_outside_file(struct ledger *ledger, uint32_t stack);
/* Counts something that the report must mention. The text may be null. */
void ledger_note(struct ledger *ledger, enum rec_note_kind kind, const char *text);

/* A hooked call. */
struct call_facts {
    const char *name; /* lives as long as the process */
    struct rec_where where;
    uint64_t time;
    uint32_t thread;
};

/* What names a block or handle. Device, managed, pinned and external memory share one space of
 * addresses; every other resource has its own, and so has each pool. */
struct block_key {
    uint64_t address;
    enum resource resource;
    uint32_t pool; /* from ledger_pool, for a pool block */
};

struct new_block {
    struct block_key key;
    uint64_t size;
    uint64_t context; /* whose teardown ends it; 0 if it outlives contexts */
    int device; /* A pool's block takes its segment's memory space, and its device too if this is
                   NO_DEVICE. */
    uint16_t flags;     /* enum rec_account_flag */
    bool fills_segment; /* This holds for all blocks of a pool, or for none. */
};

/* A hint that the block is about to be booked, so that its entry arrives in the cache while its
 * stack is taken. It takes no lock. */
void ledger_expect(const struct ledger *ledger, struct block_key key);
/* After the allocation has returned. */
void ledger_alloc(struct ledger *ledger, const struct call_facts *call,
                  const struct new_block *block);

/* Copies the live block's record and its account's. Either may be null. False if none is live. */
bool ledger_find(struct ledger *ledger, struct block_key key, struct rec_block *block,
                 struct rec_account *account);
/* Whether a live block of CUDA's has any of these addresses. */
bool ledger_has_block_in(struct ledger *ledger, uint64_t address, uint64_t size);
/* The thread's outermost keep scope has ended. */
void ledger_end_keep_scope(struct ledger *ledger, uint32_t thread);
/* Mapped memory is named by its handle. This says where it lies, so pools are found in it. */
void ledger_note_mapping(struct ledger *ledger, struct block_key key, uint64_t address);

/* A free is booked before it is forwarded, so that another thread's reuse of the address cannot
 * overtake it, and settled once CUDA has answered. */
struct pending_free {
    struct call_facts call;
    struct block_key key; /* resource: what the function is meant to free */
    /* Filled by ledger_free. */
    bool booked;
    uint64_t serial; /* of the block that was live at the address, or 0 */
    uint64_t size, context;
    enum resource resource;
    uint16_t account_flags;
    bool is_segment;
    int device;
};

enum free_outcome {
    FREE_DONE,
    FREE_REJECTED, /* CUDA did not take it for something that this function frees */
    FREE_UNSUITED, /* CUDA knows the block, but this function cannot free its kind */
    FREE_REFUSED,  /* not now: in a callback, in a capture, with a dead context current */
    FREE_FAULTED,  /* a kernel's sticky error */
    FREE_TOO_LATE, /* the runtime or the driver has unloaded */
};

struct misuse {
    enum kind kind; /* KIND_COUNT if there was none */
    enum cause cause;
    bool is_new; /* the first of its kind with this stack */
};

void ledger_free(struct ledger *ledger, struct pending_free *pending);
/* Needed unless the free was booked and is done. */
struct misuse ledger_settle(struct ledger *ledger, const struct pending_free *pending,
                            enum free_outcome outcome, int status, uint32_t bad_free_flags);

/* CUDA has refused a call on memory that is no free of a block: an allocation, a registration, a
 * mapping. The request's address and size are 0 where the call has none, or they are not known. */
void ledger_refusal(struct ledger *ledger, const struct call_facts *call,
                    const struct new_block *request, int status);

/* The serial number of the latest allocation. A teardown reads it first, to spare later blocks. */
uint64_t ledger_serial(struct ledger *ledger);
/* The context's blocks up to that serial number are lost, and so are pool blocks inside them. */
void ledger_end_context(struct ledger *ledger, const struct call_facts *call, uint64_t context,
                        uint64_t serial, enum cause cause);

/* A pool's number for keys, made on first use; 0 if there was no room. */
uint32_t ledger_pool(struct ledger *ledger, const char *name, bool is_framework);
/* Sets the limit of a live block's pool, on that block's device. */
void ledger_pool_limit(struct ledger *ledger, struct block_key key, uint64_t bytes);

void ledger_end_pool(struct ledger *ledger, const struct call_facts *call, uint32_t pool);

struct failed_alloc {
    struct new_block request;
    uint64_t free_bytes, total_bytes;
    bool injected;
    const struct surroundings *surroundings; /* may be null */
};

/* True for the process's first. */
bool ledger_failure(struct ledger *ledger, const struct call_facts *call,
                    const struct failed_alloc *failure);
/* A call has failed with a sticky error. True for the device's first. */
bool ledger_fault(struct ledger *ledger, const struct call_facts *call, int device, int status);

/* NO_DEVICE is the host. */
void ledger_copy(struct ledger *ledger, const struct call_facts *call, int from_device,
                 int to_device, uint64_t size);

/* What the live blocks take up on a device. It takes time in proportion to their number. */
struct census {
    uint64_t bytes;
    uint64_t rounding;     /* the rest of the pages that plain blocks touch */
    uint64_t pooled_bytes; /* those of `bytes` that are from the driver's pools */
    bool has_used_pools;
    uint64_t streams;   /* the most at once */
    uint64_t pools[64]; /* the handles of those that the program made */
    size_t pool_count;
};

bool ledger_census(struct ledger *ledger, int device, struct census *census);
/* A context ends, and the driver gives back what it has kept of the device's destroyed streams. */
void ledger_forget_streams(struct ledger *ledger, int device);
/* Fills in the sample's serial number and mark. */
void ledger_balance(struct ledger *ledger, struct rec_balance *sample);

void ledger_describe_device(struct ledger *ledger, int device, const char *name,
                            uint64_t free_bytes, uint64_t total_bytes);

/* What a device's stream-ordered pools hold, in use or not. */
struct async_reserve {
    uint64_t bytes;
    uint64_t rounding; /* the most of it that no block of the program's has needed */
    uint64_t used;     /* The ledger's blocks beyond these bytes are those of destroyed pools. */
};

void ledger_async_reserve(struct ledger *ledger, int device, struct async_reserve reserve);
void ledger_mark(struct ledger *ledger, const char *label, uint64_t time);
/* The program has waited for the GPU, which shows that a loop works. It takes no lock. */
void ledger_count_wait(struct ledger *ledger);
/* Called before the first allocation. The function is asked under the lock. */
void ledger_watch_python_exit(struct ledger *ledger, bool (*is_exiting)(void));
struct rec_totals ledger_totals(struct ledger *ledger);

/* Runs `action` under the lock: now if the lock is free, else by its holder as it unlocks. Requests
 * that wait together are served once. Safe in a signal handler. */
void ledger_when_idle(struct ledger *ledger, void (*action)(void));
/* From here on the ledger does not change. Safe in a signal handler, even one that interrupted a
 * holder of the lock. */
void ledger_freeze(struct ledger *ledger);

#endif
