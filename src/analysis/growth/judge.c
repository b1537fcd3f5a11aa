/* Each account is judged on every clock that it has, and the worst outcome stands. One leak can
 * spread over many stacks, so what does not grow alone is judged again by site, and by pool. */
#include "analysis/growth/judge.h"

#include "analysis/growth/causes.h"
#include "analysis/growth/evidence.h"
#include "analysis/purpose/set_up.h"
#include "analysis/sorted.h"
#include "common/pools/table.h"
#include "common/text.h"
#include "common/units.h"

#include <math.h>

enum {
    SUM_STEPS = 8,           /* Unrelated stacks may well rise a few times by chance. */
    SECONDS_FOR_HOURS = 120, /* A shorter rise says nothing about hours. */
};

struct judge {
    struct accounting *accounting;
    const struct series_set *marks;
    uint64_t last_marked; /* the moment of the last mark that can be judged by, or 0 */
    struct call_node **places;
    const struct loop *main_loop;
};

/* An account with the worst that was found for it so far. */
struct entry {
    struct account *account;
    struct call_node *place;
    const void *key; /* Entries of one pool that have the same are summed. */
    struct judgement judgement;
    bool is_explained; /* on any clock */
    struct growth *growth;
};

typedef LIST(struct entry) entries;

static void raise_to(struct rec_amount *amount, uint64_t count, uint64_t bytes)
{
    *amount = (struct rec_amount){MAX(amount->count, count), MAX(amount->bytes, bytes)};
}

/* The most that it held, leaving out its temporaries unless they are the pile. */
static struct rec_amount pile_of(const struct rec_account *record, const struct levels *levels,
                                 enum growth_outcome outcome)
{
    const struct rec_account_history *own = &record->history;
    struct rec_amount pile = record->live;
    add_amount(&pile, record->lost);
    raise_to(&pile, own->exit_count, own->exit_bytes);
    for (size_t i = 0; i < levels->length; i++)
        raise_to(&pile, levels->low[i].count, levels->low[i].bytes);
    if (!own->refill_serial || outcome == GROWTH_DROPPED)
        raise_to(&pile, own->most_count, own->most_bytes);
    return pile;
}

static double passes_of(const struct candidate *on)
{
    return on->series ? (double)on->series->record.marks : on->loop->passes;
}

static void describe(struct entry *entry, const struct candidate *on, const struct levels *levels)
{
    struct arena *arena = &on->accounting->report->arena;
    const struct series *series = on->series;
    uint64_t time = series ? less(series->record.last_time, series->record.windows[0].time)
                           : less(on->loop->pacemaker.record->last_time,
                                  on->loop->pacemaker.record->first_time);
    double seconds = (double)time / NS_PER_SECOND, passes = passes_of(on);
    struct rate rate = rise_rate(&on->rise, levels);
    double each_second = seconds > 0 ? rate.bytes * (passes - 1) / seconds : 0;
    struct rec_amount pile = pile_of(entry->account->record, levels, entry->judgement.outcome);
    entry->growth = ARENA_NEW(arena, struct growth);
    *entry->growth = (struct growth){
        .unit = series ? series->name : on->loop->unit,
        .inferred = !series,
        .outcome = entry->judgement.outcome,
        .conclusive = entry->judgement.outcome == GROWTH_GROWS,
        .doubt = entry->judgement.doubt,
        .iterations =
            (uint64_t)MIN(passes, 0x1p63) - (series ? on->accounting->options->warmup : 0),
        .count = rate.count,
        .bytes = rate.bytes,
        .bytes_per_second = each_second,
        .bytes_per_hour = seconds >= SECONDS_FOR_HOURS ? 3600 * each_second : 0,
        .piled_count = pile.count,
        .piled_bytes = pile.bytes,
        .held_at_exit = entry->account->record->history.exit_count,
    };
    levels_draw(levels, entry->growth, arena);
}

static struct levels series_levels(const struct series *series, const struct accounting *accounting,
                                   const struct rec_account *account)
{
    struct rec_track track;
    series_track(series, accounting->recording, account, &track);
    struct levels levels = {.end = (double)series->record.marks,
                            .window = (double)(UINT64_C(1) << series->record.shift),
                            .enlargements = (double)enlargements_of(account)};
    if (accounting->options->warmup == 0)
        levels_append(&levels, 0, (struct rec_amount){0});
    for (size_t i = series->first_window; i <= series->last_window; i++)
        levels_append(&levels, (double)first_number(series, i),
                      (struct rec_amount){track.counts[i], track.bytes[i]});
    if (!account->history.refill_serial)
        levels_append(&levels, levels.end, (struct rec_amount){track.last_count, track.last_bytes});
    else if (fmod(levels.end, levels.window) > 0) /* That window may not have seen its low yet. */
        levels.end = levels.at[--levels.length] - 1;
    return levels;
}

