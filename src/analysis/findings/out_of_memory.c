/* Allocations that failed for lack of memory. All of a process's failures on one device are one
 * finding, which explains the latest. */
#include "analysis/findings/findings.h"

#include "analysis/memory/breakdown.h"
#include "analysis/memory/oom_cause.h"
#include "analysis/memory/oom_hints.h"
#include "analysis/process/pools.h"
#include "analysis/process/process.h"
#include "analysis/sorted.h"
#include "common/text.h"

enum {
    MOST_OTHER_PLACES = 3,
    MOST_PROCESSES_EXPLAINED = 64,
};

struct failure {
    const struct rec_failure *record;
    struct blame blame;
    struct parting place;
    int device;      /* NO_DEVICE for the host */
    bool is_attempt; /* A pool asked the driver for a segment, and may have found another way. */
    bool is_done;
};

typedef LIST(struct failure) failures;

static int largest_first(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

static bool competes(const struct rec_account *account, const struct rec_failure *failure)
{
    enum resource_class class = resource_classes[account->resource];
    if (is_on_host(failure->resource))
        return is_on_host(account->resource);
    return (class == CLASS_GPU || class == CLASS_POOLED) &&
           (account->device == failure->device || failure->device == NO_DEVICE);
}

/* The amounts are indexed like the accounts, and are used up. */
static void list_holders(struct accounting *accounting, const struct rec_failure *failure,
                         struct rec_amount *held, struct oom *oom)
{
    take_blocks_from_segments(accounting, held);
    sum_into_leaders(accounting, held);
    EACH_ACCOUNT (account, accounting) {
        struct rec_amount amount = held[account - accounting->accounts.items];
        if (amount.bytes && competes(account->record, failure))
            *ARENA_PUSH(&accounting->report->arena, oom->holders) =
                (struct holder){*account->trace,
                                account->record->resource,
                                account->record->device,
                                account->pool ?: account->segment_name,
                                amount.count,
                                amount.bytes};
    }
    SORT(oom->holders, largest_first);
}

/* A recording with no moments has sums in their place. */
static void describe_by_sums(struct accounting *accounting, const struct rec_failure *failure,
                             struct oom *oom)
{
    const struct recording *recording = accounting->recording;
    struct rec_amount *held =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *held);
    for (size_t i = 1; i < recording->holders.count; i++)
        held[i] = failure->is_latest ? recording->holders.items[i].at_latest
                                     : recording->holders.items[i].at_first;
    if (failure->is_first || failure->is_latest)
        list_holders(accounting, failure, held, oom);
    oom->pool_reserved = failure->pool_state.reserved;
    oom->pool_in_use = failure->pool_state.in_use;
    oom->largest_gap = failure->pool_state.largest_gap;
}

/* The request's own pool, else the one with most in use. */
static void describe_pool(const char *name, struct oom *oom)
{
    const struct pool_layout *chosen = NULL;
    EACH (pool, oom->memory->pools)
        if (!chosen || pool->name == name ||
            (chosen->name != name && pool->in_use > chosen->in_use))
            chosen = pool;
    if (!chosen)
        return;
    oom->pool_reserved = chosen->reserved;
    oom->pool_in_use = chosen->in_use;
    oom->largest_gap = chosen->largest_gap;
}

static void describe_surroundings(struct accounting *accounting, const struct rec_moment *moment,
                                  struct oom *oom)
{
    const struct rec_balance *sample = &accounting->recording->balances.items[moment->balance];
    if (sample->charged)
        oom->balance = balance_from(accounting, sample);
    oom->others_bytes = moment->others_bytes;
    for (size_t i = 0; i < MIN(moment->others_count, REC_OTHERS_NAMED); i++)
        *ARENA_PUSH(&accounting->report->arena, oom->others) = (struct other_process){
            (int)moment->others[i].pid, accounting_text(accounting, moment->others[i].name),
            moment->others[i].bytes};
}

static const struct rec_moment *moment_of(const struct recording *recording,
                                          const struct rec_failure *failure)
{
    EACH (moment, recording->moments)
        if (moment->failure && &recording->failures.items[moment->failure] == failure)
            return moment;
    return NULL;
}

