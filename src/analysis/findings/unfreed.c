/* What was never freed, or grows: leak, growth, retained and live. */
#include "analysis/findings/findings.h"

#include "analysis/growth/causes.h"
#include "common/text.h"

#include <string.h>

static void list_block(struct accounting *accounting, struct iterations *iterations,
                       struct account *account, const struct rec_block *block)
{
    *ARENA_PUSH(&accounting->scratch, account->leader->blocks) = (struct listed_block){
        .address = block->address,
        .size = block->size,
        .age = less(accounting->recording->now, block->time),
        .context = block->context,
        .serial = block->serial,
        .pid = accounting->process->pid,
        .device = account->record->device,
        .thread = block->thread,
        .iteration = iterations_label(iterations, block),
    };
}

/* The runtime lets go of its context at exit, which is not the program's doing. */
static bool was_torn_down(struct accounting *accounting, const struct rec_account *record)
{
    return record->lost.count &&
           (record->lost_cause != CAUSE_CONTEXT_DESTROYED ||
            accounting_blame(accounting, record->lost_where, record->lost_call).by_user);
}

static void count_blocks(struct accounting *accounting, struct iterations *iterations)
{
    EACH (block, accounting->recording->blocks) {
        if (!block->account || block->flags & BLOCK_EXCUSED ||
            !iterations_selects(iterations, block))
            continue;
        struct account *account = &accounting->accounts.items[block->account];
        add_amount(&account->unfreed, (struct rec_amount){1, block->size});
        account->refused += (block->flags & BLOCK_REFUSED) != 0;
        if (accounting->options->blocks)
            list_block(accounting, iterations, account, block);
    }
    if (iterations_selecting(iterations))
        return;
    EACH_ACCOUNT (account, accounting) {
        account->unfreed.bytes = less(account->unfreed.bytes, account->handed_out);
        /* What may stay by design is simply gone after a teardown. */
        if (!account->reason || !was_torn_down(accounting, account->record))
            add_amount(&account->unfreed, account->record->lost);
    }
}

/* What grew and was freed in the end has a finding too, for which its leader stands. */
static bool has_finding(const struct account *account, const struct iterations *iterations)
{
    return account->unfreed.count ||
           (account->growth && !account->any_unfreed && !iterations_selecting(iterations));
}

static int weight_in_create(const struct account *account)
{
    enum resource resource = account->record->resource;
    return resource == RESOURCE_DEVICE ? 0 : 1 + (int)resource;
}

/* A create function's blocks and handles are one cause. This maps its trace to the account that
 * stands for them all, which is one of device memory if there is any. */
static void choose_representatives(struct accounting *accounting,
                                   const struct iterations *iterations, struct map *representatives)
{
    EACH_ACCOUNT (account, accounting) {
        if (!account->is_created || account->kept || !has_finding(account, iterations))
            continue;
        bool is_new;
        struct account **chosen =
            MAP_AT(representatives, account->trace, struct account *, &is_new);
        if (is_new || weight_in_create(account) < weight_in_create(*chosen))
            *chosen = account;
    }
}

static bool is_represented(struct map *representatives, const struct account *account)
{
    bool is_new;
    const struct account *chosen =
        *MAP_AT(representatives, account->trace, struct account *, &is_new);
    return chosen && !account->kept && chosen->record->resource != account->record->resource;
}

/* The library frees its cache at exit, but not after a reset, and not if no exit handler runs. A
 * block or two that a create function left in that way cannot be told from the cache. */
static void excuse_caches(struct accounting *accounting)
{
    enum {
        CACHE_BLOCKS = 2
    };
    bool ran_handlers = accounting->recording->header.ending == END_EXIT;
    EACH_ACCOUNT (account, accounting) {
        if (!account->fills_cache || account->kind != KIND_LEAK || account->leader->growth ||
            (account->record->live.count && ran_handlers) || account->unfreed.count > CACHE_BLOCKS)
            continue;
        account->kind = KIND_RETAINED;
        account->is_created = false;
        account->reason =
            accounting_printf(accounting, "%s keeps a cache, and had no chance to free it",
                              account->trace->stack.items[0]->module);
    }
}

