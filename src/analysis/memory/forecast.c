/* A device is full when an iteration's peak no longer fits, which is before its floor gets there.
 */
#include "analysis/memory/forecast.h"

#include "analysis/growth/evidence.h"
#include "analysis/memory/moment.h"
#include "analysis/memory/oom_hints.h"

#include <math.h>

/* All that grows on one device, in the unit of its largest pile. */
struct demand {
    const struct growth *largest;
    uint32_t pool; /* of that pile */
    double bytes, bytes_per_hour;
    bool is_pooled;
};

static bool fills(const struct account *account, int device)
{
    const struct growth *growth = account->growth;
    if (!growth || account->record->device != device ||
        (!growth->conclusive && (account->kind != KIND_LEAK || !account->record->live.count)))
        return false;
    enum resource_class class = resource_classes[account->record->resource];
    return class == CLASS_GPU || class == CLASS_POOLED;
}

/* A buffer that is copied into a larger one is there twice for a moment. */
static double copies_at_peak(const struct account *account)
{
    const struct rec_account_history *own = &account->record->history;
    return is_of_one_buffer(account->growth) && 2 * own->most_bytes > 3 * own->largest_size ? 2 : 1;
}

static struct demand demand_on(const struct accounting *accounting, int device)
{
    struct demand demand = {0};
    EACH (account, accounting->accounts)
        if (fills(account, device) &&
            (!demand.largest || account->growth->piled_bytes > demand.largest->piled_bytes)) {
            demand.largest = account->growth;
            demand.pool = account->record->pool;
        }
    EACH (account, accounting->accounts) {
        if (!fills(account, device))
            continue;
        double passes =
            (double)account->growth->iterations / (double)MAX(demand.largest->iterations, 1);
        demand.bytes += account->growth->bytes * passes * copies_at_peak(account);
        demand.bytes_per_hour += account->growth->bytes_per_hour * copies_at_peak(account);
        demand.is_pooled |= account->record->pool != 0;
    }
    return demand;
}

/* The timeline's peaks are of all devices together, and a pool keeps what it needed at its peak. */
static double recent_peak(const struct accounting *accounting, const struct rec_device *device,
                          bool is_pooled)
{
    const struct timeline *timeline = &accounting->process->history.timeline;
    if (is_pooled || device->peak_bytes < recording_totals(accounting->recording)->peak_bytes)
        return (double)device->peak_bytes;
    uint64_t peak = 0;
    for (size_t i = timeline->peaks.count / 2; i < timeline->peaks.count; i++)
        peak = MAX(peak, timeline->peaks.items[i]);
    return (double)peak;
}

static bool is_arena(struct accounting *accounting, uint32_t index)
{
    const struct rec_pool *pool = &accounting->recording->pools.items[index];
    return index &&
           (!pool->is_framework || takes_memory_ahead(accounting_text(accounting, pool->name)));
}

/* An arena is taken before it is needed, so what was vacant in it at the peak is still to fill. Any
 * other pool gives zeros. */
static struct rec_pool_state arena_at_peak(struct accounting *accounting, int device, uint32_t pool)
{
    struct rec_pool_state state = {0};
    const struct rec_moment *peak = NULL;
    EACH (record, accounting->recording->moments)
        if (record->device == device && !record->failure && record->bytes)
            peak = record;
    if (!peak || !is_arena(accounting, pool))
        return state;
    struct moment moment = moment_rebuild(accounting, peak);
    EACH_ACCOUNT (account, accounting) {
        uint64_t bytes = moment.amounts[account_index(&moment, account)].bytes;
        if (account->segment_of == pool)
            state.reserved += bytes;
        if (account->record->pool == pool)
            state.in_use += MAX(bytes, fills(account, device) ? account->growth->piled_bytes : 0);
    }
    return state;
}

/* A pool that is cut from an arena with a limit, as RMM's bins are, fills that arena. */
static uint32_t pool_that_fills(const struct accounting *accounting, uint32_t pool)
{
    EACH_ACCOUNT (account, accounting)
        if (pool && account->segment_of == pool &&
            accounting->recording->pools.items[account->record->pool].limit)
            return account->record->pool;
    return pool;
}

/* INFINITY if no bound is known. */
static double room_on(struct accounting *accounting, const struct rec_device *device,
                      const struct demand *demand)
{
    uint32_t pool = pool_that_fills(accounting, demand->pool);
    struct rec_pool_state arena = arena_at_peak(accounting, device->device, pool);
    double taken = recent_peak(accounting, device, demand->is_pooled) -
                   (double)less(arena.reserved, arena.in_use);
    const uint64_t capacities[] = {device->capacity ?: device->total_bytes,
                                   accounting->options->gpu_memory};
    double room = INFINITY;
    for (size_t i = 0; i < COUNT_OF(capacities); i++)
        if (capacities[i])
            room = MIN(room, (double)capacities[i] - taken);
    uint64_t limit = accounting->recording->pools.items[pool].limit;
    if (arena.reserved && limit)
        room = MIN(room, (double)MAX(limit, arena.reserved) - (double)arena.in_use);
    else if (!arena.reserved && demand->is_pooled && device->limit)
        room = MIN(room, (double)device->limit - taken);
    return MAX(room, 0);
}

/* The process ran out of the device's memory and went no further, so there is nothing to foretell.
 */
static bool ended_full(const struct recording *recording, int device)
{
    const struct rec_failure *failure = last_failure(recording);
    return failure && failure->device == device && recording->state != STATE_RUNNING;
}

void forecast_make(struct accounting *accounting)
{
    for (size_t i = 1; i < accounting->recording->devices.count; i++) {
        const struct rec_device *device = &accounting->recording->devices.items[i];
        struct demand demand = demand_on(accounting, device->device);
        if (demand.bytes <= 0 || ended_full(accounting->recording, device->device))
            continue;
        double room = room_on(accounting, device, &demand);
        if (isinf(room))
            continue;
        *ARENA_PUSH(&accounting->report->arena, accounting->process->history.forecasts) =
            (struct forecast){
                .device = device->device,
                .unit = demand.largest->unit,
                .iterations_left = floor(room / demand.bytes) + 1,
                .seconds_left = demand.bytes_per_hour > 0 ? 3600 * room / demand.bytes_per_hour : 0,
            };
    }
}