/* The parts of a sum need the same points. */
static struct levels levels_of(const struct candidate *on, const struct rec_account *record,
                               bool is_part)
{
    struct levels own = on->series ? series_levels(on->series, on->accounting, record)
                                   : loop_levels(on->loop, on->accounting, record);
    if (!is_part)
        return own;
    struct levels part = {.end = passes_of(on)};
    part.window = on->series ? own.window : ceil(part.end / REC_WINDOWS);
    double first = MIN((double)on->accounting->options->warmup, part.end);
    for (size_t i = 0; first + (double)i * part.window <= part.end; i++)
        levels_append(&part, first + (double)i * part.window, (struct rec_amount){0});
    levels_add(&part, &own);
    /* Its own clock stops with its allocations, and misses the frees that came later. */
    uint64_t changed = record->history.changed_serial;
    for (size_t i = 0; on->loop && changed < on->loop->last && i < part.length; i++)
        if (part.at[i] >= passes_by(on->loop, changed))
            part.low[i] = record->live;
    return part;
}

static int weight_of(struct judgement judgement)
{
    static const int weights[] = {
        [GROWTH_DROPPED] = 2, [GROWTH_BOUNDED] = 3, [GROWTH_RISING] = 4, [GROWTH_GROWS] = 5};
    return MIN(weights[judgement.outcome], judgement.is_faint ? 1 : 5);
}

/* A sum is weighed as the account that held most, and counts only if it rises steadily; each
 * account then gets its share. Of two clocks that agree, the first gives the rate, and the others
 * follow. */
static void try_clock(const struct judge *judge, entries set, const struct series *series,
                      const struct loop *loop)
{
    bool is_sum = set.count > 1;
    struct candidate on = {judge->accounting, set.items->account, series, .loop = loop};
    on.levels = levels_of(&on, on.account->record, is_sum);
    for (size_t i = 1; i < set.count; i++) {
        const struct account *account = set.items[i].account;
        struct levels part = levels_of(&on, account->record, true);
        levels_add(&on.levels, &part);
        if (account->record->history.most_count >= on.account->record->history.most_count)
            on.account = account;
    }
    on.rise = rise_of(&on.levels, threads_of(on.account->record));
    if (is_sum ? on.rise.shape != RISE_STEADY || on.rise.steps < MIN(SUM_STEPS, on.levels.end - 1)
               : on.rise.shape == RISE_NONE)
        return;
    struct judgement judgement = weigh_evidence(&on);
    EACH (entry, set) {
        entry->is_explained |= judgement.is_explained;
        struct levels levels = levels_of(&on, entry->account->record, is_sum);
        struct rate rate = rise_rate(&on.rise, &levels);
        if (rate.count + rate.bytes == 0)
            continue;
        if (weight_of(judgement) > weight_of(entry->judgement)) {
            entry->judgement = judgement;
            describe(entry, &on, &levels);
        } else if (on.series && judgement.outcome == GROWTH_GROWS) {
            *ARENA_PUSH(&judge->accounting->report->arena, entry->growth->other_series) =
                (struct series_rate){on.series->name, rate.count, rate.bytes};
        }
    }
}

static void try_marks(const struct judge *judge, entries set)
{
    EACH (series, judge->marks->all)
        if (series->can_judge)
            try_clock(judge, set, series, NULL);
}

/* Outermost first. An account that is its own clock is none for others. */
static void try_loops(const struct judge *judge, entries set, const struct loop *loop)
{
    if (!loop)
        return;
    try_loops(judge, set, loop->outer);
    if (set.count == 1 || loop->pacemaker.record != set.items->place->account->record)
        try_clock(judge, set, NULL, loop);
}

/* Judges accounts that have one leaf in the tree. Marks that end early, as in a server's start-up,
 * do not vouch for the rest of the run. */
static void judge_leaf(const struct judge *judge, entries set)
{
    struct call_node *leaf = set.items->place;
    struct alloc_clock clock = alloc_clock_of(judge->accounting->recording, leaf->account->record);
    try_marks(judge, set);
    if (2 * allocations_by(&clock, judge->last_marked) < (double)clock.allocations)
        try_loops(judge, set, loop_around(judge->accounting, leaf));
}

