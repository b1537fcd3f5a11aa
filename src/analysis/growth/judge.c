/* Each account is judged on every clock that it has, and the worst outcome stands. One leak can
 * spread over many stacks, so what does not grow alone is judged again by site, and by pool. */
#include "analysis/growth/judge.h"

#include "analysis/growth/causes.h"
#include "analysis/growth/evidence.h"
#include "common/units.h"

#include <math.h>
#include <stdlib.h>

enum {
    SUM_STEPS = 8,           /* Unrelated stacks may well rise a few times by chance. */
    SECONDS_FOR_HOURS = 120, /* A shorter rise says nothing about hours. */
};

struct judge {
    struct accounting *accounting;
    const struct series_set *marks;
    uint64_t last_marked; /* the moment of the last mark that can be judged by, or 0 */
    struct call_node **leaves;
    const struct loop *main_loop;
};

/* An account with the worst that was found for it so far. */
struct entry {
    struct account *account;
    struct judgement judgement;
    struct growth *growth;
};

typedef LIST(struct entry) entries;

static struct growth *describe(const struct judge *judge, const struct candidate *candidate,
                               struct judgement judgement, const struct levels *levels,
                               const struct rec_account *record)
{
    struct arena *arena = &judge->accounting->report->arena;
    const struct series *series = candidate->series;
    const struct rec_account_history *own = &record->history;
    struct rate rate = rise_rate(&candidate->rise, levels);
    struct growth *growth = ARENA_NEW(arena, struct growth);
    *growth = (struct growth){
        .unit = series ? series->name : candidate->loop->unit,
        .inferred = !series,
        .outcome = judgement.outcome,
        .conclusive = judgement.outcome == GROWTH_GROWS,
        .doubt = judgement.doubt,
        .iterations = series ? series->record.marks - judge->accounting->options->warmup
                             : (uint64_t)MIN(candidate->loop->passes, 0x1p63),
        .count = rate.count,
        .bytes = rate.bytes,
        .piled_count = MAX(record->live.count + record->lost.count, own->exit_count),
        .piled_bytes = MAX(record->live.bytes + record->lost.bytes, own->exit_bytes),
        .held_at_exit = own->exit_count,
    };
    for (size_t i = 0; i < levels->length; i++) {
        growth->piled_count = MAX(growth->piled_count, levels->low[i].count);
        growth->piled_bytes = MAX(growth->piled_bytes, levels->low[i].bytes);
    }
    if (!own->refill_serial || judgement.outcome == GROWTH_DROPPED) {
        growth->piled_count = MAX(own->most_count, own->top_count);
        growth->piled_bytes = MAX(own->most_bytes, own->top_bytes);
    }
    const struct rec_account *timer = series ? NULL : candidate->loop->pacemaker.record;
    double seconds =
        (double)(timer ? less(timer->last_time, timer->first_time)
                       : less(series->record.last_time, series->record.windows[0].time)) /
        NS_PER_SECOND;
    double rise = rate.bytes * ((series ? (double)series->record.marks : levels->end) - 1);
    growth->bytes_per_second = seconds > 0 ? rise / seconds : 0;
    if (seconds >= SECONDS_FOR_HOURS)
        growth->bytes_per_hour = rise * 3600 / seconds;
    levels_draw(levels, growth, arena);
    return growth;
}

static void series_levels(const struct series *series, const struct accounting *accounting,
                          const struct rec_account *account, struct levels *levels)
{
    struct rec_track track;
    series_track(series, accounting->recording, account, &track);
    *levels = (struct levels){.end = (double)series->record.marks,
                              .window = (double)(UINT64_C(1) << series->record.shift),
                              .enlargements = (double)enlargements_of(account)};
    if (accounting->options->warmup == 0)
        levels_append(levels, 0, (struct rec_amount){0});
    for (size_t i = series->first_window; i <= series->last_window; i++)
        levels_append(levels, (double)first_number(series, i),
                      (struct rec_amount){track.counts[i], track.bytes[i]});
    /* Of an account that frees, an unfinished window may not have seen its low yet. */
    if (account->history.refill_serial && fmod(levels->end, levels->window) > 0 && levels->length)
        levels->end = levels->at[--levels->length] - 1;
    else if (!account->history.refill_serial &&
             series->record.marks > first_number(series, series->last_window))
        levels_append(levels, levels->end, (struct rec_amount){track.last_count, track.last_bytes});
}

