/* What was never freed, or grows: leak, growth, retained and live. */
#include "analysis/findings/findings.h"

#include "common/text.h"

#include <string.h>

static void list_block(struct books *books, struct trends *trends, struct account *account,
                       const struct rec_block *block)
{
    *ARENA_PUSH(&books->scratch, account->leader->blocks) = (struct listed_block){
        .address = block->address,
        .size = block->size,
        .age = less(books->recording->now, block->time),
        .context = block->context,
        .serial = block->serial,
        .pid = books->process->pid,
        .device = account->record->device,
        .thread = block->thread,
        .iteration = trends_iteration(trends, block),
    };
}

/* The runtime lets go of its context at exit, which is no event in the program's story. */
static bool was_torn_down(struct books *books, const struct rec_account *record)
{
    return record->lost.count &&
           (record->lost_cause != CAUSE_CONTEXT_DESTROYED ||
            books_blame(books, record->lost_where, record->lost_call).by_user);
}

static void count_blocks(struct books *books, struct trends *trends)
{
    EACH (block, books->recording->blocks) {
        if (!block->account || block->flags & BLOCK_EXCUSED || !trends_selects(trends, block))
            continue;
        struct account *account = &books->accounts.items[block->account];
        add_amount(&account->unfreed, (struct rec_amount){1, block->size});
        account->refused += (block->flags & BLOCK_REFUSED) != 0;
        if (books->options->blocks)
            list_block(books, trends, account, block);
    }
    if (trends_selecting(trends))
        return;
    EACH_ACCOUNT (account, books) {
        account->unfreed.bytes = less(account->unfreed.bytes, account->handed_out);
        /* What may stay by design is simply gone after a teardown. */
        if (!account->reason || !was_torn_down(books, account->record))
            add_amount(&account->unfreed, account->record->lost);
    }
}

/* What grew and was freed in the end has a finding too, for which its leader stands. */
static bool has_finding(const struct account *account, const struct trends *trends)
{
    return account->unfreed.count ||
           (account->growth && !account->any_unfreed && !trends_selecting(trends));
}

static int weight_in_create(const struct account *account)
{
    enum resource resource = account->record->resource;
    return resource == RESOURCE_DEVICE ? 0 : 1 + (int)resource;
}

/* A create function's blocks and handles are one cause. This maps its trace to the account that
 * stands for them all, which is one of device memory if there is any. */
static void choose_spokesmen(struct books *books, const struct trends *trends,
                             struct map *spokesmen)
{
    EACH_ACCOUNT (account, books) {
        if (!account->is_created || account->kept || !has_finding(account, trends))
            continue;
        bool is_new;
        struct account **chosen = MAP_AT(spokesmen, account->trace, struct account *, &is_new);
        if (is_new || weight_in_create(account) < weight_in_create(*chosen))
            *chosen = account;
    }
}

static bool is_spoken_for(struct map *spokesmen, const struct account *account)
{
    bool is_new;
    const struct account *chosen = *MAP_AT(spokesmen, account->trace, struct account *, &is_new);
    return chosen && !account->kept && chosen->record->resource != account->record->resource;
}

/* The library frees its cache at exit, but not after a reset, and not if no exit handler runs. A
 * block or two that a create function left in that way cannot be told from the cache. */
static void excuse_caches(struct books *books)
{
    enum {
        CACHE_BLOCKS = 2
    };
    bool ran_handlers = books->recording->header.ending == END_EXIT;
    EACH_ACCOUNT (account, books) {
        if (!account->fills_cache || account->kind != KIND_LEAK || account->leader->growth ||
            (account->record->live.count && ran_handlers) || account->unfreed.count > CACHE_BLOCKS)
            continue;
        account->kind = KIND_RETAINED;
        account->is_created = false;
        account->reason = books_printf(books, "%s keeps a cache, and had no chance to free it",
                                       account->trace->stack.items[0]->module);
    }
}

