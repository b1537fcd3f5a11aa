#include "analysis/growth/loops.h"

#include "common/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    UNIT_ITERATIONS = 32, /* what is rarer is taken for a side branch of the loop */
    MOST_TRIED = 48,
};

static int by_rarity(const void *left, const void *right)
{
    const struct rhythm *a = &((const struct loop *)left)->rhythm;
    const struct rhythm *b = &((const struct loop *)right)->rhythm;
    if (a->allocations != b->allocations)
        return a->allocations < b->allocations ? -1 : 1;
    return COMPARE(a->first, b->first);
}

static bool are_alike(const struct rhythm *a, const struct rhythm *b)
{
    double gap = (double)MIN(a->record->trends.longest_gap, b->record->trends.longest_gap);
    double half = (double)a->allocations / 2;
    return a->allocations == b->allocations && fabs((double)a->last - (double)b->last) <= gap &&
           fabs(rhythm_moment(a, half) - rhythm_moment(b, half)) <= gap;
}

/* The shortest stack names the loop, as it is the nearest to the loop's own line. */
static void join(struct loop *loop, const struct loop *more)
{
    loop->several |= loop->trace != more->trace;
    loop->frees |= more->frees;
    if (more->trace->stack.count < loop->trace->stack.count) {
        loop->trace = more->trace;
        loop->rhythm = more->rhythm;
    }
}

struct loops loops_find(struct books *books)
{
    struct loops loops = {0};
    EACH (account, books->accounts) {
        if (!account->record || account->record->allocated.count <= LEAST_RISES)
            continue;
        struct rhythm rhythm = rhythm_of(books->recording, account->record);
        *ARENA_PUSH(&books->scratch, loops.all) = (struct loop){
            .rhythm = rhythm, .trace = account->trace, .frees = rhythm_frees(&rhythm)};
    }
    if (loops.all.count == 0)
        return loops;
    struct loop *all = loops.all.items;
    qsort(all, loops.all.count, sizeof *all, by_rarity);
    size_t last = 0;
    for (size_t i = 1; i < loops.all.count; i++) {
        if (are_alike(&all[last].rhythm, &all[i].rhythm))
            join(&all[last], &all[i]);
        else
            all[++last] = all[i];
    }
    loops.all.count = last + 1;
    return loops;
}

/* Its iterations within the stretch, or 0 unless it runs all through it. */
static double iterations_in(const struct loop *loop, const struct stretch *stretch)
{
    const struct rhythm *rhythm = &loop->rhythm;
    uint64_t third = (stretch->last - stretch->first) / 3;
    if (rhythm->first > stretch->first + third || rhythm->last < stretch->last - third)
        return 0;
    double iterations = rhythm_position(rhythm, (double)stretch->last) -
                        rhythm_position(rhythm, (double)stretch->first) + 1;
    return iterations >= LEAST_RISES ? iterations : 0;
}

struct range {
    size_t from, to; /* windows */
};

/* What the account had allocated when a window of the loop began. */
static double made_by(const struct rhythm *account, const struct rhythm *loop, size_t window)
{
    double position = rhythm_position(account, (double)rhythm_window_start(loop, window));
    return account->width == 1 ? floor(position) : position;
}

/* Between the starts of its windows the account's position is a guess. In a periodic program that
 * is good to an iteration; in any, to a window. */
static bool has_period(const struct rhythm *account, const struct rhythm *loop, struct range range,
                       double period, bool closely)
{
    double start = made_by(account, loop, range.from);
    double slack = MIN((double)account->width - 0.5, closely ? 1.25 * period : INFINITY);
    for (size_t i = range.to; i > range.from; i--) {
        double expected = start + period * (double)((i - range.from) * loop->width);
        if (fabs(made_by(account, loop, i) - expected) > slack)
            return false;
    }
    return period >= 1;
}

/* The allocations in each iteration but the first, if that number is constant; else 0. */
static uint64_t period_in(const struct loop *loop, const struct stretch *stretch, bool closely)
{
    const struct rhythm *clock = &loop->rhythm, *account = stretch->rhythm;
    uint64_t whole =
        stretch->allocations % clock->allocations ? 0 : stretch->allocations / clock->allocations;
    if (!account)
        return whole;
    size_t from = 1, to = clock->used - 1;
    while (from < to && rhythm_window_start(clock, from) < account->first)
        from++;
    while (from < to && rhythm_window_start(clock, to) > account->last)
        to--;
    if (to <= from)
        return 0;
    struct range range = {from, to};
    if (has_period(account, clock, range, (double)whole, closely))
        return whole;
    double period = round((made_by(account, clock, to) - made_by(account, clock, from)) /
                          (double)((to - from) * clock->width));
    return period < 0x1p63 && has_period(account, clock, range, period, closely) ? (uint64_t)period
                                                                                 : 0;
}

