/* Frees that went wrong, each with its history and a hint at the cause. */
#include "analysis/findings/findings.h"

#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>
#include <string.h>

/* The parts of a record's history. All but the last may be missing. */
struct history_parts {
    const struct rec_event *earlier_alloc, *earlier_end, *alloc, *end, *free;
};

static struct history_parts split_history(const struct rec_bad_free *record)
{
    const struct rec_event *events = record->history;
    size_t before = record->history_length - 1;
    struct history_parts parts = {.free = &events[before]};
    if (before > 2) {
        parts.earlier_alloc = events++;
        parts.earlier_end = events++;
        before -= 2;
    }
    parts.alloc = before > 0 ? &events[0] : NULL;
    parts.end = before > 1 ? &events[1] : NULL;
    return parts;
}

static const struct trace *trace_of(struct accounting *accounting, const struct rec_event *event)
{
    return accounting_trace(accounting, event->where, event->call);
}

static bool same_line(const struct frame *a, const struct frame *b)
{
    return a && b && (a == b || (a->line && a->line == b->line && a->file == b->file));
}

static bool is_destructor(const struct frame *frame)
{
    const char *name = frame ? frame->function : NULL;
    return name && (strstr(name, "::~") || *name == '~');
}

/* The destructor that a free comes from: the site, or the library's code inside it. */
static const struct frame *destructor_of(const struct trace *trace)
{
    bool past_site = false;
    EACH (frame, trace->stack) {
        if (is_destructor(*frame))
            return *frame;
        if (past_site)
            break;
        past_site = *frame == trace->site;
    }
    return NULL;
}

static bool by_one_destructor(struct accounting *accounting, const struct history_parts *parts)
{
    return parts->end && same_line(destructor_of(trace_of(accounting, parts->end)),
                                   destructor_of(trace_of(accounting, parts->free)));
}

/* Addresses are reused at once, so most have had an earlier owner. Its stale pointer may have been
 * what freed the block first, unless the history has a better explanation. */
static bool earlier_owner_matters(struct accounting *accounting, const struct rec_bad_free *record,
                                  const struct history_parts *parts)
{
    if (!parts->earlier_alloc || !parts->end || parts->end->kind != EVENT_FREE)
        return false;
    if (parts->earlier_end->kind == EVENT_TEARDOWN)
        return true;
    if (record->flags & BAD_FREE_QUARANTINED || by_one_destructor(accounting, parts) ||
        accounting->accounts.items[parts->earlier_alloc->account].is_library)
        return false;
    const struct trace *earlier_end = trace_of(accounting, parts->earlier_end);
    const struct trace *end = trace_of(accounting, parts->end),
                       *last = trace_of(accounting, parts->free);
    bool same_life = earlier_end == end && trace_of(accounting, parts->earlier_alloc) ==
                                               trace_of(accounting, parts->alloc);
    bool same_code = same_line(end->site, last->site) && !same_line(earlier_end->site, end->site);
    return !same_life && !same_code;
}

static const char *double_free_hint(struct accounting *accounting,
                                    const struct rec_bad_free *record,
                                    const struct history_parts *parts)
{
    if (by_one_destructor(accounting, parts))
        return "one destructor freed it twice; was the object copied?";
    if (record->flags & BAD_FREE_QUARANTINED)
        return "the pointer is stale; the quarantine kept this free from ending another block";
    if (parts->end && parts->end->thread != parts->free->thread)
        return "two threads freed it; which of them owns it?";
    if (resource_classes[record->resource] == CLASS_HANDLE)
        return "it was destroyed before; which code owns it?";
    return "set the pointer to null when it is freed, since freeing null does nothing";
}

static const char *invalid_free_hint(struct accounting *accounting,
                                     const struct rec_bad_free *record,
                                     const struct history_parts *parts)
{
    if (resource_classes[record->resource] == CLASS_HANDLE)
        return accounting_printf(accounting,
                                 "no such %s was made in this context, although CUDA reports no "
                                 "error; was the handle never set, or is another device current?",
                                 resource_phrases[record->resource]);
    if (record->flags & BAD_FREE_INTERIOR && parts->alloc)
        return accounting_printf(accounting,
                                 "the pointer is %" PRIu64 " bytes into a block of %s at 0x%" PRIx64
                                 "; free the block's start",
                                 record->address - record->block_address,
                                 format_size(parts->alloc->size).text, record->block_address);
    if (record->flags & BAD_FREE_EXPIRED)
        return accounting_printf(accounting,
                                 "0x%" PRIx64 " is no live block; history expired, so it may also "
                                 "have been freed long ago",
                                 record->address);
    if (accounting->process->joined_late)
        return accounting_printf(accounting,
                                 "0x%" PRIx64 " is no live block; if it was allocated before "
                                 "tracing began, this is its second free",
                                 record->address);
    return accounting_printf(accounting,
                             "%s never handed out 0x%" PRIx64 "; is it host memory, or a pointer "
                             "that was never set?",
                             record->resource == RESOURCE_POOL_BLOCK ? "the pool" : "CUDA",
                             record->address);
}

static const char *right_function(const struct rec_bad_free *record, bool by_driver)
{
    static const char *const functions[RESOURCE_COUNT][2] = {
        [RESOURCE_DEVICE] = {"cudaFree", "cuMemFree"},
        [RESOURCE_MANAGED] = {"cudaFree", "cuMemFree"},
        [RESOURCE_PINNED] = {"cudaFreeHost", "cuMemFreeHost"},
        [RESOURCE_REGISTERED] = {"cudaHostUnregister", "cuMemHostUnregister"},
        [RESOURCE_ARRAY] = {"cudaFreeArray", "cuArrayDestroy"},
        [RESOURCE_MAPPED] = {"cuMemUnmap and cuMemRelease", "cuMemUnmap and cuMemRelease"},
        [RESOURCE_IPC] = {"cudaIpcCloseMemHandle", "cuIpcCloseMemHandle"},
        [RESOURCE_EXTERNAL] = {"cudaFree", "cuMemFree"},
        [RESOURCE_ADDRESS_RANGE] = {"cuMemUnmap and cuMemAddressFree",
                                    "cuMemUnmap and cuMemAddressFree"},
    };
    return functions[record->resource][by_driver];
}