/* The few blocks that outlive each collection may happen to rise, but they are not the pile. */
static void try_as_dropped(const struct judge *judge, struct entry *entry, const struct loop *loop)
{
    struct candidate on = {judge->accounting, entry->account, .loop = loop};
    on.levels = levels_of(&on, entry->account->record, false);
    on.rise = dropped_pile(&on.levels, 1);
    if (weight_of(entry->judgement) < 2 || (entry->judgement.outcome == GROWTH_RISING &&
                                            on.rise.steps > rise_of(&on.levels, 1).steps)) {
        entry->judgement = (struct judgement){.outcome = GROWTH_DROPPED};
        entry->is_explained = true;
        describe(entry, &on, &on.levels);
    }
}

/* A pile that its holder shows to be waste is reported for its peak, whatever its shape. */
static void add_waste(const struct judge *judge, struct entry *entry)
{
    const struct account *account = entry->account;
    const struct loop *loop = loop_around(judge->accounting, entry->place);
    while (loop && loop->is_in_library)
        loop = loop->outer;
    if (loop)
        try_as_dropped(judge, entry, loop);
    if (entry->judgement.outcome == GROWTH_DROPPED)
        entry->growth->doubt = accounting_printf(
            judge->accounting, "%s kept it longer than it was needed", account->wasted_by);
}

static void judge_stacks(const struct judge *judge, entries set)
{
    if (!set.items->place->account)
        return; /* They allocated too seldom to rise alone. */
    if (set.count > 1)
        judge_leaf(judge, set);
    EACH (entry, set) {
        if (!entry->growth)
            judge_leaf(judge, (entries){entry, 1});
        if (entry->account->wasted_by)
            add_waste(judge, entry);
    }
}

static bool is_undecided(const struct entry *entry)
{
    return entry->judgement.outcome != GROWTH_GROWS && !entry->is_explained;
}

/* With no marks, the steps of any script would pass for a rise of its pool, so only lines are
 * judged then. That is in the main loop, which another thread, such as a data loader's, works for
 * too. */
static void judge_sum(const struct judge *judge, entries set)
{
    if (!is_undecided(set.items))
        return;
    if (set.items->key || set.items->account->record->pool)
        try_marks(judge, set);
    if (set.items->key && !judge->last_marked && judge->main_loop)
        try_clock(judge, set, NULL, judge->main_loop);
}

static int by_key(const void *left, const void *right)
{
    const struct entry *x = left, *y = right;
    const struct account *a = x->account, *b = y->account;
    return COMPARE(is_undecided(x), is_undecided(y)) ?: COMPARE(a->record->pool, b->record->pool)
               ?: COMPARE(a->record->resource, b->record->resource)
               ?: COMPARE(a->record->device, b->record->device)
               ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->kept, b->kept)
               ?: COMPARE((uintptr_t)x->key, (uintptr_t)y->key);
}

static void judge_sets(const struct judge *judge, entries all,
                       void (*judge_set)(const struct judge *, entries))
{
    SORT(all, by_key);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && by_key(&all.items[first], &all.items[end]) == 0)
            end++;
        judge_set(judge, (entries){all.items + first, end - first});
    }
}

static void judge_entries(const struct judge *judge, entries all)
{
    judge_sets(judge, all, judge_stacks);
    EACH (entry, all)
        entry->key = entry->account->trace->site;
    judge_sets(judge, all, judge_sum);
    EACH (entry, all)
        entry->key = NULL;
    judge_sets(judge, all, judge_sum);
    EACH (entry, all) {
        struct account *account = entry->account;
        account->is_rise_explained = entry->is_explained;
        bool leaks = account->kind == KIND_LEAK && account->record->live.count;
        if (entry->growth &&
            (entry->growth->conclusive || leaks || (!entry->judgement.is_faint && !account->kept)))
            account->leader->growth = growth_join(&judge->accounting->report->arena,
                                                  account->leader->growth, entry->growth);
    }
}

/* The segments of a pool whose blocks are seen, or with 0 all other accounts. */
static entries entries_of(const struct judge *judge, uint32_t pool)
{
    struct accounting *accounting = judge->accounting;
    entries all = {0};
    EACH_ACCOUNT (account, accounting) {
        struct call_node *place = judge->places[account - accounting->accounts.items];
        /* A pool's addresses rise with its segments, and stand for nothing more. */
        bool is_pools_range = account->record->resource == RESOURCE_ADDRESS_RANGE &&
                              account->advice && account->advice->trait == TRAIT_POOL;
        if (account->segment_of == pool && !is_pools_range &&
            !(account->record->flags & ACCOUNT_EARLIER))
            *ARENA_PUSH(&accounting->scratch, all) = (struct entry){account, place, .key = place};
    }
    return all;
}

