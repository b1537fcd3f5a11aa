/* Which accounts are judged together, and whose finding a growth is put on. One leak can spread
 * over many stacks, so what does not grow alone is judged again by site, and then by pool. */
#include "analysis/growth/judge.h"

#include "common/units.h"

#include <stdlib.h>
#include <string.h>

enum {
    POOL_RISES = 8, /* unrelated stacks of a pool may well rise three times by chance */
};

/* Libraries load their code bit by bit, and cuDNN leaves two modules for each handle destroyed. */
static bool is_library_code(const struct account *account)
{
    enum resource resource = account->record->resource;
    return (account->is_library || account->is_created) &&
           (resource == RESOURCE_MODULE || resource == RESOURCE_LIBRARY);
}

static const struct account *account_at(const void *item)
{
    return *(struct account *const *)item;
}

static int by_finding(const void *a, const void *b)
{
    return COMPARE((uintptr_t)account_at(a)->leader, (uintptr_t)account_at(b)->leader);
}

static int by_pool(const void *left, const void *right)
{
    const struct account *a = account_at(left), *b = account_at(right);
    return COMPARE(a->record->pool, b->record->pool)
               ?: COMPARE(a->record->resource, b->record->resource)
               ?: COMPARE(a->record->device, b->record->device)
               ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->kept, b->kept);
}

static int by_site(const void *left, const void *right)
{
    const struct frame *a = account_at(left)->trace->site, *b = account_at(right)->trace->site;
    if (a && b && a->file && b->file)
        return COMPARE(a->line, b->line) ?: strcmp(a->file, b->file) ?: by_pool(left, right);
    return COMPARE(a && a->file, b && b->file) ?: COMPARE((uintptr_t)a, (uintptr_t)b) ?: by_pool(left, right);
}

typedef int comparator(const void *, const void *);
typedef void hearing(struct judge *, struct suspects);

static void each_set(struct judge *judge, struct suspects all, comparator *compare, hearing *hear)
{
    if (all.count)
        qsort((void *)all.items, all.count, sizeof(void *), compare);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && compare((void *)&all.items[first], (void *)&all.items[end]) == 0)
            end++;
        hear(judge, (struct suspects){all.items + first, end - first});
    }
}

/* With no real loop, a rate is worth giving for what is reported anyway, but only a long rise is
 * worth a finding of its own. */
static struct growth *if_worth_showing(struct growth *growth, const struct account *account)
{
    bool shown = growth && (growth->conclusive || growth->iterations >= LOOP_ITERATIONS ||
                            (account->kind == KIND_LEAK && account->record->live.count));
    return shown ? growth : NULL;
}

/* A library function's own loop: the same call went on to make something that came only once. */
static bool is_loop_of_a_library(const struct books *books, const struct account *riser)
{
    if (!riser->is_created && !riser->is_library)
        return false;
    EACH_ACCOUNT (account, books)
        if (account->trace == riser->trace && account->record->allocated.count == 1 &&
            account->record->first_serial > riser->record->last_serial)
            return true;
    return false;
}

static struct growth *growth_of(struct judge *judge, struct suspects suspects)
{
    if (judge->by_marks)
        return growth_by_marks(judge, suspects, 0);
    struct growth *growth = if_worth_showing(growth_by_loops(judge, suspects), suspects.items[0]);
    bool is_unsure = growth && !growth->conclusive;
    return is_unsure && is_loop_of_a_library(judge->books, suspects.items[0]) ? NULL : growth;
}

/* With no marks each account has a clock of its own, and is exact on that. */
static struct growth *sum_by_loops(struct judge *judge, struct suspects suspects)
{
    struct growth *sum = NULL;
    EACH (account, suspects) {
        struct growth *growth = growth_of(judge, (struct suspects){account, 1});
        if (!growth || !sum) {
            sum = sum ?: growth;
            continue;
        }
        double scale = (double)growth->iterations / (double)sum->iterations;
        scale = strcmp(growth->unit, sum->unit) == 0 ? 1 : scale;
        sum->count += scale * growth->count;
        sum->bytes += scale * growth->bytes;
        sum->bytes_per_hour += growth->bytes_per_hour;
    }
    return sum;
}

static void hear_finding(struct judge *judge, struct suspects suspects)
{
    suspects.items[0]->leader->growth =
        judge->by_marks ? growth_of(judge, suspects) : sum_by_loops(judge, suspects);
}

/* What one account has to do with a rise of the whole. */
static struct rate part_of(const struct judge *judge, const struct growth *whole,
                           struct account **account)
{
    EACH (series, judge->series.all)
        if (series->name == whole->unit)
            return rate_by_marks(judge, series, (struct suspects){account, 1});
    const struct rec_account *record = (*account)->record;
    const struct rec_account_trends *own = &record->trends;
    bool is_temporary = own->refill_serial
                            ? own->low_count == 0
                            : !record->live.count &&
                                  own->changed_serial <= record->last_serial + own->longest_gap &&
                                  record->allocated.count == 1;
    double share = is_temporary ? 0 : 1 / (double)whole->iterations;
    return (struct rate){share * (double)own->top_count, share * (double)own->top_bytes};
}