static const char *mismatch_hint(struct accounting *accounting, const struct rec_bad_free *record,
                                 const struct finding *finding)
{
    const char *call = finding->trace.call ?: "";
    const char *right = right_function(record, !starts_with(call, "cuda"));
    if (finding->pool)
        return accounting_printf(accounting, "give it back to the pool %s, which it came from",
                                 finding->pool);
    if (!right)
        return NULL;
    return accounting_printf(accounting, "free %s with %s", resource_phrases[record->resource],
                             right);
}

static const char *teardown_hint(const struct finding *finding)
{
    if (finding->third_party)
        return "a library's own clean-up came too late, which does no harm";
    switch (finding->cause) {
    case CAUSE_RUNTIME_UNLOADED:
        return "a global's destructor or an exit handler ran after the runtime's own; free it "
               "before main returns";
    case CAUSE_POOL_DESTROYED:
        return "the pool must outlive its blocks";
    case CAUSE_DEVICE_RESET:
        return "a reset ends all of the device's blocks; free them first, and mind destructors "
               "that run after it";
    default:
        return "a context's blocks end with it; free them first";
    }
}

static const char *hint_for(struct accounting *accounting, const struct rec_bad_free *record,
                            const struct history_parts *parts, const struct finding *finding)
{
    if (parts->earlier_alloc && parts->earlier_end->kind == EVENT_TEARDOWN)
        return "a pointer from before the teardown may have freed this block, which had its "
               "address; drop such pointers without freeing them";
    if (parts->earlier_alloc)
        return "the address had an earlier owner, whose stale pointer may have freed this block; "
               "--quarantine 64M catches a stale free itself";
    switch (record->kind) {
    case KIND_DOUBLE_FREE:
        return double_free_hint(accounting, record, parts);
    case KIND_INVALID_FREE:
        return invalid_free_hint(accounting, record, parts);
    case KIND_MISMATCHED_FREE:
        return mismatch_hint(accounting, record, finding);
    default:
        return teardown_hint(finding);
    }
}

static void add_end(struct accounting *accounting, struct finding *finding,
                    const struct rec_event *end, const char *label)
{
    if (end->kind == EVENT_TEARDOWN)
        add_history(accounting, finding, HISTORY_TEARDOWN, teardown_label(finding->cause), end);
    else
        add_history(accounting, finding, HISTORY_FREE, label, end);
}

static void add_events(struct accounting *accounting, struct finding *finding,
                       const struct history_parts *parts)
{
    bool reused = parts->earlier_alloc;
    if (reused) {
        add_history(accounting, finding, HISTORY_ALLOC, "earlier owner", parts->earlier_alloc);
        add_end(accounting, finding, parts->earlier_end, "it was freed");
    }
    if (parts->alloc)
        add_history(accounting, finding, HISTORY_ALLOC, reused ? "address reused" : "allocated",
                    parts->alloc);
    if (parts->end)
        add_end(accounting, finding, parts->end, "first freed");
    add_history(accounting, finding, HISTORY_FREE,
                parts->end && parts->end->kind == EVENT_FREE ? "freed again" : "freed",
                parts->free);
}

static void add_bad_free(struct accounting *accounting, const struct rec_bad_free *record)
{
    struct history_parts parts = split_history(record);
    if (!earlier_owner_matters(accounting, record, &parts))
        parts.earlier_alloc = parts.earlier_end = NULL;
    struct blame blame = accounting_blame(accounting, parts.free->where, parts.free->call);
    const struct account *account = &accounting->accounts.items[record->account];
    struct finding model = {
        .kind = record->kind,
        .resource = record->resource,
        .device = record->account ? account->record->device : NO_DEVICE,
        .pool = accounting_text(accounting, accounting->recording->pools.items[record->pool].name),
        .count = record->amount.count,
        .bytes = record->amount.bytes,
        .trace = *blame.trace,
        .cause = record->cause,
        .third_party = record->kind == KIND_FREE_AFTER_TEARDOWN && blame.trace->site &&
                       !blame.by_user && !account->is_users,
    };
    /* A global thrust::device_vector is destroyed by no line of the user's, and an exit handler
     * that ends in the free leaves no frame. */
    bool blames_owner = (blame.by_user || account->is_users) && blame.blames_caller &&
                        account->trace && account->trace->site && account->trace->site->mine;
    if (blames_owner)
        model.trace.site = account->trace->site;
    bool is_new;
    struct finding *finding = add_finding(accounting, &model, &is_new);
    note_time(finding, parts.free->time);
    if (!is_new)
        return;
    add_events(accounting, finding, &parts);
    finding->hint = hint_for(accounting, record, &parts, finding);
    if (blames_owner)
        add_note(
            accounting, finding,
            "No line of yours is on the free's stack, so the line shown is the allocation's. A "
            "library's destructor made the call, or the optimiser removed your function's frame.");
}

void find_bad_frees(struct accounting *accounting)
{
    EACH (record, accounting->recording->bad_frees)
        if (record->amount.count && record->history_length && record->kind != KIND_REFUSED_CALL)
            add_bad_free(accounting, record);
}
