/* The balance sheet: what the driver charges for a device, against the parts that have a name. */
#include "analysis/process/process.h"

#include "analysis/sorted.h"
#include "common/units.h"

enum {
    PARTS = 3,            /* the remainder's floor must rise in each part of the run */
    LEAST_RISE = 2 << 20, /* the driver charges in pages of this size */
};

struct sample {
    uint64_t time;
    const struct rec_balance *record;
};

static int64_t remainder_of(const struct rec_balance *record)
{
    return (int64_t)(record->charged - record->blocks - record->rounding - record->driver_pools -
                     record->context - record->streams - record->local_memory);
}

static int64_t lowest_from(const struct sample *samples, size_t from, size_t count)
{
    int64_t lowest = INT64_MAX;
    for (size_t i = from; i < count; i++)
        lowest = MIN(lowest, remainder_of(samples[i].record));
    return lowest;
}

static void judge_remainder(struct balance *balance, const struct sample *samples, size_t count)
{
    if (count <= PARTS || balance->whole_device)
        return;
    int64_t floors[PARTS + 1];
    balance->remainder_grows = true;
    for (size_t part = 0; part <= PARTS; part++) {
        floors[part] = lowest_from(samples, part * (count - 1) / PARTS, count);
        if (part > 0 && floors[part] == floors[part - 1])
            balance->remainder_grows = false;
    }
    balance->remainder_rise = (int64_t)((uint64_t)floors[PARTS] - (uint64_t)floors[0]);
    balance->remainder_grows &= balance->remainder_rise >= LEAST_RISE;
}

/* Without marks, the first half of the run stands for the warm-up: kernels load on first use. */
static size_t end_of_warmup(const struct sample *samples, size_t count, uint64_t warmup_marks)
{
    const struct rec_balance *last = samples[count - 1].record;
    size_t first = 0;
    while (first < count && (last->mark ? samples[first].record->mark < warmup_marks
                                        : samples[first].record->serial < last->serial / 2))
        first++;
    return first;
}

struct balance *balance_from(struct accounting *accounting, const struct rec_balance *sample)
{
    struct balance *balance = ARENA_NEW(&accounting->report->arena, struct balance);
    *balance = (struct balance){
        .whole_device = sample->whole_device,
        .time = sample->time,
        .charged = sample->charged,
        .blocks = sample->blocks,
        .rounding = sample->rounding,
        .pool_cache = sample->driver_pools,
        .context = sample->context,
        .streams = sample->streams,
        .local_memory = sample->local_memory,
        .remainder = remainder_of(sample),
    };
    set_earlier_memory_apart(accounting->recording, balance);
    return balance;
}

static const struct balance *balance_of(struct accounting *accounting, int device,
                                        uint64_t warmup_marks)
{
    LIST(struct sample) samples = {0};
    EACH (record, accounting->recording->balances)
        if (record->charged && record->device == device)
            *ARENA_PUSH(&accounting->scratch, samples) = (struct sample){record->time, record};
    if (!samples.count)
        return NULL;
    SORT_BY_KEY(samples);
    struct balance *balance = balance_from(accounting, samples.items[samples.count - 1].record);
    size_t first = end_of_warmup(samples.items, samples.count, warmup_marks);
    judge_remainder(balance, samples.items + first, samples.count - first);
    return balance;
}

void describe_balances(struct accounting *accounting, uint64_t warmup_marks)
{
    EACH (use, accounting->process->devices) {
        use->balance = balance_of(accounting, use->device, warmup_marks);
        if (use->balance && use->balance->remainder_grows)
            add_notice(
                accounting->report, NOTICE_INFO,
                "what the driver charges for GPU %d beyond the blocks keeps rising, by %s "
                "since the warm-up; is kernel code being compiled or loaded again and again?",
                use->device, format_size((uint64_t)use->balance->remainder_rise).text);
    }
}
