/* Growth with no marks, on the clock of the loop around the suspects. */
#include "analysis/growth/judge.h"

#include <math.h>

enum {
    TRAINING_STEP = 8, /* allocations, at the least */
    CELLS = 32,        /* few enough that an account's own windows reach most of them */
};

struct inquiry {
    struct judge *judge;
    struct suspects suspects;
    const struct account *main; /* the one that allocates most often */
    struct rhythm rhythm;       /* its */
    struct stretch stretch;
    uint64_t longest_gap;
    struct rec_amount top; /* what they held after their latest allocations */
    uint64_t first_time, last_time;
    struct setting setting;
    struct course course;
};

static const struct recording *recording_of(const struct inquiry *inquiry)
{
    return inquiry->judge->books->recording;
}

static bool ever_holds(const struct rec_account *account)
{
    return !account->trends.refill_serial || account->trends.low_count;
}

static void take_in(struct inquiry *inquiry, const struct account *account)
{
    const struct rec_account *record = account->record;
    if (!inquiry->main || record->allocated.count > inquiry->main->record->allocated.count)
        inquiry->main = account;
    inquiry->stretch.first = MIN(inquiry->stretch.first, record->first_serial);
    inquiry->stretch.last = MAX(inquiry->stretch.last, record->last_serial);
    inquiry->stretch.allocations += record->allocated.count;
    inquiry->top.count += record->trends.top_count;
    inquiry->top.bytes += record->trends.top_bytes;
    inquiry->first_time = MIN(inquiry->first_time, record->first_time);
    inquiry->last_time = MAX(inquiry->last_time, record->last_time);
}

/* A buffer, or a few, for each worker thread is no loop's doing. */
static bool is_one_for_each_thread(const struct rec_account *account)
{
    uint64_t threads = (uint64_t)__builtin_popcountll(account->trends.threads);
    uint64_t count = account->allocated.count;
    return threads > LEAST_RISES &&
           (4 * threads >= 3 * count || count == 2 * threads || count == 3 * threads);
}

/* False if they cannot be growing. */
static bool survey(struct inquiry *inquiry)
{
    struct stretch *stretch = &inquiry->stretch;
    stretch->first = inquiry->first_time = UINT64_MAX;
    EACH (account, inquiry->suspects)
        if (ever_holds((*account)->record))
            take_in(inquiry, *account);
    if (!inquiry->main || stretch->allocations <= LEAST_RISES || stretch->last <= stretch->first ||
        is_one_for_each_thread(inquiry->main->record))
        return false;
    inquiry->rhythm = rhythm_of(recording_of(inquiry), inquiry->main->record);
    if (inquiry->rhythm.allocations == stretch->allocations) {
        stretch->rhythm = &inquiry->rhythm;
        inquiry->longest_gap = inquiry->main->record->trends.longest_gap;
    } else {
        inquiry->longest_gap = (stretch->last - stretch->first) / (stretch->allocations - 1);
        inquiry->longest_gap *= inquiry->suspects.count < 4 ? inquiry->suspects.count : 4;
    }
    return true;
}

/* With no loop to go by, the process's allocations are the clock. */
static const struct rhythm *clock_of(const struct inquiry *inquiry)
{
    const struct loop *loop = inquiry->setting.real ?: inquiry->setting.unit;
    return loop ? &loop->rhythm : NULL;
}

/* Cuts the clock's iterations after the warm-up into cells. Gives the number of their edges. */
static size_t lay_cells(const struct inquiry *inquiry, double moments[CELLS + 1])
{
    const struct rhythm *clock = clock_of(inquiry);
    const struct stretch *stretch = &inquiry->stretch;
    double iterations = (double)(clock ? clock->allocations : stretch->allocations);
    double first = MAX((double)inquiry->judge->books->options->warmup, 1);
    if (iterations < first + LEAST_RISES)
        return 0;
    size_t cells = (size_t)MIN(iterations - first, CELLS);
    for (size_t i = 0; i <= cells; i++) {
        double position = first + (iterations - first) * (double)i / (double)cells;
        moments[i] = clock ? rhythm_moment(clock, position)
                           : (double)stretch->first + (double)(stretch->last - stretch->first) *
                                                          (position - 1) / (iterations - 1);
    }
    moments[cells] = MAX(moments[cells], (double)stretch->last);
    return cells + 1;
}

