/* What every hook that allocates or frees has in common. All of it keeps errno. */
#ifndef CMT_BOOKING_H
#define CMT_BOOKING_H

#include "preload/intercept/hook.h"

/*     struct allocation a = {.call = call, .resource = RESOURCE_DEVICE, .size = size};
 *     while (alloc_attempt(&a))
 *         a.status = REAL(...)(...);
 *     return alloc_end(&a, a.status ? 0 : *address);
 *
 * The loop runs no time for --fail-alloc, and again when the quarantine has given way. */
struct allocation {
    const struct call *call;
    enum resource resource;
    uint64_t size;
    uint16_t flags;        /* enum rec_account_flag */
    bool outlives_context; /* as stream-ordered and mapped memory do */
    bool has_device;       /* else it is the current context's */
    int device;
    CUresult status;
    bool was_attempted, was_repeated;
    bool injected;
};

SELDOM bool alloc_attempt_again(struct allocation *allocation);
/* True for the one that --fail-alloc names, which then has its status. */
SELDOM bool alloc_inject_failure(struct allocation *allocation);

static inline bool alloc_attempt(struct allocation *allocation)
{
    if (allocation->was_attempted)
        return allocation->status == CUDA_ERROR_OUT_OF_MEMORY && alloc_attempt_again(allocation);
    allocation->was_attempted = true;
    return !(tracer_ledger() && tracer.options->fail_alloc.nth && alloc_inject_failure(allocation));
}

/* Books the block, or the failure. A failed call has no address, unless the program gave it one.
 * Returns the status. */
CUresult alloc_end(const struct allocation *allocation, uint64_t address);

/*     struct release r;
 *     free_begin(&r, call, RESOURCE_DEVICE, address);
 *     return free_end(&r, REAL(...)(address));
 */
struct release {
    struct ledger *ledger; /* null if there is nothing to book */
    struct pending_free pending;
    uint32_t flags;       /* enum rec_bad_free_flag */
    bool may_be_librarys; /* If the free comes too late at exit, no message is printed for it. */
};

SELDOM void free_settle(struct release *release, enum free_outcome outcome, int status);

/* These two serve frees that are no call of the driver's too. */
static inline void free_begin_as(struct release *release, const char *name, struct block_key key,
                                 enum stacks stacks)
{
    this_thread.frees_seen++;
    release->ledger = key.address ? tracer_ledger() : NULL;
    release->flags = 0;
    release->may_be_librarys = false;
    release->pending.booked = false;
    if (!release->ledger)
        return;
    int saved = errno;
    release->pending.call = tracer_facts(name, stacks);
    release->pending.key = key;
    ledger_free(release->ledger, &release->pending);
    errno = saved;
}

static inline void free_end_as(struct release *release, enum free_outcome outcome, int status)
{
    if (outcome != FREE_DONE || !release->pending.booked || tracer.options->log_calls)
        free_settle(release, outcome, status);
}

static inline void free_begin(struct release *release, const struct call *call,
                              enum resource resource, uint64_t address)
{
    free_begin_as(release, call->hook->symbol, (struct block_key){address, resource, 0},
                  BOTH_STACKS);
    release->may_be_librarys = !call->is_linked;
}

CUresult free_end(struct release *release, CUresult status);

/* A runtime's function has failed without asking the driver. The thread must not be inside. */
void free_stopped_short(const char *name, enum resource resource, uint64_t address, int status);

/* Books a block for any kind of hook, and logs it. */
void book_alloc(struct ledger *ledger, const struct call_facts *facts,
                const struct new_block *block);
/* The same for a failure for lack of memory. */
void book_failure(struct ledger *ledger, const char *name, struct failed_alloc *failure);

/* Notes the status of any other hooked call, in case it is a kernel's fault. Returns it. */
CUresult watch_status(const struct call *call, CUresult status);
/* The same for a call on memory, whose every refusal is recorded. The address and size may be 0. */
CUresult watch_refusal(const struct call *call, enum resource resource, uint64_t address,
                       uint64_t size, CUresult status);
/* As exit begins: the program may have met a fault in a call that is not hooked, and given up. */
void watch_for_unseen_fault(void);

#endif