static void give_shares(struct judge *judge, struct suspects suspects, const struct growth *whole)
{
    EACH (account, suspects) {
        struct rate rate = part_of(judge, whole, account);
        struct account *leader = (*account)->leader;
        if (rate.count <= 0 && rate.bytes <= 0)
            continue;
        if (!leader->growth) {
            leader->growth = ARENA_NEW(&judge->books->report->arena, struct growth);
            *leader->growth = (struct growth){.unit = whole->unit,
                                              .inferred = whole->inferred,
                                              .conclusive = whole->conclusive,
                                              .iterations = whole->iterations,
                                              .floor = whole->floor};
        }
        leader->growth->count += rate.count;
        leader->growth->bytes += rate.bytes;
        if (whole->bytes > 0)
            leader->growth->bytes_per_hour += whole->bytes_per_hour * rate.bytes / whole->bytes;
    }
}

static void hear_site(struct judge *judge, struct suspects suspects)
{
    struct growth *growth = suspects.count > 1 ? growth_of(judge, suspects) : NULL;
    if (growth && growth->conclusive)
        give_shares(judge, suspects, growth);
}

/* With no marks, the steps of any script would pass for a rise. */
static void hear_pool(struct judge *judge, struct suspects suspects)
{
    if (suspects.count < 2 || !suspects.items[0]->record->pool || !judge->by_marks)
        return;
    struct growth *growth = growth_by_marks(judge, suspects, POOL_RISES);
    if (growth)
        give_shares(judge, suspects, growth);
}

static bool blocks_grow(const struct books *books, uint32_t pool)
{
    EACH (account, books->accounts)
        if (account->growth && account->record->pool == pool)
            return true;
    return false;
}

/* A framework gives its cache back when memory runs short, so that alone is no finding. */
static void hear_segments(struct judge *judge, struct suspects suspects)
{
    struct books *books = judge->books;
    uint32_t pool = suspects.items[0]->record->segment_of;
    if (pool && blocks_grow(books, pool))
        return;
    if (pool && !is_framework_pool(books, pool)) {
        each_set(judge, suspects, by_finding, hear_finding);
        return;
    }
    const struct growth *growth = judge->by_marks ? growth_of(judge, suspects) : NULL;
    if (growth && pool)
        add_notice(books->report, NOTICE_INFO,
                   "the cache of the pool %s grows by %s each %s, though its blocks in use do not",
                   recording_text(books->recording, books->recording->pools.items[pool].name),
                   format_size((uint64_t)MIN(growth->bytes, 0x1p63)).text, growth->unit);
}

static int by_segment(const void *a, const void *b)
{
    return COMPARE(account_at(a)->record->segment_of, account_at(b)->record->segment_of);
}

/* Those that have no growth yet, and have allocated since a moment. */
static struct suspects gather(struct judge *judge, bool segments, uint64_t since)
{
    struct books *books = judge->books;
    struct suspects all = {
        (struct account **)arena_alloc(&books->scratch, books->accounts.count, sizeof(void *)), 0};
    EACH (account, books->accounts)
        if (account->record && account->leader && !account->leader->growth &&
            !is_library_code(account) && is_seen_through(account) == segments &&
            account->record->last_serial >= since)
            all.items[all.count++] = account;
    return all;
}

/* A kept tensor holds on to all that it was computed from, so it is the last to be allocated. */
static void find_lead(struct books *books)
{
    const struct account *lead = NULL;
    EACH (account, books->accounts) {
        if (!account->growth || account->kept || !is_framework_pool(books, account->record->pool))
            continue;
        if (!lead || account->record->last_serial > lead->record->last_serial)
            lead = account;
    }
    if (lead)
        lead->growth->leads = true;
}

static void mention_unsure(const struct judge *judge)
{
    const struct account *account = judge->unsure.account;
    if (!account || account->kept || account->leader->growth)
        return;
    add_notice(
        judge->books->report, NOTICE_INFO,
        "%s rose steadily to %s in %ju blocks, but only in one phase of the run: that may be by "
        "design or a leak; call cumemtrace_mark at the end of each iteration to tell them apart",
        place_of(account->trace, &judge->books->scratch), format_size(judge->unsure.bytes).text,
        (uintmax_t)judge->unsure.count);
}

static void hear_all(struct judge *judge, uint64_t since)
{
    each_set(judge, gather(judge, false, since), by_finding, hear_finding);
    each_set(judge, gather(judge, false, since), by_site, hear_site);
    each_set(judge, gather(judge, false, since), by_pool, hear_pool);
    each_set(judge, gather(judge, true, since), by_segment, hear_segments);
}

void judge_accounts(struct judge *judge)
{
    uint64_t last_marked = 0;
    EACH (series, judge->series.all) {
        judge->by_marks |= series->can_judge;
        if (series->can_judge)
            last_marked = MAX(last_marked, series->record.last_serial);
    }
    if (judge->by_marks)
        hear_all(judge, 0);
    /* Marks that end early, as in a server's start-up, do not vouch for the rest of the run. */
    if (!judge->by_marks ||
        last_marked < recording_totals(judge->books->recording)->allocations / 2) {
        judge->by_marks = false;
        judge->loops = loops_find(judge->books);
        hear_all(judge, last_marked + 1);
    }
    find_lead(judge->books);
    mention_unsure(judge);
}
