#include "analysis/history/timeline.h"

#include "analysis/history/alloc_clock.h"
#include "analysis/sorted.h"

enum {
    SITES_DRAWN = 24
};

struct canvas {
    struct accounting *accounting;
    struct timeline *timeline;
    LIST(const struct rec_sample *) samples; /* the timeline has one more time: now */
};

static int by_serial(const void *left, const void *right)
{
    const struct rec_sample *const *a = left, *const *b = right;
    return COMPARE((*a)->serial, (*b)->serial);
}

static void draw_times(struct canvas *canvas)
{
    struct arena *arena = &canvas->accounting->report->arena;
    const struct recording *recording = canvas->accounting->recording;
    const struct rec_totals *totals = recording_totals(recording);
    uint64_t time = 0, highest = 0;
    EACH (sample, canvas->samples) {
        time = MAX(time, (*sample)->time);
        highest = MAX(highest, (*sample)->peak_bytes);
        *ARENA_PUSH(arena, canvas->timeline->times) = time;
        *ARENA_PUSH(arena, canvas->timeline->peaks) = (*sample)->peak_bytes;
    }
    *ARENA_PUSH(arena, canvas->timeline->times) = MAX(time, recording->now);
    *ARENA_PUSH(arena, canvas->timeline->peaks) =
        totals->peak_bytes > highest ? totals->peak_bytes : totals->live[CLASS_GPU].bytes;
}

static struct curve new_curve(const struct canvas *canvas, enum resource resource, int device)
{
    size_t count = canvas->samples.count + 1;
    uint64_t *bytes = arena_alloc(&canvas->accounting->report->arena, count, sizeof *bytes);
    return (struct curve){.resource = resource, .device = device, .bytes = {bytes, count}};
}

static void draw_devices(struct canvas *canvas)
{
    const struct recording *recording = canvas->accounting->recording;
    for (size_t i = 1; i < recording->devices.count && i <= REC_SAMPLED; i++) {
        struct curve curve = new_curve(canvas, RESOURCE_DEVICE, recording->devices.items[i].device);
        for (size_t j = 0; j < canvas->samples.count; j++)
            curve.bytes.items[j] = canvas->samples.items[j]->devices[i - 1];
        curve.bytes.items[canvas->samples.count] = recording->devices.items[i].live_bytes;
        *ARENA_PUSH(&canvas->accounting->report->arena, canvas->timeline->devices) = curve;
    }
}

static void draw_pools(struct canvas *canvas)
{
    const struct recording *recording = canvas->accounting->recording;
    struct arena *arena = &canvas->accounting->report->arena;
    for (size_t i = 1; i < recording->pools.count && i <= REC_SAMPLED; i++) {
        const struct rec_pool *pool = &recording->pools.items[i];
        struct curve curve = new_curve(canvas, RESOURCE_POOL_BLOCK, pool->device);
        uint64_t any = curve.bytes.items[canvas->samples.count] = pool->live.bytes;
        for (size_t j = 0; j < canvas->samples.count; j++)
            any |= curve.bytes.items[j] = canvas->samples.items[j]->pools[i - 1];
        curve.pool = arena_strdup(arena, recording_text(recording, pool->name));
        if (any)
            *ARENA_PUSH(arena, canvas->timeline->pools) = curve;
    }
}

static uint64_t weight(const struct account *account)
{
    const struct rec_account *record = account->record;
    if (!account->trace || !account->trace->site || is_seen_through(account))
        return 0;
    const struct rec_account_history *own = &record->history;
    /* A block that was freed before the next allocation is in no sample but its own. */
    bool was_held = own->changed_serial > record->first_serial;
    uint64_t held = own->refill_serial ? own->low_bytes : was_held ? own->top_bytes : 0;
    return MAX(record->live.bytes, held);
}

static bool belongs_to(const struct account *account, const struct curve *curve)
{
    return account->trace->site == curve->site && account->record->resource == curve->resource &&
           account->record->device == curve->device;
}

/* What grows comes first, then the heaviest. */
static int by_interest(const void *left, const void *right)
{
    const struct account *a = *(const struct account *const *)left,
                         *b = *(const struct account *const *)right;
    if (!a->leader->growth != !b->leader->growth)
        return a->leader->growth ? -1 : 1;
    return COMPARE(weight(b), weight(a)) ?: COMPARE(a, b);
}

static void add_floor(const struct canvas *canvas, const struct account *account,
                      struct curve *curve)
{
    struct alloc_clock clock = alloc_clock_of(canvas->accounting->recording, account->record);
    for (size_t i = 0; i < canvas->samples.count; i++) {
        uint64_t moment = canvas->samples.items[i]->serial;
        curve->bytes.items[i] += least_between(&clock, moment, moment).bytes;
    }
    curve->bytes.items[canvas->samples.count] += account->record->live.bytes;
}

/* Null if there is no room for another. */
static struct curve *curve_of(struct canvas *canvas, const struct account *account)
{
    EACH (curve, canvas->timeline->sites)
        if (belongs_to(account, curve))
            return curve;
    if (canvas->timeline->sites.count == SITES_DRAWN)
        return NULL;
    struct curve *curve = ARENA_PUSH(&canvas->accounting->report->arena, canvas->timeline->sites);
    *curve = new_curve(canvas, account->record->resource, account->record->device);
    curve->site = account->trace->site;
    return curve;
}

static void draw_sites(struct canvas *canvas)
{
    LIST(const struct account *) accounts = {0};
    EACH (account, canvas->accounting->accounts)
        if (weight(account))
            *ARENA_PUSH(&canvas->accounting->scratch, accounts) = account;
    SORT(accounts, by_interest);
    EACH (account, accounts) {
        struct curve *curve = curve_of(canvas, *account);
        if (curve)
            add_floor(canvas, *account, curve);
    }
}

void timeline_draw(struct accounting *accounting)
{
    struct canvas canvas = {.accounting = accounting,
                            .timeline = &accounting->process->history.timeline};
    EACH (sample, accounting->recording->samples)
        if (sample->serial && canvas.samples.count < REC_MAX_SAMPLES)
            *ARENA_PUSH(&accounting->scratch, canvas.samples) = sample;
    if (canvas.samples.count == 0)
        return;
    SORT(canvas.samples, by_serial);
    draw_times(&canvas);
    draw_devices(&canvas);
    draw_pools(&canvas);
    draw_sites(&canvas);
}