/* No frame shows CuPy's pool, but the line that failed then got a segment of it. */
static const char *pool_that_retried(struct accounting *accounting,
                                     const struct rec_failure *failure)
{
    EACH_ACCOUNT (account, accounting) {
        const struct rec_account *record = account->record;
        if (record->segment_of && record->where.python &&
            record->where.python == failure->event.where.python &&
            record->last_serial > failure->serial &&
            record->history.largest_size >= failure->event.size)
            return account->segment_name;
    }
    return NULL;
}

static const char *pool_behind(struct accounting *accounting, const struct failure *failure)
{
    const struct known_section *known = failure->blame.advice;
    if (failure->record->pool)
        return accounting_text(accounting,
                               accounting->recording->pools.items[failure->record->pool].name);
    return known && known->trait == TRAIT_POOL ? resolver_text(accounting->resolver, known->name)
                                               : pool_that_retried(accounting, failure->record);
}

/* PyTorch tells its cap with each failure. CuPy's is known from the latest walk. */
static uint64_t cap_on(const struct failed_request *request)
{
    uint64_t cap = request->moment->record->cap;
    EACH (device, request->moment->accounting->recording->devices)
        if (device->device == request->record->device && request->record->pool &&
            same_text(request->pool, "CuPy"))
            cap = device->limit;
    return cap < request->record->total_bytes ? cap : 0;
}

static void explain(struct accounting *accounting, const struct failure *failure, bool with_map,
                    struct finding *finding)
{
    const struct rec_failure *record = failure->record;
    struct oom *oom = ARENA_NEW(&accounting->report->arena, struct oom);
    /* What a GPU holds has no bearing on a request for the host's memory. */
    bool is_of_gpu = !is_on_host(record->resource);
    *oom = (struct oom){
        .requested = record->event.size,
        .free_bytes = is_of_gpu ? record->free_bytes : 0,
        .total_bytes = is_of_gpu ? record->total_bytes : 0,
        .recovered = recording_totals(accounting->recording)->allocations > record->serial,
        .injected = record->injected,
    };
    finding->oom = oom;
    const struct rec_moment *saved = moment_of(accounting->recording, record);
    if (saved) {
        struct moment moment = moment_rebuild(accounting, saved);
        struct failed_request request = {&moment, record, pool_behind(accounting, failure)};
        oom->memory = break_down(&moment, with_map);
        describe_pool(request.pool, oom);
        if (is_of_gpu)
            describe_surroundings(accounting, saved, oom);
        oom->cap = cap_on(&request);
        if (!record->injected)
            finding->hint = find_cause(&request, oom);
        list_holders(accounting, record, moment.amounts, oom);
    } else {
        describe_by_sums(accounting, record, oom);
    }
    oom->fragmented = oom->cause == OOM_FRAGMENTATION ||
                      (!record->injected && oom->largest_gap < oom->requested &&
                       less(oom->pool_reserved, oom->pool_in_use) >= oom->requested);
}

/* Several failures. */

/* Processes that fail at one line share a finding, but not always a cause. One that gave up is
 * explained in place of one that went on. */
static void explain_another(struct accounting *accounting, const struct failure *failure,
                            struct finding *finding)
{
    struct finding own = {0};
    explain(accounting, failure, false, &own);
    const struct process *process = accounting->process;
    if (finding->oom->recovered && !own.oom->recovered) {
        finding->oom = own.oom;
        finding->hint = own.hint;
    } else if (own.oom->cause && own.oom->cause != finding->oom->cause) {
        bool has_rank = process->rank >= 0;
        add_note(accounting, finding,
                 accounting_printf(accounting, "%s %d failed for another cause, %s",
                                   has_rank ? "rank" : "pid",
                                   has_rank ? process->rank : process->pid, own.oom->explanation));
    }
}

static bool is_beside(const struct failure *a, const struct failure *b)
{
    return a->device == b->device && a->record->injected == b->record->injected;
}