/* A framework gives its cache back when memory runs short, so that alone is no finding. */
static void mention_cache(const struct judge *judge, entries segments, const char *pool)
{
    const struct series *series = judge->marks->headline;
    if (!segments.count || !series || !series->can_judge)
        return;
    try_clock(judge, segments, series, NULL);
    double bytes = 0;
    EACH (entry, segments)
        bytes += entry->judgement.outcome == GROWTH_GROWS ? entry->growth->bytes : 0;
    if (bytes > 0)
        add_notice(judge->accounting->report, NOTICE_INFO,
                   "the cache of the pool %s grows by %s each %s, though its blocks in use do not",
                   pool, format_size((uint64_t)MIN(bytes, 0x1p63)).text, series->name);
}

/* JAX gives each array an event or two, on threads of its own. They are no cause beside the arrays.
 */
static void excuse_events(struct accounting *accounting, uint32_t pool)
{
    uint64_t blocks = 0;
    EACH_ACCOUNT (account, accounting)
        blocks += account->record->pool == pool ? account->record->history.most_count : 0;
    EACH_ACCOUNT (account, accounting)
        if (account->is_library && account->record->resource == RESOURCE_EVENT &&
            account->record->history.most_count <= 2 * blocks)
            account->growth = NULL;
}

/* A pool's growth is put on its blocks. Its segments are judged only if no block grows. */
static void judge_pool(const struct judge *judge, uint32_t pool)
{
    struct accounting *accounting = judge->accounting;
    const struct rec_pool *record = &accounting->recording->pools.items[pool];
    entries segments = entries_of(judge, pool);
    struct account *lead = NULL;
    EACH_ACCOUNT (account, accounting)
        if (account->record->pool == pool && account->growth && account->growth->conclusive &&
            (!lead || account->record->last_serial > lead->record->last_serial))
            lead = account;
    if (same_text(recording_text(accounting->recording, record->name), pool_rows[POOL_XLA].name))
        excuse_events(accounting, pool);
    if (lead) {
        /* A kept tensor holds on to all that it was computed from, so it was allocated last. */
        lead->growth->leads = record->is_framework && !lead->kept;
        EACH (entry, segments)
            if (entry->account->reason && !entry->account->kept)
                entry->account->reason = "the pool reserved it while its blocks grew";
    } else if (record->is_framework) {
        mention_cache(judge, segments, recording_text(accounting->recording, record->name));
    } else {
        judge_entries(judge, segments);
    }
}

static bool is_users_line(const struct account *account)
{
    return account->trace->site && account->trace->site->mine;
}

static int by_prominence(const struct call_node *a, const struct call_node *b)
{
    return COMPARE(is_users_line(a->account), is_users_line(b->account))
               ?: COMPARE(span_of(a), span_of(b));
}

/* Of the loops around the user's temporary that lasts longest: the outermost that is long enough,
 * and not a library's own if there is another. */
static const struct loop *find_main_loop(const struct judge *judge)
{
    struct call_node *longest = NULL;
    for (size_t i = 1; i < judge->accounting->accounts.count; i++) {
        struct call_node *leaf = judge->places[i];
        if (leaf->account && is_temporary(leaf->account->record) &&
            (!longest || by_prominence(leaf, longest) > 0))
            longest = leaf;
    }
    const struct loop *best = longest ? loop_around(judge->accounting, longest) : NULL;
    for (const struct loop *loop = best; loop && loop->outer; loop = loop->outer)
        if (loop->outer->passes >= LOOP_PASSES || loop->is_in_library)
            best = loop->outer;
    return best;
}

const struct loop *judge_accounts(struct accounting *accounting, const struct series_set *marks)
{
    find_set_up(accounting);
    struct judge judge = {accounting, marks, .places = call_tree_build(accounting)};
    EACH (series, marks->all)
        if (series->can_judge)
            judge.last_marked = MAX(judge.last_marked, series->record.last_serial);
    judge.main_loop = find_main_loop(&judge);
    judge_entries(&judge, entries_of(&judge, 0));
    for (uint32_t pool = 1; pool < accounting->recording->pools.count; pool++)
        judge_pool(&judge, pool);
    return judge.main_loop;
}
