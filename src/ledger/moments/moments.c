/* Keeps what is needed to rebuild each device's peak and its latest failures. Taking a moment costs
 * a few stores, and each of its blocks is saved at most once, when it is freed. */
#include "ledger/moments/moments.h"

#include "ledger/internal.h"

#include <stdalign.h>
#include <stdlib.h>

enum moment_kind {
    AT_PEAK,
    AT_FAILURE,
    AT_POOL_FAILURE, /* A pool tries the driver again and again, which must not hide its own. */
    MOMENT_KINDS,
};

struct moment {
    struct rec_moment *record;
    uint32_t index;
    /* Its records of saved blocks are used again in each round. */
    uint32_t *rows;
    size_t used, count, room;
};

/* The stream-ordered pools keep what their blocks took until the driver says that they have less.
 * They may have more, if one could not use what another keeps. Their rounding is left out, so that
 * a peak does not depend on when the driver was asked. */
struct async_pool {
    uint64_t live, kept;
};

/* A device, or the host. What a booking uses is one cache line, which moves between threads. */
struct place {
    alignas(CACHE_LINE) uint64_t bytes;
    uint64_t pool_bytes;
    uint64_t peak_bytes, peak_pool_bytes, peak_cache;
    uint64_t latest_serial; /* No younger block is part of any moment. */
    struct async_pool async;
    uint64_t context_bytes;
    int device;
    struct moment moments[MOMENT_KINDS];
};

SELDOM static struct place *add_place(struct ledger *ledger, int device)
{
    struct place *place = ledger->places[device + 1] = aligned_alloc(CACHE_LINE, sizeof *place);
    if (place)
        *place = (struct place){.device = device};
    else
        record_loss(ledger);
    return place;
}

static struct place *place_at(struct ledger *ledger, int device)
{
    return ledger->places[device + 1] ?: add_place(ledger, device);
}

static struct place *device_place(struct ledger *ledger, int device)
{
    return USUALLY(device >= 0 && device < REC_MAX_DEVICES) ? place_at(ledger, device) : NULL;
}

/* Null for what takes up no memory. */
static struct place *place_of(struct ledger *ledger, const struct rec_account *account)
{
    enum resource_class class = resource_classes[account->resource];
    if (USUALLY(class == CLASS_POOLED) || class == CLASS_GPU ||
        account->resource == RESOURCE_CONTEXT)
        return device_place(ledger, account->device);
    return is_on_host(account->resource) ? place_at(ledger, NO_DEVICE) : NULL;
}

SELDOM static bool add_record(struct ledger *ledger, struct moment *moment, int device)
{
    moment->index =
        writer_append(ledger->writer, TABLE_MOMENTS, &(struct rec_moment){.device = device});
    if (!moment->index)
        return record_loss(ledger);
    moment->record = writer_at(ledger->writer, TABLE_MOMENTS, moment->index);
    return true;
}

/* The caller ends the change to the record, unless that is null. */
static struct rec_moment *begin_moment(struct ledger *ledger, struct place *place,
                                       enum moment_kind kind)
{
    struct moment *moment = &place->moments[kind];
    if (!moment->record && !add_record(ledger, moment, place->device))
        return NULL;
    struct rec_moment *record = moment->record;
    moment->used = 0;
    record_begin(&record->sequence);
    record->round++;
    record->serial = place->latest_serial = ledger->totals->allocations;
    record->time = ledger->totals->last_time;
    record->bytes = place->bytes;
    record->context_bytes = place->context_bytes;
    return record;
}

static uint64_t cache_of(const struct place *place)
{
    return place->async.kept - place->async.live;
}

__attribute__((noinline)) static void take_peak(struct ledger *ledger, struct place *place)
{
    place->peak_cache = cache_of(place);
    place->peak_bytes = place->bytes + place->peak_cache;
    place->peak_pool_bytes = place->pool_bytes;
    struct rec_moment *record = begin_moment(ledger, place, AT_PEAK);
    if (record) {
        record->bytes = place->peak_bytes;
        record_end(&record->sequence);
    }
}

static bool is_above_peak(const struct place *place)
{
    uint64_t cache = cache_of(place);
    return (COMPARE(place->bytes + cache, place->peak_bytes) ?: COMPARE(place->peak_cache, cache)
                ?: COMPARE(place->pool_bytes, place->peak_pool_bytes)) > 0;
}

static bool draws_on_async_pool(const struct place *place, const struct rec_account *account)
{
    return RARELY(account->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH)) && place->device != NO_DEVICE;
}

