/* The ledger as a whole: its life, its lock, and the records that belong to no block. */
#include "ledger/books.h"
#include "ledger/trend.h"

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
        ledger->trends = trends_open(writer, ledger->totals);
        if (ledger->trends)
            return ledger;
        addresses_close(&ledger->addresses);
    }
    free(ledger);
    return NULL;
}

void ledger_close(struct ledger *ledger)
{
    trends_close(ledger->trends);
    names_clear(ledger);
    blocks_clear(ledger);
    spans_clear(ledger);
    free(ledger->pools.items);
    free(ledger->recent_copies);
    free(ledger);
}

/* A request is looked for after the lock is released, and a requester tries the lock after it has
 * asked. A release takes a moment to show on other processors, so the requester tries once more
 * after a pause. Then one of the two has seen the other. */
SELDOM void books_serve_requests(struct ledger *ledger)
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
    books_serve_requests(ledger);
    if (is_first && __atomic_load_n(&ledger->when_idle, __ATOMIC_SEQ_CST)) {
        lock_pause(PAUSE_NS);
        books_serve_requests(ledger);
    }
}

void ledger_freeze(struct ledger *ledger)
{
    __atomic_store_n(&ledger->frozen, true, __ATOMIC_SEQ_CST);
    /* The holder may be the code that this signal handler interrupted, so the wait has an end. */
    for (int attempt = 0; attempt < 5000; attempt++) {
        if (lock_try(&ledger->lock)) {
            books_leave(ledger);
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

SELDOM uint32_t books_lose(struct ledger *ledger)
{
    count_note(ledger->lost);
    return 0;
}

void books_note(struct ledger *ledger, enum rec_note_kind kind, const char *text)
{
    struct rec_note note = {.kind = kind, .text = name_text(ledger, text)};
    uint32_t index = name_record(ledger, NAMES_NOTES, &note, sizeof note, TABLE_NOTES, &note);
    if (index)
        count_note(writer_at(ledger->writer, TABLE_NOTES, index));
}

void ledger_note(struct ledger *ledger, enum rec_note_kind kind, const char *text)
{
    if (!books_enter(ledger))
        return;
    books_note(ledger, kind, text);
    books_leave(ledger);
}

SELDOM struct rec_device *books_add_device(struct ledger *ledger, int device)
{
    uint32_t index =
        writer_append(ledger->writer, TABLE_DEVICES, &(struct rec_device){.device = device});
    if (index)
        ledger->devices[device] = writer_at(ledger->writer, TABLE_DEVICES, index);
    else
        books_lose(ledger);
    return ledger->devices[device];
}

void ledger_describe_device(struct ledger *ledger, int device, const char *name,
                            uint64_t free_bytes, uint64_t total_bytes)
{
    if (!books_enter(ledger))
        return;
    struct rec_device *record = books_device(ledger, device);
    uint32_t text = name_text(ledger, name);
    if (record) {
        record_begin(&record->sequence);
        record->name = text ? text : record->name;
        record->total_bytes = total_bytes;
        record->capacity = MIN(free_bytes + record->live_bytes, total_bytes);
        record_end(&record->sequence);
    }
    books_leave(ledger);
}

void ledger_async_reserve(struct ledger *ledger, int device, uint64_t bytes)
{
    if (!books_enter(ledger))
        return;
    struct rec_device *record = books_device(ledger, device);
    if (record) {
        record_begin(&record->sequence);
        record->async_reserve_kib = (uint32_t)MIN(bytes >> 10, UINT32_MAX);
        record_end(&record->sequence);
    }
    books_leave(ledger);
}

struct rec_event books_event(struct ledger *ledger, enum rec_event_kind kind,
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
    if (!books_enter(ledger))
        return;
    if (!trends_mark(ledger->trends, label, time))
        books_lose(ledger);
    books_leave(ledger);
}

struct rec_totals ledger_totals(struct ledger *ledger)
{
    lock_take(&ledger->lock);
    struct rec_totals totals = *ledger->totals;
    books_leave(ledger);
    return totals;
}

uint64_t ledger_serial(struct ledger *ledger)
{
    return ledger_totals(ledger).allocations;
}
