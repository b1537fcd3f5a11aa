/* Calls that failed through no fault of their own: out of memory, or after a kernel's fault. */
#include "ledger/books.h"

static void note_holders(struct ledger *ledger, bool is_first)
{
    struct writer *writer = ledger->writer;
    for (uint32_t index = 1; index < writer_count(writer, TABLE_ACCOUNTS); index++) {
        if (index >= writer_count(writer, TABLE_HOLDERS) && !writer_add(writer, TABLE_HOLDERS, 1)) {
            books_lose(ledger);
            return;
        }
        struct rec_holder *holder = writer_at(writer, TABLE_HOLDERS, index);
        record_begin(&holder->sequence);
        holder->at_latest = account_at(ledger, index)->live;
        if (is_first)
            holder->at_first = holder->at_latest;
        record_end(&holder->sequence);
    }
}

static uint32_t largest_pool(const struct ledger *ledger, int device)
{
    uint32_t largest = 0;
    uint64_t most = 0;
    for (uint32_t index = 1; index < writer_count(ledger->writer, TABLE_POOLS); index++) {
        const struct rec_pool *pool = writer_at(ledger->writer, TABLE_POOLS, index);
        uint64_t bytes = pool->live.bytes;
        if (pool->device == device && bytes >= most) {
            largest = index;
            most = bytes;
        }
    }
    return largest;
}

static struct rec_failure *failure_at(const struct ledger *ledger, uint32_t index)
{
    return writer_at(ledger->writer, TABLE_FAILURES, index);
}

static void make_latest(struct ledger *ledger, uint32_t index, struct rec_failure *failure)
{
    /* A retry loop changes nothing between its attempts, and need not pay for the survey. */
    uint64_t changes = ledger->totals->allocations + ledger->totals->frees;
    if (index != ledger->latest_failure || changes != ledger->changes_at_failure) {
        uint32_t pool = failure->pool ? failure->pool : largest_pool(ledger, failure->device);
        failure->pool_state = pool ? pool_state(ledger, pool) : (struct rec_pool_state){0};
        note_holders(ledger, !ledger->latest_failure);
    }
    if (ledger->latest_failure) {
        struct rec_failure *before = failure_at(ledger, ledger->latest_failure);
        record_begin(&before->sequence);
        before->is_latest = false;
        record_end(&before->sequence);
    }
    failure->is_first |= !ledger->latest_failure;
    failure->is_latest = true;
    ledger->latest_failure = index;
    ledger->changes_at_failure = changes;
}

bool ledger_failure(struct ledger *ledger, const struct call_facts *call,
                    const struct failed_alloc *failed)
{
    if (!books_enter(ledger))
        return false;
    const struct new_block *request = &failed->request;
    bool is_first = !ledger->latest_failure;
    struct rec_failure failure = {
        .resource = request->key.resource,
        .device = request->device,
        .pool = request->key.pool ? pool_record(ledger, request->key.pool, request->device) : 0,
        .event = {.where = call->where},
    };
    uint32_t index =
        name_record(ledger, NAMES_FAILURES, &failure, sizeof failure, TABLE_FAILURES, &failure);
    if (index) {
        failure = *failure_at(ledger, index);
        failure.event = books_event(ledger, EVENT_ALLOC, call, NULL);
        failure.event.size = request->size;
        failure.count++;
        failure.serial = ledger->totals->allocations;
        failure.free_bytes = failed->free_bytes;
        failure.total_bytes = failed->total_bytes;
        failure.injected = failed->injected;
        make_latest(ledger, index, &failure);
        writer_put(ledger->writer, TABLE_FAILURES, index, &failure);
    }
    books_leave(ledger);
    return is_first;
}

/* A call that names no device is put down to the first fault. */
static struct rec_fault *fault_on(const struct ledger *ledger, int device)
{
    for (uint32_t index = 1; index < writer_count(ledger->writer, TABLE_FAULTS); index++) {
        struct rec_fault *fault = writer_at(ledger->writer, TABLE_FAULTS, index);
        if (fault->device == device || device == NO_DEVICE || fault->device == NO_DEVICE)
            return fault;
    }
    return NULL;
}

bool ledger_fault(struct ledger *ledger, const struct call_facts *call, int device, int status)
{
    if (!books_enter(ledger))
        return false;
    bool is_first = !fault_on(ledger, device);
    if (is_first) {
        struct rec_fault fault = {.device = device,
                                  .status = status,
                                  .event = books_event(ledger, EVENT_FREE, call, NULL)};
        if (!writer_append(ledger->writer, TABLE_FAULTS, &fault))
            books_lose(ledger);
    }
    books_leave(ledger);
    return is_first;
}

void fault_count_free(struct ledger *ledger, int device, uint64_t size)
{
    struct rec_fault *fault = fault_on(ledger, device);
    if (!fault && !(fault = fault_on(ledger, NO_DEVICE)))
        return;
    record_begin(&fault->sequence);
    fault->failed_frees.count++;
    fault->failed_frees.bytes += size;
    record_end(&fault->sequence);
}