/* The driver gives its cache up rather than refuse a block that has no other room. */
static void update_cache(struct ledger *ledger, struct place *place)
{
    struct async_pool *pool = &place->async;
    struct rec_device *device = ledger->devices[place->device];
    uint64_t reserve = device ? (uint64_t)device->async_reserve_kib << 10 : 0;
    uint64_t room = device && device->total_bytes
                        ? device->total_bytes - MIN(place->bytes, device->total_bytes)
                        : UINT64_MAX / 2;
    pool->kept = MAX(pool->live, MIN(MIN(pool->kept, reserve), pool->live + room));
    if (device && pool->live > reserve) {
        record_begin(&device->sequence);
        device->async_reserve_kib = (uint32_t)MIN((pool->live + 1023) >> 10, UINT32_MAX);
        record_end(&device->sequence);
    }
}

/* A decrease is a change that wraps around. */
static void count_bytes(struct place *place, const struct rec_account *account, uint64_t change)
{
    enum resource_class class = resource_classes[account->resource];
    if (USUALLY(class == CLASS_POOLED && !(account->flags & ACCOUNT_NESTED)))
        place->pool_bytes += change;
    else if (class == CLASS_GPU)
        place->bytes += change;
}

static struct rec_saved_block *row_at(const struct ledger *ledger, uint32_t index)
{
    return writer_at(ledger->writer, TABLE_SAVED_BLOCKS, index);
}

static bool add_row(struct ledger *ledger, struct moment *moment)
{
    if (moment->count == moment->room) {
        size_t room = MAX(2 * moment->room, 64);
        uint32_t *rows = reallocarray(moment->rows, room, sizeof *rows);
        if (!rows)
            return false;
        moment->rows = rows;
        moment->room = room;
    }
    moment->rows[moment->count] = writer_add(ledger->writer, TABLE_SAVED_BLOCKS, 1);
    return moment->rows[moment->count] && ++moment->count;
}

static bool is_part_of(const struct moment *moment, const struct rec_block *block)
{
    return moment->record && block->serial <= moment->record->serial;
}

static uint32_t label_of(const struct ledger *ledger, uint32_t slot)
{
    if (slot >= writer_count(ledger->writer, TABLE_BLOCK_LABELS))
        return 0;
    const struct rec_block_label *known = writer_at(ledger->writer, TABLE_BLOCK_LABELS, slot);
    return known->serial == block_at(ledger, slot)->serial ? known->label : 0;
}

__attribute__((noinline)) static void save_block(struct ledger *ledger, struct place *place,
                                                 uint32_t slot, uint32_t thread)
{
    const struct rec_block *block = block_at(ledger, slot);
    for (struct moment *moment = place->moments; moment < place->moments + MOMENT_KINDS; moment++) {
        if (!is_part_of(moment, block))
            continue;
        if (moment->used == moment->count && !add_row(ledger, moment)) {
            record_loss(ledger);
            continue;
        }
        struct rec_saved_block *row = row_at(ledger, moment->rows[moment->used++]);
        record_begin(&row->sequence);
        *row = (struct rec_saved_block){
            .sequence = row->sequence,
            .moment = moment->index,
            .round = moment->record->round,
            .account = block->account,
            .label = label_of(ledger, slot),
            .flags = thread != block->thread ? SAVED_HANDED_OVER : 0,
            .address = block->address,
            .size = block->size,
            .serial = block->serial,
        };
        record_end(&row->sequence);
    }
}

/* CUDA has refused the block's free, so it is live again. Its row is among the latest. */
SELDOM static void unsave_block(struct ledger *ledger, struct place *place,
                                const struct rec_block *block)
{
    for (struct moment *moment = place->moments; moment < place->moments + MOMENT_KINDS; moment++)
        for (size_t i = is_part_of(moment, block) ? moment->used : 0; i-- > 0;) {
            uint32_t index = moment->rows[i];
            if (row_at(ledger, index)->serial != block->serial)
                continue;
            writer_put(ledger->writer, TABLE_SAVED_BLOCKS, index, &(struct rec_saved_block){0});
            moment->rows[i] = moment->rows[--moment->used];
            moment->rows[moment->used] = index;
            break;
        }
}

