/* Calls on memory that CUDA refused, each with its status and the reason as far as it is known. */
#include "analysis/findings/findings.h"

#include "common/text.h"
#include "common/units.h"

enum {
    STATUS_NOT_INITIALIZED = 3,
    STATUS_NO_CONTEXT = 201,
    STATUS_CONTEXT_DESTROYED = 709,
    STATUS_NOT_PERMITTED = 800,
    STATUS_NOT_SUPPORTED = 801,
};

static const char *usual_reason(int status)
{
    static const char in_capture[] = "a stream was being captured; make the call after the capture";
    static const char no_context[] = "the thread had no living context";
    static const struct {
        int status;
        const char *reason;
    } reasons[] = {
        {1, "an argument is not valid"},
        {STATUS_NOT_INITIALIZED,
         "CUDA was not initialised, or this process was forked from one that had used CUDA"},
        {STATUS_NO_CONTEXT, no_context},
        {208, "the memory is mapped already"},
        {211, "the memory is not mapped"},
        {304, "the operating system refused"},
        {400, "the handle is not valid"},
        {STATUS_CONTEXT_DESTROYED, no_context},
        {712, "the memory, or a part of it, is registered already"},
        {713, "the memory is not registered"},
        {STATUS_NOT_PERMITTED,
         "it is not permitted; a stream callback or host function may not call CUDA, so make "
         "the call from another thread"},
        {STATUS_NOT_SUPPORTED, "this device or platform does not support it"},
        {900, in_capture},
        {901, in_capture},
        {906, in_capture},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (reasons[i].status == status)
            return reasons[i].reason;
    return NULL;
}

const char *refusal_hint(struct accounting *accounting, const char *what, int status,
                         const char *reason)
{
    reason = reason ?: usual_reason(status);
    return accounting_printf(accounting, "CUDA refused %s with status %d%s%s", what, status,
                             reason ? ": " : "", reason ?: "");
}

/* What the ledger knew of the addresses. `hooked` is the function that the tracer saw fail. */
static const char *known_reason(struct accounting *accounting, const struct rec_bad_free *record,
                                const char *hooked)
{
    if (record->history_length > 1 &&
        (starts_with(hooked, "cuMemHostRegister") || same_text(hooked, "cuMemMap")))
        return accounting_printf(accounting, "the addresses overlap a block of %s of %s",
                                 format_size(record->history[0].size).text,
                                 resource_phrases[record->resource]);
    if (record->status != 1)
        return NULL;
    if (same_text(hooked, "cuMemAddressFree"))
        return "the size is not the one that was reserved, or memory is still mapped in the range";
    if (same_text(hooked, "cuMemUnmap"))
        return record->history_length > 1 ? "the range covers only a part of a mapping"
                                          : "nothing is known to be mapped there";
    return NULL;
}

static bool is_memory_call(const char *call)
{
    static const char *const prefixes[] = {"cudaFree", "cudaMalloc", "cudaHost", "cudaIpc"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(call, prefixes[i]))
            return true;
    return false;
}

/* Whether the program never met this refusal, or it was not about memory. */
static bool is_runtimes_business(int status, const char *hooked, const char *call)
{
    bool is_inside_runtime = starts_with(call, "cuda") && !starts_with(hooked, "cuda");
    if (same_text(hooked, "cuCtxGetCurrent"))
        return is_inside_runtime && !is_memory_call(call);
    /* The runtime answers these by making a context current, and then calls the driver again. */
    return is_inside_runtime && (status == STATUS_NOT_INITIALIZED || status == STATUS_NO_CONTEXT ||
                                 status == STATUS_CONTEXT_DESTROYED);
}

/* PyTorch asks for a fabric handle once, to learn whether the machine has them. */
static bool is_pools_probe(int status, const char *hooked, const struct blame *blame)
{
    return blame->advice && blame->advice->trait == TRAIT_POOL &&
           same_text(hooked, "cuMemCreate") &&
           (status == STATUS_NOT_PERMITTED || status == STATUS_NOT_SUPPORTED);
}

static bool is_shown_by_leak(const struct account *account, const struct rec_event *refused)
{
    return account->refused && account->kind == KIND_LEAK &&
           account->record->refused_where.native == refused->where.native &&
           account->record->refused_where.python == refused->where.python;
}

static void add_refused_call(struct accounting *accounting, const struct rec_bad_free *record)
{
    const struct rec_event *refused = &record->history[record->history_length - 1];
    const struct account *account = &accounting->accounts.items[record->account];
    const char *hooked = recording_text(accounting->recording, refused->call);
    struct blame blame = accounting_blame(accounting, refused->where, refused->call);
    if (is_runtimes_business(record->status, hooked, blame.trace->call ?: "") ||
        is_pools_probe(record->status, hooked, &blame) || is_shown_by_leak(account, refused))
        return;
    struct finding model = {
        .kind = KIND_REFUSED_CALL,
        .resource = record->resource,
        .device = record->account ? account->record->device : NO_DEVICE,
        .count = record->amount.count,
        .bytes = record->amount.bytes,
        .trace = *blame.trace,
        /* Libraries try what a platform may lack, and fall back on something else. */
        .third_party = blame.entry || (blame.trace->site && !blame.by_user),
        .hint = refusal_hint(accounting, "it", record->status,
                             known_reason(accounting, record, hooked)),
    };
    bool is_new;
    struct finding *finding = add_finding(accounting, &model, &is_new);
    note_time(finding, refused->time);
    if (!is_new && finding->hint != model.hint)
        add_note(accounting, finding,
                 accounting_printf(accounting, "Another time, %s.", model.hint));
    if (is_new && record->history_length > 1) {
        add_history(accounting, finding, HISTORY_ALLOC, "allocated", &record->history[0]);
        add_history(accounting, finding, HISTORY_FREE, "refused", refused);
    }
    if (same_text(hooked, "cuCtxGetCurrent"))
        add_note(accounting, finding,
                 "The runtime gave up before the driver saw the call, so its block is not known.");
}

void find_refused_calls(struct accounting *accounting)
{
    EACH (record, accounting->recording->bad_frees)
        if (record->amount.count && record->history_length && record->kind == KIND_REFUSED_CALL)
            add_refused_call(accounting, record);
}
