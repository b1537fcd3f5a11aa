/* Counts copies, and the round trips among them. A trip is told by size and direction and not by
 * address, so it is seen even where the buffers are allocated anew each time. */
#include "ledger/internal.h"

#include <stdlib.h>

enum {
    RECENT_COPIES = 256
};

/* The latest copy of some size between two places, if none has come back for it yet. */
struct recent_copy {
    uint64_t size;
    uint32_t copy;
};

static void count(uint32_t *sequence, struct rec_amount *amount, uint64_t size)
{
    record_begin(sequence);
    amount->count++;
    amount->bytes += size;
    record_end(sequence);
}

static void count_trip(struct ledger *ledger, uint32_t there, uint32_t back, uint64_t size)
{
    struct rec_ping_pong fresh = {.there = there, .back = back};
    uint32_t index =
        name_record(ledger, NAMES_PING_PONGS, &fresh, sizeof fresh, TABLE_PING_PONGS, &fresh);
    if (index) {
        struct rec_ping_pong *record = writer_at(ledger->writer, TABLE_PING_PONGS, index);
        count(&record->sequence, &record->trips, size);
    }
}

static void look_for_trip(struct ledger *ledger, uint32_t index, const struct rec_copy *copy,
                          uint64_t size)
{
    if (!ledger->recent_copies &&
        !(ledger->recent_copies = calloc(RECENT_COPIES, sizeof *ledger->recent_copies))) {
        record_loss(ledger);
        return;
    }
    int64_t route[] = {(int64_t)size, MIN(copy->from_device, copy->to_device),
                       MAX(copy->from_device, copy->to_device)};
    struct recent_copy *recent =
        &ledger->recent_copies[hash_bytes(route, sizeof route) % RECENT_COPIES];
    const struct rec_copy *there = writer_at(ledger->writer, TABLE_COPIES, recent->copy);
    if (recent->copy && recent->size == size && there->from_device == copy->to_device &&
        there->to_device == copy->from_device) {
        count_trip(ledger, recent->copy, index, size);
        recent->copy = 0;
    } else {
        *recent = (struct recent_copy){size, index};
    }
}

static enum direction direction_of(int from, int to)
{
    if (from == NO_DEVICE)
        return to == NO_DEVICE ? HOST_TO_HOST : HOST_TO_DEVICE;
    return to == NO_DEVICE ? DEVICE_TO_HOST : DEVICE_TO_DEVICE;
}

void ledger_copy(struct ledger *ledger, const struct call_facts *call, int from_device,
                 int to_device, uint64_t size)
{
    if (!size || !ledger_enter(ledger))
        return;
    struct rec_copy fresh = {.call = name_text(ledger, call->name),
                             .where = call->where,
                             .direction = direction_of(from_device, to_device),
                             .from_device = from_device,
                             .to_device = to_device};
    uint32_t index = name_record(ledger, NAMES_COPIES, &fresh, sizeof fresh, TABLE_COPIES, &fresh);
    if (index) {
        struct rec_copy *copy = writer_at(ledger->writer, TABLE_COPIES, index);
        count(&copy->sequence, &copy->amount, size);
        if (from_device != to_device)
            look_for_trip(ledger, index, copy, size);
    }
    ledger_leave(ledger);
}