static void read_levels(const struct judge *judge, const struct candidate *on,
                        const struct rec_account *record, struct levels *levels)
{
    if (on->series)
        series_levels(on->series, judge->accounting, record, levels);
    else
        loop_levels(on->loop, judge->accounting, record, levels);
}

static int weight_of(struct judgement judgement)
{
    static const int weights[] = {
        [GROWTH_DROPPED] = 2, [GROWTH_BOUNDED] = 3, [GROWTH_RISING] = 4, [GROWTH_GROWS] = 5};
    return judgement.outcome && judgement.is_faint ? 1 : weights[judgement.outcome];
}

/* Of two clocks that agree, the one that was tried first gives the rate, and the others follow. */
static void try_clock(const struct judge *judge, struct entry *entry, struct candidate candidate)
{
    const struct rec_account *record = entry->account->record;
    candidate.account = entry->account;
    read_levels(judge, &candidate, record, &candidate.levels);
    candidate.rise = rise_of(&candidate.levels);
    struct judgement judgement = weigh_evidence(judge->accounting, &candidate);
    judgement.is_explained = entry->judgement.is_explained |= judgement.is_explained;
    if (weight_of(judgement) > weight_of(entry->judgement)) {
        entry->judgement = judgement;
        entry->growth = describe(judge, &candidate, judgement, &candidate.levels, record);
    } else if (entry->growth && candidate.series && candidate.rise.shape == RISE_STEADY) {
        struct rate rate = rise_rate(&candidate.rise, &candidate.levels);
        *ARENA_PUSH(&judge->accounting->report->arena, entry->growth->other_series) =
            (struct series_rate){candidate.series->name, rate.count, rate.bytes};
    }
}

static bool ever_holds(const struct judge *judge, const struct rec_account *record)
{
    struct alloc_clock clock = alloc_clock_of(judge->accounting->recording, record);
    for (size_t i = 1; i <= clock.used; i++)
        if (window_low(&clock, i).count)
            return true;
    return false;
}

/* Marks that end early, as in a server's start-up, do not vouch for the rest of the run. */
static bool is_beyond_marks(const struct judge *judge, const struct rec_account *record)
{
    struct alloc_clock clock = alloc_clock_of(judge->accounting->recording, record);
    return 2 * allocations_by(&clock, judge->last_marked) < (double)clock.allocations;
}

/* A pile that its holder shows to be waste is reported for its peak, whatever its shape. */
static void add_waste(const struct judge *judge, struct entry *entry, const struct loop *loop)
{
    const struct account *account = entry->account;
    const char *doubt = accounting_printf(judge->accounting, "%s kept it longer than it was needed",
                                          account->wasted_by);
    if (entry->growth && entry->judgement.outcome == GROWTH_RISING &&
        (double)account->record->history.most_count >
            2 * entry->growth->count * (double)entry->growth->iterations + LOOP_PASSES)
        entry->judgement =
            (struct judgement){0}; /* What stayed is little beside what came and went. */
    if (weight_of(entry->judgement) < 2) {
        struct candidate candidate = {.account = account, .loop = loop};
        read_levels(judge, &candidate, account->record, &candidate.levels);
        candidate.rise = dropped_pile(&candidate.levels);
        entry->judgement = (struct judgement){.outcome = GROWTH_DROPPED, .is_explained = true};
        entry->growth =
            describe(judge, &candidate, entry->judgement, &candidate.levels, account->record);
    }
    if (entry->judgement.outcome == GROWTH_DROPPED)
        entry->growth->doubt = doubt;
}

static void judge_alone(const struct judge *judge, struct entry *entry)
{
    struct account *account = entry->account;
    const struct rec_account *record = account->record;
    if (record->allocated.count < LEAST_STEPS)
        return;
    EACH (series, judge->marks->all)
        if (series->can_judge && (record->history.track || record->live.count))
            try_clock(judge, entry, (struct candidate){.series = series});
    bool needs_loops = is_beyond_marks(judge, record) && ever_holds(judge, record);
    if (!needs_loops && !account->wasted_by)
        return;
    struct loops_around loops =
        loops_around(judge->accounting, judge->leaves[account - judge->accounting->accounts.items]);
    for (size_t i = 0; needs_loops && i < loops.count; i++)
        try_clock(judge, entry, (struct candidate){.loop = loops.items[i]});
    /* A library's thread, such as a data loader's, works for the user's loop. */
    if (needs_loops && judge->main_loop && account->trace->site && !account->trace->site->mine)
        try_clock(judge, entry, (struct candidate){.loop = judge->main_loop});
    while (loops.count && loops.items[loops.count - 1]->is_in_library)
        loops.count--;
    if (account->wasted_by && loops.count)
        add_waste(judge, entry, loops.items[loops.count - 1]);
}

