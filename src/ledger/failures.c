/* Calls that failed through no fault of their own: out of memory, or after a kernel's fault. */
#include "ledger/internal.h"

static struct rec_failure *failure_at(const struct ledger *ledger, uint32_t index)
{
    return writer_at(ledger->writer, TABLE_FAILURES, index);
}

bool ledger_failure(struct ledger *ledger, const struct call_facts *call,
                    const struct failed_alloc *failed)
{
    if (!ledger_enter(ledger))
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
        failure.event = make_event(ledger, EVENT_ALLOC, call, NULL);
        failure.event.size = request->size;
        failure.count++;
        failure.serial = ledger->totals->allocations;
        failure.free_bytes = failed->free_bytes;
        failure.total_bytes = failed->total_bytes;
        failure.injected = failed->injected;
        ledger->latest_failure = index;
        writer_put(ledger->writer, TABLE_FAILURES, index, &failure);
        moments_at_failure(ledger, index, failed);
    }
    ledger_leave(ledger);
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
    if (!ledger_enter(ledger))
        return false;
    bool is_first = !fault_on(ledger, device);
    if (is_first) {
        struct rec_fault fault = {.device = device,
                                  .status = status,
                                  .event = make_event(ledger, EVENT_FREE, call, NULL)};
        if (!writer_append(ledger->writer, TABLE_FAULTS, &fault))
            record_loss(ledger);
    }
    ledger_leave(ledger);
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