/* An account that frees is a real loop itself, but the worst clock for it: on that, a workspace
 * that is regrown now and then grows in every iteration. */
static bool is_own_clock(const struct stretch *stretch)
{
    return stretch->rhythm && rhythm_frees(stretch->rhythm);
}

/* The rarest that is as frequent as the stretch's allocations, else the most frequent. */
static void find_real(const struct loops *loops, const struct stretch *stretch,
                      struct setting *setting)
{
    bool settled = false;
    EACH (loop, loops->all) {
        double iterations = loop->frees ? iterations_in(loop, stretch) : 0;
        if (iterations == 0)
            continue;
        if (!settled)
            setting->real = loop;
        settled |= !is_own_clock(stretch) && iterations + 1 >= (double)stretch->allocations;
        setting->has_run |= iterations >= LOOP_ITERATIONS;
        if (settled && setting->has_run)
            return;
    }
}

/* The rarest with enough iterations that the stretch keeps step with, else the most frequent. One
 * stack that never frees is no proof of a loop: it may be a leak on every tenth iteration. */
static void find_unit(const struct loops *loops, const struct stretch *stretch, bool closely,
                      struct setting *setting)
{
    size_t tried = 0;
    EACH (loop, loops->all) {
        if (setting->real && !loop->frees && !loop->several)
            continue;
        double iterations = iterations_in(loop, stretch);
        if (iterations == 0 || iterations > (double)stretch->allocations + 1)
            continue;
        uint64_t period = period_in(loop, stretch, closely);
        if (period) {
            setting->unit = loop;
            setting->period = period;
        }
        if ((period && iterations >= UNIT_ITERATIONS) || ++tried == MOST_TRIED)
            return;
    }
}

static bool is_only(const struct loop *loop, const struct stretch *stretch)
{
    return stretch->rhythm && loop->rhythm.record == stretch->rhythm->record && !loop->several;
}

struct setting loops_around(const struct loops *loops, const struct stretch *stretch)
{
    struct setting setting = {0};
    find_real(loops, stretch, &setting);
    find_unit(loops, stretch, true, &setting);
    if (!setting.unit || is_only(setting.unit, stretch))
        find_unit(loops, stretch, false, &setting);
    if (!setting.unit)
        setting.unit = setting.real;
    else if (!is_own_clock(stretch) && setting.unit->frees &&
             setting.unit->rhythm.allocations >= LOOP_ITERATIONS)
        setting.real = setting.unit;
    return setting;
}

struct loop *loops_main(const struct loops *loops)
{
    uint64_t longest = 0;
    EACH (loop, loops->all)
        if (loop->frees)
            longest = MAX(longest, loop->rhythm.last - loop->rhythm.first);
    struct loop *best = NULL;
    EACH (loop, loops->all)
        if (loop->frees && loop->rhythm.last - loop->rhythm.first >= longest / 2 &&
            (!best || best->rhythm.allocations < UNIT_ITERATIONS))
            best = loop;
    return best;
}

bool loops_begin_after(const struct loops *loops, uint64_t moment)
{
    EACH (loop, loops->all)
        if (loop->frees && loop->rhythm.first > moment &&
            loop->rhythm.allocations >= LOOP_ITERATIONS)
            return true;
    return false;
}

const char *place_of(const struct trace *trace, struct arena *arena)
{
    const struct frame *site = trace->site;
    if (site && site->file)
        return arena_printf(arena, "%s:%u", base_name(site->file), site->line);
    if (site && site->function)
        return site->function;
    if (site && site->module)
        return arena_printf(arena, "%s+0x%jx", site->module, (uintmax_t)site->offset);
    return "an unknown place";
}

const char *loop_unit(struct loop *loop, struct arena *arena)
{
    if (!loop->unit)
        loop->unit = arena_printf(arena, "call at %s", place_of(loop->trace, arena));
    return loop->unit;
}
