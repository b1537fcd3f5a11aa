#include "analysis/findings/findings.h"

static size_t *index_of(struct accounting *accounting, const struct finding *model, bool *is_new)
{
    const struct trace *trace = &model->trace;
    const uint64_t key[] = {
        model->kind,
        model->resource,
        (uintptr_t)trace->stack.items, /* equal traces share it */
        (uintptr_t)trace->site,
        (uintptr_t)trace->call,
        (uintptr_t)model->pool,
        (uintptr_t)model->return_trip,
        model->kind == KIND_FREE_AFTER_TEARDOWN ? model->cause : CAUSE_NONE,
        model->is_segment,
        model->kept,
    };
    return MAP_AT(&accounting->findings->indices, key, size_t, is_new);
}

struct finding *add_finding(struct accounting *accounting, const struct finding *model,
                            bool *is_new)
{
    struct report *report = accounting->report;
    size_t *index = index_of(accounting, model, is_new);
    if (*is_new) {
        *index = report->findings.count;
        *ARENA_PUSH(&report->arena, report->findings) = *model;
    }
    struct finding *finding = &report->findings.items[*index];
    if (!*is_new) {
        finding->count += model->count;
        finding->bytes += model->bytes;
    }
    if (finding->device != model->device)
        finding->device = NO_DEVICE;
    if (*is_new ||
        finding->shares.items[finding->shares.count - 1].process != accounting->process_index)
        ARENA_PUSH(&report->arena, finding->shares)->process = accounting->process_index;
    struct share *share = &finding->shares.items[finding->shares.count - 1];
    share->count += model->count;
    share->bytes += model->bytes;
    return finding;
}

void note_time(struct finding *finding, uint64_t time)
{
    struct share *share = &finding->shares.items[finding->shares.count - 1];
    share->time = MAX(share->time, time);
}

void add_note(struct accounting *accounting, struct finding *finding, const char *note)
{
    enum {
        MOST_NOTES = 8 /* a thousand ranks may each have figures of their own */
    };
    EACH (known, finding->notes)
        if (*known == note)
            return;
    if (finding->notes.count < MOST_NOTES)
        *ARENA_PUSH(&accounting->report->arena, finding->notes) = note;
}

void add_history(struct accounting *accounting, struct finding *finding, enum history_event event,
                 const char *label, const struct rec_event *record)
{
    const struct trace *trace = accounting_trace(accounting, record->where, record->call);
    *ARENA_PUSH(&accounting->report->arena, finding->history) =
        (struct history_entry){event, label, *trace, record->time, record->thread};
}

const char *teardown_label(enum cause cause)
{
    static const char *const labels[CAUSE_COUNT] = {
        [CAUSE_DEVICE_RESET] = "device reset",
        [CAUSE_CONTEXT_DESTROYED] = "context destroyed",
        [CAUSE_POOL_DESTROYED] = "pool destroyed",
        [CAUSE_RUNTIME_UNLOADED] = "runtime unloaded",
    };
    return labels[cause] ?: "torn down";
}