static const char *destroy_function(struct accounting *accounting, const char *create)
{
    static const char *const pairs[][2] = {
        {"cufftXtMalloc", "cufftXtFree"},
        {"cufft", "cufftDestroy"},
        {"curand", "curandDestroyGenerator"},
        {"ncclComm", "ncclCommDestroy"},
        {"ncclMemAlloc", "ncclMemFree"},
        {"nppi", "nppiFree"},
        {"npps", "nppsFree"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (starts_with(create, pairs[i][0]))
            return pairs[i][1];
    const char *verb = strstr(create, "Create");
    return verb ? accounting_printf(accounting, "%.*sDestroy%s", (int)(verb - create), create,
                                    verb + strlen("Create"))
                : "its destroy function";
}

static void tell_refusal(struct accounting *accounting, struct finding *finding,
                         const struct rec_account *record)
{
    /* Recordings of the first release may hold a guess at the block that a callback freed. */
    if (same_text(recording_text(accounting->recording, record->refused_call), "cuCtxGetCurrent"))
        return;
    add_history(accounting, finding, HISTORY_FREE, "free refused",
                &(struct rec_event){.call = record->refused_call, .where = record->refused_where});
    finding->hint = refusal_hint(accounting, "its free", record->refused_status, NULL);
}

static void tell_history(struct accounting *accounting, struct finding *finding,
                         const struct account *account)
{
    const struct rec_account *record = account->record;
    if (!finding->history.count)
        *ARENA_PUSH(&accounting->report->arena, finding->history) = (struct history_entry){
            HISTORY_ALLOC, "allocated", *account->trace, record->first_time, 0};
    if (finding->history.count > 1)
        return;
    if (account->refused)
        tell_refusal(accounting, finding, record);
    if (was_torn_down(accounting, record)) {
        finding->cause = record->lost_cause;
        add_history(accounting, finding, HISTORY_TEARDOWN, teardown_label(finding->cause),
                    &(struct rec_event){.call = record->lost_call,
                                        .where = record->lost_where,
                                        .time = record->lost_time});
    }
}

static const char *late_net_problem(const struct recording *recording)
{
    if (recording->header.flags & REC_EXIT_UNWATCHED)
        return "exit began inside a CUDA call, or inside libc on another thread than main's";
    EACH (note, recording->notes)
        if (note->kind == NOTE_NO_LATE_NET && note->count)
            return recording_text(recording, note->text);
    return NULL;
}

static void explain_leak(struct accounting *accounting, struct finding *finding,
                         const struct account *account)
{
    const struct recording *recording = accounting->recording;
    const struct rec_account *record = account->record;
    const char *call = account->trace->call;
    if (!finding->hint && account->is_created && call)
        finding->hint = accounting_printf(accounting, "each %s needs a %s", call,
                                          destroy_function(accounting, call));
    if (!finding->hint && record->flags & ACCOUNT_GRAPH)
        finding->hint = "a graph's launch allocates it, and destroying the graph does not free it";
    if (!record->live.count && was_torn_down(accounting, record))
        return;
    const char *problem = late_net_problem(recording);
    if (recording->header.ending == END_QUICK_EXIT && !(recording->header.flags & REC_GO))
        add_note(accounting, finding, "The process ended with _exit, so no destructor ran.");
    else if (recording->state == STATE_EXECED)
        add_note(accounting, finding, "The process called exec while this was live.");
    else if (problem && !record->pool)
        add_note(accounting, finding,
                 accounting_printf(accounting,
                                   "A free after the CUDA runtime had unloaded, as in a global's "
                                   "destructor, would not have been seen: %s.",
                                   problem));
    if (recording->faults.count > 1)
        add_note(accounting, finding,
                 "A kernel had faulted; the program may have given up before this free.");
}

static void explain(struct accounting *accounting, struct finding *finding,
                    const struct account *account)
{
    tell_history(accounting, finding, account);
    if (finding->kind == KIND_LEAK)
        explain_leak(accounting, finding, account);
    if (account->has_open_scope) {
        add_note(accounting, finding, "It was allocated in a keep scope that never ended.");
        add_notice(accounting->report, NOTICE_INFO,
                   "a keep scope was still open when the process ended, so it keeps nothing; "
                   "each cumemtrace_keep_begin needs a cumemtrace_keep_end on the same thread");
    }
    if (account->handed_out)
        add_note(accounting, finding, "The pool blocks inside it are counted on their own.");
    const struct known_section *known = account->advice;
    if (known && (account->is_opaque || known->trait == TRAIT_ADVICE) && !account->record->pool)
        add_note(accounting, finding, resolver_text(accounting->resolver, known->advice));
    if (account->is_doubtful && finding->kind == KIND_RETAINED &&
        resource_classes[finding->resource] != CLASS_HANDLE)
        add_notice(accounting->report, NOTICE_INCOMPLETE,
                   "%s was not found or has changed, so what it keeps for itself cannot be told "
                   "from a leaked handle; give the library that ran with --sysroot",
                   account->trace->stack.items[0]->module);
}

static void note_device(struct accounting *accounting, struct finding *finding,
                        const struct account *account)
{
    if (finding->device == NO_DEVICE && account->record->device != NO_DEVICE)
        add_note(accounting, finding,
                 "It is spread over several GPUs; --blocks gives each block's.");
}

static void add_account(struct accounting *accounting, struct account *account)
{
    struct account *leader = account->leader;
    bool leaks = account->kind == KIND_LEAK && account->unfreed.count;
    bool grows = leader->growth && !leaks && !account->kept;
    struct finding model = {
        .kind = grows ? KIND_GROWTH : account->kind,
        .resource = account->record->resource,
        .device = account->record->device,
        .pool = account->pool ?: account->segment_name,
        .count = account->unfreed.count,
        .bytes = account->unfreed.bytes,
        .trace = *account->trace,
        .reason = grows ? NULL : account->reason,
        .is_segment = account->is_segment,
        .kept = account->kept,
        .is_earlier = account->record->flags & ACCOUNT_EARLIER,
    };
    bool is_new;
    struct finding *finding = add_finding(accounting, &model, &is_new);
    if (leader->growth && !leader->growth_joined)
        finding->growth = growth_join(&accounting->report->arena, finding->growth, leader->growth);
    leader->growth_joined = true;
    EACH (block, leader->blocks)
        *ARENA_PUSH(&accounting->report->arena, finding->blocks) = *block;
    leader->blocks.count = 0;
    explain(accounting, finding, account);
    note_device(accounting, finding, account);
}

void find_unfreed(struct accounting *accounting, struct iterations *iterations)
{
    struct map representatives = {0};
    count_blocks(accounting, iterations);
    EACH_ACCOUNT (account, accounting)
        account->leader->any_unfreed |= account->unfreed.count || account->record->live.count;
    excuse_caches(accounting);
    choose_representatives(accounting, iterations, &representatives);
    EACH_ACCOUNT (account, accounting)
        if (has_finding(account, iterations) && !is_represented(&representatives, account))
            add_account(accounting, account);
    map_free(&representatives);
}
