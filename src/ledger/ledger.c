/* The ledger as a whole: its life, its lock, and the records that belong to no block. */
#include "ledger/history_log.h"
#include "ledger/internal.h"

#include <stdlib.h>

enum {
    PAUSE_NS = 100000
};

struct ledger *ledger_open(struct writer *writer)
{
    struct ledger *ledger = calloc(1, sizeof *ledger);
    uint32_t totals = writer_add(writer, TABLE_TOTALS, 1);
    uint32_t lost = writer_append(writer, TABLE_NOTES, &(struct rec_note){.kind = NOTE_LOST});
    if (ledger && totals && lost && addresses_open(&ledger->addresses)) {
        ledger->writer = writer;
        ledger->totals = writer_at(writer, TABLE_TOTALS, totals);
        ledger->lost = writer_at(writer, TABLE_NOTES, lost);
        ledger->history_log = history_log_open(writer, ledger->totals);
        if (ledger->history_log)
            return ledger;
        addresses_close(&ledger->addresses);
    }
    free(ledger);
    return NULL;
}

void ledger_close(struct ledger *ledger)
{
    history_log_close(ledger->history_log);
    holders_clear(ledger);
    names_clear(ledger);
    blocks_clear(ledger);
    ranges_clear(ledger);
    moments_clear(ledger);
    free(ledger->pools.items);
    free(ledger->scope_uses.items);
    free(ledger->recent_copies);
    free(ledger);
}

/* A request is looked for after the lock is released, and a requester tries the lock after it has
 * asked. A release takes a moment to show on other processors, so the requester tries once more
 * after a pause. Then one of the two has seen the other. */
SELDOM void serve_requests(struct ledger *ledger)
{
    while (__atomic_load_n(&ledger->when_idle, __ATOMIC_SEQ_CST) && lock_try(&ledger->lock)) {
        void (*action)(void) = __atomic_exchange_n(&ledger->when_idle, NULL, __ATOMIC_SEQ_CST);
        if (action)
            action();
        lock_release(&ledger->lock);
    }
}

void ledger_when_idle(struct ledger *ledger, void (*action)(void))
{
    bool is_first = !__atomic_exchange_n(&ledger->when_idle, action, __ATOMIC_SEQ_CST);
    serve_requests(ledger);
    if (is_first && __atomic_load_n(&ledger->when_idle, __ATOMIC_SEQ_CST)) {
        lock_pause(PAUSE_NS);
        serve_requests(ledger);
    }
}

void ledger_freeze(struct ledger *ledger)
{
    __atomic_store_n(&ledger->frozen, true, __ATOMIC_SEQ_CST);
    /* The holder may be the code that this signal handler interrupted, so the wait has an end. */
    for (int attempt = 0; attempt < 5000; attempt++) {
        if (lock_try(&ledger->lock)) {
            ledger_leave(ledger);
            return;
        }
        lock_pause(PAUSE_NS);
    }
}

static void count_note(struct rec_note *note)
{
    record_begin(&note->sequence);
    note->count++;
    record_end(&note->sequence);
}

SELDOM uint32_t record_loss(struct ledger *ledger)
{
    count_note(ledger->lost);
    return 0;
}

void record_note(struct ledger *ledger, enum rec_note_kind kind, const char *text)
{
    struct rec_note note = {.kind = kind, .text = name_text(ledger, text)};
    uint32_t index = name_record(ledger, NAMES_NOTES, &note, sizeof note, TABLE_NOTES, &note);
    if (index)
        count_note(writer_at(ledger->writer, TABLE_NOTES, index));
}

void ledger_note(struct ledger *ledger, enum rec_note_kind kind, const char *text)
{
    if (!ledger_enter(ledger))
        return;
    record_note(ledger, kind, text);
    ledger_leave(ledger);
}

SELDOM struct rec_device *add_device_record(struct ledger *ledger, int device)
{
    uint32_t index =
        writer_append(ledger->writer, TABLE_DEVICES, &(struct rec_device){.device = device});
    if (index)
        ledger->devices[device] = writer_at(ledger->writer, TABLE_DEVICES, index);
    else
        record_loss(ledger);
    return ledger->devices[device];
}

void ledger_describe_device(struct ledger *ledger, int device, const char *name,
                            uint64_t free_bytes, uint64_t total_bytes)
{
    if (!ledger_enter(ledger))
        return;
    struct rec_device *record = device_record(ledger, device);
    uint32_t text = name_text(ledger, name);
    if (record) {
        record_begin(&record->sequence);
        record->name = text ? text : record->name;
        record->total_bytes = total_bytes;
        record->capacity = MIN(free_bytes + record->live_bytes, total_bytes);
        record_end(&record->sequence);
    }
    ledger_leave(ledger);
}

struct rec_event make_event(struct ledger *ledger, enum rec_event_kind kind,
                            const struct call_facts *call, const struct rec_block *block)
{
    return (struct rec_event){.kind = kind,
                              .call = name_text(ledger, call->name),
                              .where = call->where,
                              .time = call->time,
                              .thread = call->thread,
                              .account = block ? block->account : 0,
                              .size = block ? block->size : 0};
}

void ledger_mark(struct ledger *ledger, const char *label, uint64_t time)
{
    if (!ledger_enter(ledger))
        return;
    if (!history_log_mark(ledger->history_log, label, time))
        record_loss(ledger);
    ledger_leave(ledger);
}

struct rec_totals ledger_totals(struct ledger *ledger)
{
    lock_take(&ledger->lock);
    struct rec_totals totals = *ledger->totals;
    ledger_leave(ledger);
    return totals;
}

uint64_t ledger_serial(struct ledger *ledger)
{
    return ledger_totals(ledger).allocations;
}
