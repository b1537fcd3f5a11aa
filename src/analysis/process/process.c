#include "analysis/process/process.h"

#include "analysis/process/pools.h"

#include <stdlib.h>

static int by_device(const void *left, const void *right)
{
    const struct device_use *a = left, *b = right;
    return COMPARE(a->device, b->device);
}

static void describe_devices(struct books *books)
{
    struct process *process = books->process;
    for (size_t i = 1; i < books->recording->devices.count; i++) {
        const struct rec_device *device = &books->recording->devices.items[i];
        *ARENA_PUSH(&books->report->arena, process->devices) = (struct device_use){
            .device = device->device,
            .name = books_text(books, device->name),
            .live_bytes = device->live_bytes,
            .peak_bytes = device->peak_bytes,
            .total_bytes = device->total_bytes,
            .capacity = device->capacity,
        };
    }
    if (process->devices.count)
        qsort(process->devices.items, process->devices.count, sizeof(struct device_use), by_device);
}

static int most_bytes_first(const void *left, const void *right)
{
    const struct copy_use *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

static void describe_copies(struct books *books)
{
    struct process *process = books->process;
    struct map indices = {0};
    EACH (copy, books->recording->copies) {
        if (!copy->amount.count)
            continue;
        const struct trace *trace = books_trace(books, copy->where, copy->call);
        const uint64_t key[] = {(uintptr_t)trace, (uint64_t)copy->from_device,
                                (uint64_t)copy->to_device};
        bool is_new;
        size_t *index = MAP_AT(&indices, key, size_t, &is_new);
        if (is_new) {
            *index = process->copies.count;
            *ARENA_PUSH(&books->report->arena, process->copies) = (struct copy_use){
                *trace, copy->direction, copy->from_device, copy->to_device, 0, 0};
        }
        process->copies.items[*index].calls += copy->amount.count;
        process->copies.items[*index].bytes += copy->amount.bytes;
    }
    map_free(&indices);
    if (process->copies.count)
        qsort(process->copies.items, process->copies.count, sizeof(struct copy_use),
              most_bytes_first);
}

void describe_process(struct books *books)
{
    static const enum ending endings[] = {
        [STATE_EXITED] = ENDED_EXIT,     [STATE_EXECED] = ENDED_EXEC,
        [STATE_RUNNING] = ENDED_RUNNING, [STATE_KILLED] = ENDED_KILLED,
        [STATE_UNKNOWN] = ENDED_UNKNOWN,
    };
    const struct recording *recording = books->recording;
    const struct rec_header *header = &recording->header;
    const struct rec_totals *totals = recording_totals(recording);
    struct report *report = books->report;
    report->simulated |= (header->flags & REC_SIMULATED) != 0;
    books->process_index = report->processes.count;
    books->process = ARENA_PUSH(&report->arena, report->processes);
    *books->process = (struct process){
        .pid = header->pid,
        .parent_pid = header->parent_pid,
        .rank = header->rank,
        .command = books_text(books, header->command),
        .host = books_text(books, header->host),
        .recording = arena_strdup(&report->arena, recording->path),
        .ended = endings[recording->state],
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
    describe_devices(books);
    describe_copies(books);
}

void describe_usage(struct books *books)
{
    size_t count = books->accounts.count;
    struct rec_amount *live = arena_alloc(&books->scratch, 3 * count, sizeof *live);
    struct rec_amount *peak = live + count, *total = peak + count;
    for (size_t i = 1; i < count; i++) {
        const struct account *account = &books->accounts.items[i];
        live[i] = account->record->live;
        live[i].bytes = less(live[i].bytes, account->handed_out);
        peak[i] = rec_share_of_peak(account->record, recording_totals(books->recording));
        total[i] = account->record->allocated;
    }
    take_blocks_from_segments(books, peak);
    sum_into_leaders(books, live);
    sum_into_leaders(books, peak);
    sum_into_leaders(books, total);
    for (size_t i = 1; i < count; i++) {
        const struct account *account = &books->accounts.items[i];
        if (total[i].count)
            *ARENA_PUSH(&books->report->arena, books->report->usage) = (struct usage){
                .process = books->process_index,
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