static void add_course(struct course *course, const struct rhythm *rhythm, const double *moments)
{
    const struct rec_account_trends *own = &rhythm->record->trends;
    double end = moments[course->length - 1];
    /* What was let go only in the loop's last iteration, or after it, was held throughout. */
    bool held = (double)own->changed_serial >= moments[course->length - 2];
    double limit = held ? (double)MAX(own->changed_serial, rhythm->last) : end;
    for (size_t i = 0; i < course->length; i++) {
        double to = i + 1 < course->length ? MAX(moments[i + 1] - 1, moments[i]) : end;
        struct rec_amount low = rhythm_low(rhythm, MIN(moments[i], limit), MIN(to, limit));
        course->low[i].count += low.count;
        course->low[i].bytes += low.bytes;
    }
    rhythm_count_halves(rhythm, moments[0], moments[(course->length - 1) / 2], end, course);
}

static void plot(struct inquiry *inquiry)
{
    struct course *course = &inquiry->course;
    double moments[CELLS + 1];
    course->length = lay_cells(inquiry, moments);
    if (course->length == 0)
        return;
    EACH (account, inquiry->suspects) {
        struct rhythm rhythm = rhythm_of(recording_of(inquiry), (*account)->record);
        if (ever_holds(rhythm.record))
            add_course(course, &rhythm, moments);
    }
    const struct rec_account_trends *own = &inquiry->main->record->trends;
    course->refill_count = inquiry->stretch.rhythm ? own->refill_count : 0;
    for (size_t i = 0; i < course->length; i++) {
        course->at[i] = (double)i;
        if (moments[i] < (double)own->refill_serial)
            course->refill_at = (double)i + 1;
    }
}

static bool is_of_framework(const struct inquiry *inquiry)
{
    return is_framework_pool(inquiry->judge->books, inquiry->main->record->pool);
}

/* Whether the program did little more after the loop than wind up. A framework allocates more to
 * run a model once than to build it, so there a shorter loop may follow, such as an evaluation. */
static bool lasts_to_the_end(const struct inquiry *inquiry)
{
    const struct stretch *stretch = &inquiry->stretch;
    uint64_t allocations = recording_totals(recording_of(inquiry))->allocations;
    uint64_t tail = allocations > stretch->last ? allocations - stretch->last : 0;
    if (tail <= 2 * inquiry->longest_gap)
        return true;
    const struct loop *real = inquiry->setting.real;
    if (!real || real->rhythm.last > stretch->last + 2 * inquiry->longest_gap)
        return false;
    uint64_t length = stretch->last - stretch->first;
    if (is_of_framework(inquiry) && inquiry->longest_gap >= TRAINING_STEP)
        return tail <= length / 2;
    return tail <= length / 4 && !loops_begin_after(&inquiry->judge->loops, stretch->last);
}

/* A script's short last phase, such as gathering predictions, is not its loop. */
static bool is_last_phase(const struct inquiry *inquiry)
{
    uint64_t length = inquiry->stretch.last - inquiry->stretch.first;
    return length < inquiry->stretch.first / 3;
}

/* One line that runs a model of many layers, or generates many tokens: all that recurs is under
 * that line, and so is something that came only once, so the line itself did not recur. */
static bool is_within_one_call(const struct inquiry *inquiry)
{
    const struct books *books = inquiry->judge->books;
    const struct stretch *stretch = &inquiry->stretch;
    bool came_once = false;

    EACH_ACCOUNT (account, books) {
        const struct rec_account *record = account->record;
        if (!record->pool || account->is_library)
            continue;
        if (account->trace->site == inquiry->main->trace->site)
            came_once |= record->allocated.count == 1;
        else if (record->allocated.count > LEAST_RISES && record->first_serial < stretch->last &&
                 record->last_serial > stretch->first)
            return false;
    }
    return came_once;
}