static const char *destroy_function(struct books *books, const char *create)
{
    static const char *const pairs[][2] = {
        {"cufftXtMalloc", "cufftXtFree"},
        {"cufft", "cufftDestroy"},
        {"ncclComm", "ncclCommDestroy"},
        {"ncclMemAlloc", "ncclMemFree"},
        {"nppi", "nppiFree"},
        {"npps", "nppsFree"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (starts_with(create, pairs[i][0]))
            return pairs[i][1];
    const char *verb = strstr(create, "Create");
    return verb ? books_printf(books, "%.*sDestroy%s", (int)(verb - create), create,
                               verb + strlen("Create"))
                : "its destroy function";
}

static const char *refusal_hint(struct books *books, int status)
{
    switch (status) {
    case 800:
        return "CUDA refused its free (not permitted, status 800): a stream callback or host "
               "function may not call CUDA, so free it from another thread";
    case 900:
    case 901:
    case 906:
        return books_printf(books,
                            "CUDA refused its free (status %d), as a stream was being "
                            "captured: free it after the capture",
                            status);
    case 201:
    case 709:
        return books_printf(books,
                            "CUDA refused its free (status %d), as the thread had no "
                            "living context",
                            status);
    default:
        return books_printf(books, "CUDA refused its free with status %d", status);
    }
}

static void tell_refusal(struct books *books, struct finding *finding,
                         const struct rec_account *record)
{
    /* Where only the runtime's question about its context was seen, any call may have asked it. */
    if (same_text(recording_text(books->recording, record->refused_call), "cuCtxGetCurrent")) {
        const char *call = books_trace(books, record->refused_where, record->refused_call)->call;
        if (!call || !starts_with(call, "cudaFree"))
            return;
        add_note(
            books, finding,
            "A static runtime does not say which block that free was for; this is the likely one.");
    }
    add_history(books, finding, HISTORY_FREE, "free refused",
                &(struct rec_event){.call = record->refused_call, .where = record->refused_where});
    finding->hint = refusal_hint(books, record->refused_status);
}

static void tell_history(struct books *books, struct finding *finding,
                         const struct account *account)
{
    const struct rec_account *record = account->record;
    if (!finding->history.count)
        *ARENA_PUSH(&books->report->arena, finding->history) = (struct history_entry){
            HISTORY_ALLOC, "allocated", *account->trace, record->first_time, 0};
    if (finding->history.count > 1)
        return;
    if (account->refused)
        tell_refusal(books, finding, record);
    if (was_torn_down(books, record)) {
        finding->cause = record->lost_cause;
        add_history(books, finding, HISTORY_TEARDOWN, teardown_label(finding->cause),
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

static void explain_leak(struct books *books, struct finding *finding,
                         const struct account *account)
{
    const struct recording *recording = books->recording;
    const struct rec_account *record = account->record;
    const char *call = account->trace->call;
    if (!finding->hint && account->is_created && call)
        finding->hint =
            books_printf(books, "each %s needs a %s", call, destroy_function(books, call));
    if (!finding->hint && record->flags & ACCOUNT_GRAPH)
        finding->hint = "a graph's launch allocates it, and destroying the graph does not free it";
    if (!record->live.count && was_torn_down(books, record))
        return;
    const char *problem = late_net_problem(recording);
    if (recording->header.ending == END_QUICK_EXIT)
        add_note(books, finding, "The process ended with _exit, so no destructor ran.");
    else if (recording->state == STATE_EXECED)
        add_note(books, finding, "The process called exec while this was live.");
    else if (problem && !record->pool)
        add_note(books, finding,
                 books_printf(books,
                              "A free after the CUDA runtime had unloaded, as in a global's "
                              "destructor, would not have been seen: %s.",
                              problem));
    if (recording->faults.count > 1)
        add_note(books, finding,
                 "A kernel had faulted; the program may have given up before this free.");
}

static void explain(struct books *books, struct finding *finding, const struct account *account)
{
    tell_history(books, finding, account);
    if (finding->kind == KIND_LEAK)
        explain_leak(books, finding, account);
    if (account->handed_out)
        add_note(books, finding, "The pool blocks inside it are counted on their own.");
    const struct rule_section *rule = account->advice;
    if (rule && (account->is_opaque || rule->trait == TRAIT_ADVICE))
        add_note(books, finding, resolver_text(books->resolver, rule->advice));
    if (account->is_doubtful && finding->kind == KIND_RETAINED &&
        resource_classes[finding->resource] != CLASS_HANDLE)
        add_notice(books->report, NOTICE_INCOMPLETE,
                   "%s was not found or has changed, so what it keeps for itself cannot be told "
                   "from a leaked handle; give the library that ran with --sysroot",
                   account->trace->stack.items[0]->module);
}

static void note_device(struct books *books, struct finding *finding, const struct account *account)
{
    if (finding->device == NO_DEVICE && account->record->device != NO_DEVICE)
        add_note(books, finding, "It is spread over several GPUs; --blocks gives each block's.");
}

static void add_account(struct books *books, struct trends *trends, struct account *account)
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
    };
    bool is_new;
    struct finding *finding = add_finding(books, &model, &is_new);
    if (leader->growth && !leader->growth_joined)
        finding->growth = trends_join(trends, finding->growth, leader->growth);
    leader->growth_joined = true;
    EACH (block, leader->blocks)
        *ARENA_PUSH(&books->report->arena, finding->blocks) = *block;
    leader->blocks.count = 0;
    explain(books, finding, account);
    note_device(books, finding, account);
}

void find_unfreed(struct books *books, struct trends *trends)
{
    struct map spokesmen = {0};
    count_blocks(books, trends);
    EACH_ACCOUNT (account, books)
        account->leader->any_unfreed |= account->unfreed.count || account->record->live.count;
    excuse_caches(books);
    choose_spokesmen(books, trends, &spokesmen);
    EACH_ACCOUNT (account, books)
        if (has_finding(account, trends) && !is_spoken_for(&spokesmen, account))
            add_account(books, trends, account);
    map_free(&spokesmen);
}
