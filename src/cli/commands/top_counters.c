#include "cli/commands/top_counters.h"

#include "analysis/accounting.h"
#include "common/clock.h"

struct counted_account {
    const struct trace *trace; /* null if it is not followed */
    enum resource resource;
    struct rec_amount live; /* as last read */
    struct top_amount *site;
};

struct counted_process {
    size_t index; /* in the report */
    const char *path;
    LIST(struct counted_account) accounts; /* indexed like the recording's */
    bool has_new_stacks;
};

void top_counters_observe(void *argument, const struct accounting *accounting)
{
    struct top_counters *counters = argument;
    struct counted_process *process = ARENA_PUSH(&counters->arena, counters->processes);
    process->index = accounting->process_index;
    process->path = accounting->process->recording;
    process->accounts.count = accounting->accounts.count;
    process->accounts.items =
        arena_alloc(&counters->arena, process->accounts.count, sizeof(struct counted_account));
    /* A segment's figure leaves out the blocks inside it, which its own counter does not tell. */
    EACH_ACCOUNT (account, accounting)
        if (!account->segment_of)
            process->accounts.items[account - accounting->accounts.items] =
                (struct counted_account){account->trace, account->record->resource,
                                         account->record->live, NULL};
}

void top_counters_connect(struct top_counters *counters, struct top_view *view,
                          const struct report *report)
{
    top_view_take(view, report);
    EACH (process, counters->processes)
        EACH (account, process->accounts)
            if (account->trace)
                account->site = top_view_amount(view, account->trace, account->resource,
                                                report->processes.items[process->index].pid);
}

static void update_account(void *argument, size_t index, const struct rec_account *record)
{
    struct counted_process *process = argument;
    if (index >= process->accounts.count) {
        process->has_new_stacks = true;
        return;
    }
    struct counted_account *account = &process->accounts.items[index];
    if (!account->site)
        return;
    account->site->count = less(account->site->count + record->live.count, account->live.count);
    account->site->bytes = less(account->site->bytes + record->live.bytes, account->live.bytes);
    account->live = record->live;
}

bool top_counters_refresh(struct top_counters *counters, struct report *report)
{
    EACH (counted, counters->processes) {
        struct process *process = &report->processes.items[counted->index];
        struct rec_totals totals;
        if (!recording_visit_accounts(counted->path, &totals, update_account, counted))
            return false;
        process->live_bytes = totals.live[CLASS_GPU].bytes;
        process->peak_bytes = totals.peak_bytes;
        process->duration = less(clock_ns(CLOCK_REALTIME), process->began);
        counters->has_new_stacks |= counted->has_new_stacks;
    }
    return true;
}