/* One account's levels at the points that all of a sum's share. */
static struct levels on_common_points(const struct judge *judge, const struct candidate *sum,
                                      const struct rec_account *record)
{
    struct levels own, common = {0};
    read_levels(judge, sum, record, &own);
    common.end = sum->series ? (double)sum->series->record.marks : sum->loop->passes;
    common.window = sum->series ? own.window : ceil(common.end / REC_WINDOWS);
    double first = (double)judge->accounting->options->warmup;
    if (sum->series && first > 0)
        first = (double)sum->series->first_window * common.window + 1;
    for (size_t i = 0; i <= REC_WINDOWS && first + (double)i * common.window <= common.end; i++)
        levels_append(&common, first + (double)i * common.window, (struct rec_amount){0});
    levels_add(&common, &own);
    return common;
}

/* The sum is weighed as its busiest account. If it grows, each account gets its share. */
static bool sum_grows(const struct judge *judge, entries set, struct candidate sum)
{
    EACH (entry, set) {
        struct levels levels = on_common_points(judge, &sum, entry->account->record);
        if (entry == set.items)
            sum.levels = levels;
        else
            levels_add(&sum.levels, &levels);
        if (!sum.account ||
            entry->account->record->allocated.count >= sum.account->record->allocated.count)
            sum.account = entry->account;
    }
    sum.rise = rise_of(&sum.levels);
    struct judgement judgement = weigh_evidence(judge->accounting, &sum);
    if (sum.rise.shape != RISE_STEADY || !judgement.outcome || judgement.is_explained ||
        sum.rise.steps < MIN(SUM_STEPS, sum.levels.end - 1))
        return false;
    EACH (entry, set) {
        struct levels levels = on_common_points(judge, &sum, entry->account->record);
        struct rate rate = rise_rate(&sum.rise, &levels);
        if (rate.count > 0 || rate.bytes > 0) {
            entry->judgement = judgement;
            entry->growth = describe(judge, &sum, judgement, &levels, entry->account->record);
        }
    }
    return true;
}

static bool is_undecided(const struct entry *entry)
{
    return entry->judgement.outcome != GROWTH_GROWS && !entry->judgement.is_explained;
}

static int by_pool(const void *left, const void *right)
{
    const struct entry *x = left, *y = right;
    const struct account *a = x->account, *b = y->account;
    return COMPARE(is_undecided(x), is_undecided(y)) ?: COMPARE(a->record->pool, b->record->pool)
               ?: COMPARE(a->record->resource, b->record->resource)
               ?: COMPARE(a->record->device, b->record->device)
               ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->kept, b->kept);
}

static int by_site(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return by_pool(a, b)
               ?: COMPARE((uintptr_t)a->account->trace->site, (uintptr_t)b->account->trace->site);
}

/* With no marks, the steps of any script would pass for a rise of its pool. */
static void judge_sums(const struct judge *judge, entries all,
                       int (*compare)(const void *, const void *))
{
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && compare(&all.items[first], &all.items[end]) == 0)
            end++;
        entries set = {all.items + first, end - first};
        bool is_done = set.count < 2 || !is_undecided(set.items) ||
                       (compare == by_pool && !set.items->account->record->pool);
        EACH (series, judge->marks->all)
            is_done = is_done || (series->can_judge &&
                                  sum_grows(judge, set, (struct candidate){.series = series}));
        if (!is_done && !judge->last_marked && judge->main_loop && compare == by_site)
            sum_grows(judge, set, (struct candidate){.loop = judge->main_loop});
    }
}

/* In a process that was joined late, a full queue or cache seems to fill until its earlier entries
 * are all gone. */
static void doubt_if_replacing(struct accounting *accounting, struct growth *growth)
{
    const struct recording *recording = accounting->recording;
    uint64_t freed =
        rec_earlier_frees_of_late(&recording->header, recording_totals(recording)->last_time);
    if (!freed || freed < growth->piled_count / 4)
        return;
    growth->conclusive = false;
    growth->outcome = GROWTH_RISING;
    growth->doubt = "blocks from before tracing began are still being freed, so these may only be "
                    "taking their places; trace for longer";
}