static bool is_attempt(struct accounting *accounting, const failures *all,
                       const struct failure *failure)
{
    const struct blame *blame = &failure->blame;
    if (failure->record->pool)
        return false;
    if (pool_behind(accounting, failure))
        return true;
    EACH (other, *all)
        if (other->record->pool && other->device == failure->device &&
            other->blame.trace->site == blame->trace->site)
            return true;
    return false;
}

static bool outranks(const struct failure *a, const struct failure *b)
{
    const struct rec_failure *x = a->record, *y = b->record;
    return (COMPARE(b->is_attempt, a->is_attempt) ?: COMPARE(x->serial, y->serial)
                ?: COMPARE(x->event.time, y->event.time)) >= 0;
}

/* The times of failures that follow each other closely are equal, but a moment is the latest's. */
static struct failure *latest_beside(const struct recording *recording, const failures *all,
                                     struct failure *first)
{
    struct failure *latest = first;
    EACH (failure, *all)
        if (is_beside(failure, first) && outranks(failure, latest) &&
            !(outranks(latest, failure) && moment_of(recording, latest->record)))
            latest = failure;
    return latest;
}

/* A framework's pool gives back its cache whenever the driver refuses, and tries again. If that had
 * not helped, it would have told of a failure of its own. */
static bool pool_found_room(struct accounting *accounting, const struct failure *latest)
{
    const struct rec_failure *record = latest->record;
    const char *name = pool_behind(accounting, latest);
    if (!latest->is_attempt || record->injected ||
        recording_totals(accounting->recording)->allocations <= record->serial)
        return false;
    EACH (pool, accounting->recording->pools)
        if (pool->is_framework && name && accounting_text(accounting, pool->name) == name &&
            gives_back_segments(name))
            return true;
    return false;
}

static void report_failures(struct accounting *accounting, failures *all,
                            const struct failure *latest)
{
    const struct rec_failure *record = latest->record;
    struct finding model = {
        .kind = KIND_OUT_OF_MEMORY,
        .resource = record->resource,
        .device = record->device,
        .pool = accounting_text(accounting, accounting->recording->pools.items[record->pool].name),
        .bytes = record->event.size,
        .trace = *latest->blame.trace,
    };
    LIST(struct parting) others = {0};
    EACH (failure, *all) {
        if (!is_beside(failure, latest))
            continue;
        failure->is_done = true;
        if (failure->is_attempt != latest->is_attempt)
            continue;
        model.count += failure->record->count;
        if (failure->place.site != latest->place.site)
            *ARENA_PUSH(&accounting->scratch, others) = failure->place;
    }
    if (pool_found_room(accounting, latest)) {
        add_notice(accounting->report, NOTICE_INFO,
                   "memory ran short: %s had to give back its cache before it could go on, which "
                   "takes time",
                   pool_behind(accounting, latest));
        return;
    }
    bool is_new;
    struct finding *finding = add_finding(accounting, &model, &is_new);
    note_time(finding, record->event.time);
    if (is_new)
        explain(accounting, latest, true, finding);
    else if (finding->shares.count <= MOST_PROCESSES_EXPLAINED)
        explain_another(accounting, latest, finding);
    for (size_t i = 0; i < others.count && finding->notes.count < MOST_OTHER_PLACES; i++)
        add_note(accounting, finding,
                 accounting_printf(accounting, "an earlier request failed at %s",
                                   parting_text(accounting, others.items[i])));
}

void find_failed_allocations(struct accounting *accounting)
{
    failures all = {0};
    EACH (record, accounting->recording->failures)
        if (record->count)
            *ARENA_PUSH(&accounting->scratch, all) = (struct failure){
                record, accounting_blame(accounting, record->event.where, record->event.call),
                .device = is_on_host(record->resource) ? NO_DEVICE : record->device};
    if (!all.count)
        return;
    const struct parting *place = part_accounts(accounting) + accounting->accounts.count;
    EACH (failure, all) {
        failure->is_attempt = is_attempt(accounting, &all, failure);
        failure->place = *place++;
    }
    EACH (failure, all)
        if (!failure->is_done)
            report_failures(accounting, &all, latest_beside(accounting->recording, &all, failure));
}