/* How much of the unit's iterations the stretch's allocations are spread over. */
static double iterations_of(const struct inquiry *inquiry)
{
    const struct loop *unit = inquiry->setting.unit;
    if (!unit)
        return (double)inquiry->stretch.allocations;
    if (inquiry->setting.period)
        return (double)inquiry->stretch.allocations / (double)inquiry->setting.period;
    double all = (double)unit->rhythm.allocations;
    double before = rhythm_position(&unit->rhythm, (double)inquiry->stretch.first);
    return before > all / 3 ? all - before + 1 : all;
}

static uint64_t allocations_in_warmup(const struct inquiry *inquiry)
{
    uint64_t warmup = inquiry->judge->books->options->warmup;
    const struct loop *unit = inquiry->setting.unit;
    if (!unit || warmup == 0)
        return warmup;
    double moment =
        (double)rhythm_window_start(&unit->rhythm, (warmup - 1) / unit->rhythm.width + 1);
    return (uint64_t)MIN(rhythm_position(&inquiry->rhythm, moment), 0x1p63);
}

static struct rate rate_of(const struct inquiry *inquiry, double iterations)
{
    const struct rhythm *rhythm = inquiry->stretch.rhythm;
    if (!rhythm)
        return (struct rate){(double)inquiry->top.count / iterations,
                             (double)inquiry->top.bytes / iterations};
    uint64_t skipped = allocations_in_warmup(inquiry);
    if (inquiry->setting.period)
        return rhythm_kept(rhythm, inquiry->setting.period, skipped);
    struct rate each = rhythm_kept(rhythm, 1, skipped);
    double allocations = (double)rhythm->allocations;
    return (struct rate){each.count * allocations / iterations,
                         each.bytes * allocations / iterations};
}

static double hours_of(const struct inquiry *inquiry)
{
    uint64_t first = inquiry->first_time, last = inquiry->last_time;
    if (inquiry->setting.unit && !inquiry->setting.period)
        last = MAX(last, inquiry->setting.unit->rhythm.record->last_time);
    return hours_between(recording_of(inquiry), first, last);
}

static struct growth *describe(const struct inquiry *inquiry)
{
    struct arena *arena = &inquiry->judge->books->report->arena;
    struct growth *growth = ARENA_NEW(arena, struct growth);
    struct loop own = {.trace = inquiry->main->trace};
    double iterations = MAX(iterations_of(inquiry), 1), hours = hours_of(inquiry);
    struct rate rate = rate_of(inquiry, iterations);
    growth->unit = loop_unit(inquiry->setting.unit ?: &own, arena);
    growth->inferred = true;

    growth->iterations = (uint64_t)MIN(round(iterations), 0x1p63);
    growth->count = rate.count;
    growth->bytes = rate.bytes;
    growth->bytes_per_hour = rate.bytes * (iterations - 1) / hours;
    course_draw(&inquiry->course, growth, arena);
    return growth;
}

/* A search that leaked and was followed by a long refit, or a cache that filled? */
static void remember_unsure(const struct inquiry *inquiry)
{
    struct judge *judge = inquiry->judge;
    uint64_t allocations = recording_totals(recording_of(inquiry))->allocations;
    if (!inquiry->setting.has_run || inquiry->top.bytes <= judge->unsure.bytes ||
        inquiry->stretch.last - inquiry->stretch.first < allocations / 200)
        return;
    judge->unsure.account = inquiry->main;
    judge->unsure.count = inquiry->top.count;
    judge->unsure.bytes = inquiry->top.bytes;
}

struct growth *growth_by_loops(struct judge *judge, struct suspects suspects)
{
    struct inquiry inquiry = {.judge = judge, .suspects = suspects};
    if (!survey(&inquiry))
        return NULL;
    inquiry.setting = loops_around(&judge->loops, &inquiry.stretch);
    plot(&inquiry);
    if (!course_grows(&inquiry.course))
        return NULL;
    if (!lasts_to_the_end(&inquiry)) {
        remember_unsure(&inquiry);
        return NULL;
    }
    bool is_doubtful =
        is_of_framework(&inquiry) && (is_last_phase(&inquiry) || is_within_one_call(&inquiry));
    if (is_doubtful && recording_of(&inquiry)->state != STATE_RUNNING) {
        remember_unsure(&inquiry);
        return NULL;
    }
    struct growth *growth = describe(&inquiry);
    growth->conclusive = inquiry.setting.has_run && !is_doubtful;
    return growth;
}
