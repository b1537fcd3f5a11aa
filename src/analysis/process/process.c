#include "analysis/process/process.h"

#include "analysis/process/pools.h"
#include "analysis/sorted.h"
#include "common/units.h"

static int by_device(const void *left, const void *right)
{
    const struct device_use *a = left, *b = right;
    return COMPARE(a->device, b->device);
}

static void describe_devices(struct accounting *accounting)
{
    struct process *process = accounting->process;
    for (size_t i = 1; i < accounting->recording->devices.count; i++) {
        const struct rec_device *device = &accounting->recording->devices.items[i];
        *ARENA_PUSH(&accounting->report->arena, process->devices) = (struct device_use){
            .device = device->device,
            .name = accounting_text(accounting, device->name),
            .live_bytes = device->live_bytes,
            .peak_bytes = device->peak_bytes,
            .total_bytes = device->total_bytes,
            .capacity = device->capacity,
        };
    }
    SORT(process->devices, by_device);
}

static int most_bytes_first(const void *left, const void *right)
{
    const struct copy_use *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

static void describe_copies(struct accounting *accounting)
{
    struct process *process = accounting->process;
    struct map indices = {0};
    EACH (copy, accounting->recording->copies) {
        if (!copy->amount.count)
            continue;
        const struct trace *trace = accounting_trace(accounting, copy->where, copy->call);
        const uint64_t key[] = {(uintptr_t)trace, (uint64_t)copy->from_device,
                                (uint64_t)copy->to_device};
        bool is_new;
        size_t *index = MAP_AT(&indices, key, size_t, &is_new);
        if (is_new) {
            *index = process->copies.count;
            *ARENA_PUSH(&accounting->report->arena, process->copies) = (struct copy_use){
                *trace, copy->direction, copy->from_device, copy->to_device, 0, 0};
        }
        process->copies.items[*index].calls += copy->amount.count;
        process->copies.items[*index].bytes += copy->amount.bytes;
    }
    map_free(&indices);
    SORT(process->copies, most_bytes_first);
}

/* A process that worked on long after it was told to end was later killed by something else. */
static bool was_stopped_by_parent(const struct recording *recording)
{
    const struct rec_header *header = &recording->header;
    const uint64_t time_to_shut_down = 60 * NS_PER_SECOND;
    return header->stop_tick && recording->state != STATE_RUNNING &&
           header->began_tick + recording_totals(recording)->last_time <=
               header->stop_tick + time_to_shut_down;
}

void describe_process(struct accounting *accounting)
{
    static const enum ending endings[] = {
        [STATE_EXITED] = ENDED_EXIT,     [STATE_EXECED] = ENDED_EXEC,
        [STATE_RUNNING] = ENDED_RUNNING, [STATE_KILLED] = ENDED_KILLED,
        [STATE_UNKNOWN] = ENDED_UNKNOWN,
    };
    const struct recording *recording = accounting->recording;
    const struct rec_header *header = &recording->header;
    const struct rec_totals *totals = recording_totals(recording);
    struct report *report = accounting->report;
    report->simulated |= (header->flags & REC_SIMULATED) != 0;
    accounting->process_index = report->processes.count;
    accounting->process = ARENA_PUSH(&report->arena, report->processes);
    *accounting->process = (struct process){
        .pid = header->pid,
        .parent_pid = header->parent_pid,
        .rank = header->rank,
        .command = accounting_text(accounting, header->command),
        .host = accounting_text(accounting, header->host),
        .recording = arena_strdup(&report->arena, recording->path),
        .ended = endings[recording->state],
        .stopped_by_parent = was_stopped_by_parent(recording),
        .exit_status = header->exit_status,
        .dump_number = header->dump_number,
        .used_cuda = header->flags & REC_USED_CUDA,
        .began = header->began,
        .duration = recording->now,
        .allocations = totals->allocations,
        .frees = totals->frees,
        .live_bytes = totals->live[CLASS_GPU].bytes,
        .peak_bytes = totals->peak_bytes,
        .peak_time = totals->peak_time,
    };
    describe_devices(accounting);
    describe_copies(accounting);
}

void describe_usage(struct accounting *accounting)
{
    size_t count = accounting->accounts.count;
    struct rec_amount *live = arena_alloc(&accounting->scratch, 3 * count, sizeof *live);
    struct rec_amount *peak = live + count, *total = peak + count;
    for (size_t i = 1; i < count; i++) {
        const struct account *account = &accounting->accounts.items[i];
        live[i] = account->record->live;
        live[i].bytes = less(live[i].bytes, account->handed_out);
        peak[i] = rec_share_of_peak(account->record, recording_totals(accounting->recording));
        total[i] = account->record->allocated;
    }
    take_blocks_from_segments(accounting, peak);
    sum_into_leaders(accounting, live);
    sum_into_leaders(accounting, peak);
    sum_into_leaders(accounting, total);
    for (size_t i = 1; i < count; i++) {
        const struct account *account = &accounting->accounts.items[i];
        if (total[i].count)
            *ARENA_PUSH(&accounting->report->arena, accounting->report->usage) = (struct usage){
                .process = accounting->process_index,
                .trace = *account->trace,
                .resource = account->record->resource,
                .device = account->record->device,
                .pool = account->pool ?: account->segment_name,
                .is_segment = account->is_segment,
                .live_count = live[i].count,
                .live_bytes = live[i].bytes,
                .peak_count = peak[i].count,
                .peak_bytes = peak[i].bytes,
                .total_count = total[i].count,
                .total_bytes = total[i].bytes,
            };
    }
}
