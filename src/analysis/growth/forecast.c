/* A device is full when an iteration's peak no longer fits, which is before its floor gets there.
 */
#include "analysis/growth/forecast.h"

#include <math.h>
#include <string.h>

/* All that grows on one device, in the unit of its largest pile. */
struct demand {
    const struct growth *largest;
    double bytes, bytes_per_hour;
    bool is_pooled;
};

static bool fills(const struct account *account, int device)
{
    const struct growth *growth = account->growth;
    if (!growth || growth->bytes <= 0 || account->record->device != device ||
        (!growth->conclusive && (account->kind != KIND_LEAK || !account->record->live.count)))
        return false;
    enum resource_class class = resource_classes[account->record->resource];
    return class == CLASS_GPU || class == CLASS_POOLED;
}

static double bytes_each(const struct growth *growth, const struct growth *largest)
{
    if (strcmp(growth->unit, largest->unit) == 0)
        return growth->bytes;
    EACH (other, growth->other_series)
        if (strcmp(other->unit, largest->unit) == 0)
            return other->bytes;
    return growth->bytes * (double)growth->iterations / (double)MAX(largest->iterations, 1);
}

static struct demand demand_on(const struct accounting *accounting, int device)
{
    struct demand demand = {0};
    EACH (account, accounting->accounts)
        if (fills(account, device) &&
            (!demand.largest || account->growth->piled_bytes > demand.largest->piled_bytes))
            demand.largest = account->growth;
    EACH (account, accounting->accounts) {
        if (!demand.largest || !fills(account, device))
            continue;
        demand.bytes += bytes_each(account->growth, demand.largest);
        demand.bytes_per_hour += account->growth->bytes_per_hour;
        demand.is_pooled |= account->record->pool != 0;
    }
    return demand;
}

/* The peak that the latest iteration would have had, were it the hungriest of the later half. */
static double peak_by_marks(const struct series *series, double rate)
{
    double peak = 0;
    EACH (item, series->kept) {
        const struct rec_mark *mark = *item;
        if (mark->number > series->record.marks / 2 && mark->number <= series->record.marks)
            peak = MAX(peak, (double)mark->peak_bytes +
                                 rate * (double)(series->record.marks - mark->number));
    }
    return peak;
}

static double recent_peak(const struct timeline *timeline)
{
    uint64_t peak = 0;
    for (size_t i = timeline->peaks.count / 4 * 3; i < timeline->peaks.count; i++)
        peak = MAX(peak, timeline->peaks.items[i]);
    return (double)peak;
}

static double needed_on(const struct accounting *accounting, const struct series_set *set,
                        const struct rec_device *device, const struct demand *demand)
{
    const struct rec_totals *totals = recording_totals(accounting->recording);
    bool is_alone = device->peak_bytes >= totals->peak_bytes;
    if (demand->is_pooled || !is_alone)
        return (double)device->peak_bytes;
    EACH (series, set->all)
        if (series->name == demand->largest->unit)
            return peak_by_marks(series, demand->bytes);
    return recent_peak(&accounting->process->history.timeline);
}

/* The process ran out of the device's memory and went no further, so there is nothing to foretell.
 */
static bool ended_full(const struct recording *recording, int device)
{
    EACH (failure, recording->failures)
        if (failure->count && !failure->injected && failure->device == device &&
            failure->serial >= recording_totals(recording)->allocations)
            return recording->state != STATE_RUNNING;
    return false;
}

void forecast_make(struct accounting *accounting, const struct series_set *set)
{
    uint64_t cap = accounting->options->gpu_memory;
    for (size_t i = 1; i < accounting->recording->devices.count; i++) {
        const struct rec_device *device = &accounting->recording->devices.items[i];
        uint64_t capacity = device->capacity ?: device->total_bytes;
        capacity = cap && (!capacity || cap < capacity) ? cap : capacity;
        struct demand demand = demand_on(accounting, device->device);
        if (demand.is_pooled && device->limit && (!capacity || device->limit < capacity))
            capacity = device->limit;
        if (!demand.largest || !capacity || demand.bytes <= 0 ||
            ended_full(accounting->recording, device->device))
            continue;
        double room = MAX((double)capacity - needed_on(accounting, set, device, &demand), 0);
        *ARENA_PUSH(&accounting->report->arena, accounting->process->history.forecasts) =
            (struct forecast){
                .device = device->device,
                .unit = demand.largest->unit,
                .iterations_left = floor(room / demand.bytes) + 1,
                .seconds_left = demand.bytes_per_hour > 0 ? 3600 * room / demand.bytes_per_hour : 0,
            };
    }
}