static void judge_entries(const struct judge *judge, entries all)
{
    EACH (entry, all)
        judge_alone(judge, entry);
    judge_sums(judge, all, by_site);
    judge_sums(judge, all, by_pool);
    EACH (entry, all) {
        struct account *account = entry->account;
        bool leaks = account->kind == KIND_LEAK && account->record->live.count;
        if (entry->growth && entry->growth->conclusive)
            doubt_if_replacing(judge->accounting, entry->growth);
        if (entry->growth &&
            (entry->growth->conclusive || leaks || (!entry->judgement.is_faint && !account->kept)))
            account->leader->growth = growth_join(&judge->accounting->report->arena,
                                                  account->leader->growth, entry->growth);
    }
}

/* A framework gives its cache back when memory runs short, so that alone is no finding. */
static void mention_cache(const struct judge *judge, entries segments, const char *pool)
{
    const struct series *series = judge->marks->headline;
    if (!series || !series->can_judge ||
        !sum_grows(judge, segments, (struct candidate){.series = series}))
        return;
    double bytes = 0;
    EACH (entry, segments)
        bytes += entry->growth ? entry->growth->bytes : 0;
    add_notice(judge->accounting->report, NOTICE_INFO,
               "the cache of the pool %s grows by %s each %s, though its blocks in use do not",
               pool, format_size((uint64_t)MIN(bytes, 0x1p63)).text, series->name);
}

/* A pool's growth is put on its blocks. Its segments are judged only if no block grows. */
static void judge_pool(const struct judge *judge, uint32_t pool)
{
    struct accounting *accounting = judge->accounting;
    const struct rec_pool *record = &accounting->recording->pools.items[pool];
    struct account *lead = NULL;
    entries segments = {0};
    EACH_ACCOUNT (account, accounting) {
        if (account->segment_of == pool && is_seen_through(account) &&
            !(account->record->flags & ACCOUNT_EARLIER))
            ARENA_PUSH(&accounting->scratch, segments)->account = account;
        if (account->record->pool == pool && account->growth && account->growth->conclusive &&
            (!lead || account->record->last_serial > lead->record->last_serial))
            lead = account;
    }
    if (lead) {
        /* A kept tensor holds on to all that it was computed from, so it was allocated last. */
        lead->growth->leads = record->is_framework && !lead->kept;
        EACH (entry, segments)
            if (entry->account->reason && !record->is_destroyed && !entry->account->kept)
                entry->account->reason = "the pool reserved it while its blocks grew";
    } else if (!record->is_framework) {
        judge_entries(judge, segments);
    } else if (segments.count) {
        mention_cache(judge, segments, recording_text(accounting->recording, record->name));
    }
}

static bool is_users_line(const struct call_node *leaf)
{
    return leaf->account->trace->site && leaf->account->trace->site->mine;
}

/* Of the loops around the user's temporary that lasts longest: the outermost that is long enough.
 */
static const struct loop *find_main_loop(const struct judge *judge)
{
    struct call_node *longest = NULL;
    for (size_t i = 1; i < judge->accounting->accounts.count; i++) {
        struct call_node *leaf = judge->leaves[i];
        if (is_temporary(leaf->account->record) &&
            (!longest ||
             (COMPARE(is_users_line(leaf), is_users_line(longest))
                  ?: COMPARE(leaf->last - leaf->first, longest->last - longest->first)) > 0))
            longest = leaf;
    }
    struct loops_around loops =
        longest ? loops_around(judge->accounting, longest) : (struct loops_around){0};
    for (size_t i = 0; i < loops.count; i++)
        if (loops.items[i]->passes >= LOOP_PASSES || i + 1 == loops.count)
            return loops.items[i];
    return NULL;
}

const struct loop *judge_accounts(struct accounting *accounting, const struct series_set *marks)
{
    struct judge judge = {accounting, marks, .leaves = call_tree_build(accounting)};
    EACH (series, marks->all)
        if (series->can_judge)
            judge.last_marked = MAX(judge.last_marked, series->record.last_serial);
    judge.main_loop = find_main_loop(&judge);
    entries blocks = {0};
    EACH_ACCOUNT (account, accounting)
        if (!is_seen_through(account) && !(account->record->flags & ACCOUNT_EARLIER))
            ARENA_PUSH(&accounting->scratch, blocks)->account = account;
    judge_entries(&judge, blocks);
    for (uint32_t pool = 1; pool < accounting->recording->pools.count; pool++)
        judge_pool(&judge, pool);
    return judge.main_loop;
}