void moments_after_alloc(struct ledger *ledger, const struct rec_account *account,
                         const struct rec_block *block)
{
    struct place *place = place_of(ledger, account);
    if (!place)
        return;
    if (block->serial <= place->latest_serial)
        unsave_block(ledger, place, block);
    count_bytes(place, account, block->size);
    bool is_async = draws_on_async_pool(place, account);
    place->async.live += is_async ? block->size : 0;
    if (RARELY(is_async || cache_of(place)))
        update_cache(ledger, place);
    /* A context's cost is counted just before its handle is booked, and both belong to the peak. */
    if (RARELY(is_above_peak(place)) ||
        (RARELY(account->resource == RESOURCE_CONTEXT) && place->context_bytes &&
         place->bytes + cache_of(place) == place->peak_bytes))
        take_peak(ledger, place);
}

void moments_before_free(struct ledger *ledger, const struct rec_account *account, uint32_t slot,
                         uint32_t thread)
{
    struct place *place = place_of(ledger, account);
    if (!place)
        return;
    const struct rec_block *block = block_at(ledger, slot);
    count_bytes(place, account, -block->size);
    if (draws_on_async_pool(place, account))
        place->async.live -= block->size;
    if (RARELY(block->serial <= place->latest_serial))
        save_block(ledger, place, slot, thread);
}

void ledger_context_bytes(struct ledger *ledger, int device, uint64_t bytes)
{
    if (!ledger_enter(ledger))
        return;
    struct place *place = device_place(ledger, device);
    if (place && device_record(ledger, device)) {
        place->bytes += bytes - place->context_bytes;
        place->context_bytes = bytes;
        update_cache(ledger, place);
        if (is_above_peak(place))
            take_peak(ledger, place);
    }
    ledger_leave(ledger);
}

void ledger_async_reserve(struct ledger *ledger, int device, struct async_reserve reserve)
{
    if (!ledger_enter(ledger))
        return;
    struct place *place = device_place(ledger, device);
    struct rec_device *record = device_record(ledger, device);
    if (place && record) {
        reserve.bytes += place->async.live - MIN(reserve.used, place->async.live);
        record_begin(&record->sequence);
        record->async_reserve_kib = (uint32_t)MIN(reserve.bytes >> 10, UINT32_MAX);
        record_end(&record->sequence);
        uint64_t needed = reserve.bytes - MIN(reserve.rounding, reserve.bytes);
        place->async.kept = MAX(place->async.kept, needed);
    }
    ledger_leave(ledger);
}

static void put_surroundings(struct ledger *ledger, struct rec_moment *record,
                             const struct surroundings *around)
{
    if (!record->balance && around->balance.charged)
        record->balance = writer_add(ledger->writer, TABLE_BALANCES, 1);
    struct rec_balance balance = around->balance;
    balance.serial = ledger->totals->allocations;
    balance.mark = ledger->totals->marks;
    if (record->balance)
        writer_put(ledger->writer, TABLE_BALANCES, record->balance, &balance);
    record->others_count = around->others_count;
    record->others_bytes = around->others_bytes;
    for (size_t i = 0; i < REC_OTHERS_NAMED; i++)
        record->others[i] = (struct rec_other_process){around->others[i].pid,
                                                       name_text(ledger, around->others[i].name),
                                                       around->others[i].bytes};
}

void moments_at_failure(struct ledger *ledger, uint32_t failure, const struct failed_alloc *failed)
{
    static const struct surroundings unknown;
    const struct new_block *request = &failed->request;
    struct place *place = is_on_host(request->key.resource) ? place_at(ledger, NO_DEVICE)
                                                            : device_place(ledger, request->device);
    struct rec_moment *record =
        place ? begin_moment(ledger, place, request->key.pool ? AT_POOL_FAILURE : AT_FAILURE)
              : NULL;
    if (!record)
        return;
    record->failure = failure;
    record->cap = 0;
    put_surroundings(ledger, record, failed->surroundings ?: &unknown);
    record_end(&record->sequence);
}

void ledger_pool_cap(struct ledger *ledger, int device, uint64_t bytes)
{
    if (!ledger_enter(ledger))
        return;
    struct place *place = device_place(ledger, device);
    struct rec_moment *record = place ? place->moments[AT_POOL_FAILURE].record : NULL;
    if (record) {
        record_begin(&record->sequence);
        record->cap = bytes;
        record_end(&record->sequence);
    }
    ledger_leave(ledger);
}

void moments_clear(struct ledger *ledger)
{
    for (size_t i = 0; i < COUNT_OF(ledger->places); i++) {
        for (size_t kind = 0; ledger->places[i] && kind < MOMENT_KINDS; kind++)
            free(ledger->places[i]->moments[kind].rows);
        free(ledger->places[i]);
    }
}
