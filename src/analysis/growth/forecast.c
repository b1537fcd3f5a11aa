/* A device is full when an iteration's peak no longer fits, which is before its floor gets there.
 */
#include "analysis/growth/forecast.h"

#include "analysis/growth/evidence.h"

#include <math.h>

/* All that grows on one device, in the unit of its largest pile. */
struct demand {
    const struct growth *largest;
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

static struct demand demand_on(const struct accounting *accounting, int device)
{
    struct demand demand = {0};
    EACH (account, accounting->accounts)
        if (fills(account, device) &&
            (!demand.largest || account->growth->piled_bytes > demand.largest->piled_bytes))
            demand.largest = account->growth;
    EACH (account, accounting->accounts) {
        if (!fills(account, device))
            continue;
        double passes =
            (double)account->growth->iterations / (double)MAX(demand.largest->iterations, 1);
        demand.bytes += account->growth->bytes * passes;
        demand.bytes_per_hour += account->growth->bytes_per_hour;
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

/* The process ran out of the device's memory and went no further, so there is nothing to foretell.
 */
static bool ended_full(const struct recording *recording, int device)
{
    const struct rec_failure *failure = last_failure(recording);
    return failure && failure->device == device && recording->state != STATE_RUNNING;
}

void forecast_make(struct accounting *accounting)
{
    uint64_t cap = accounting->options->gpu_memory;
    for (size_t i = 1; i < accounting->recording->devices.count; i++) {
        const struct rec_device *device = &accounting->recording->devices.items[i];
        uint64_t capacity = device->capacity ?: device->total_bytes;
        capacity = cap && (!capacity || cap < capacity) ? cap : capacity;
        struct demand demand = demand_on(accounting, device->device);
        if (demand.is_pooled && device->limit && (!capacity || device->limit < capacity))
            capacity = device->limit;
        if (!capacity || demand.bytes <= 0 || ended_full(accounting->recording, device->device))
            continue;
        double room = MAX((double)capacity - recent_peak(accounting, device, demand.is_pooled), 0);
        *ARENA_PUSH(&accounting->report->arena, accounting->process->history.forecasts) =
            (struct forecast){
                .device = device->device,
                .unit = demand.largest->unit,
                .iterations_left = floor(room / demand.bytes) + 1,
                .seconds_left = demand.bytes_per_hour > 0 ? 3600 * room / demand.bytes_per_hour : 0,
            };
    }
}
