#include "analysis/growth/evidence.h"

#include "common/text.h"

#include <math.h>

enum {
    MANY_PASSES = 256,          /* more than a model has layers, or a library has things to load */
    MOST_STEPS_IN_MODEL = 4096, /* through its layers, or through a sequence */
    INNER_PASSES = 10,
    LIBRARY_POOL_SIZE = 64, /* Libraries make streams and events one by one, up to so many. */
    LEAST_COPY = 6,         /* blocks */
    POOL_ROUNDING = 512,
    NEIGHBOURS = 512,
};

typedef LIST(const struct account) account_span;

/* Accounts are in the order of their first use. Gives the index of the first after a moment. */
static size_t first_after(const struct accounting *accounting, uint64_t moment)
{
    size_t low = 1, high = accounting->accounts.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (accounting->recording->accounts.items[middle].first_serial > moment)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Evidence about a moment is sought only among the accounts that began near it, so that the time
 * for judging does not rise with the square of their number. */
static account_span accounts_between(const struct accounting *accounting, uint64_t near,
                                     uint64_t from, uint64_t to)
{
    size_t middle = first_after(accounting, near);
    size_t first = MAX(first_after(accounting, from), less(middle, NEIGHBOURS));
    size_t end = MIN(first_after(accounting, to), middle + NEIGHBOURS);
    return (account_span){accounting->accounts.items + first, less(end, first)};
}

/* ---- What the account is. */

/* Up to three buffers for each worker thread are bounded as the threads are. */
static bool is_one_for_each_thread(const struct rec_account *record)
{
    return threads_of(record) > LEAST_STEPS &&
           (double)record->allocated.count <= 3 * threads_of(record);
}

/* A cache that is full frees a block for each that it takes, and gets no higher. A thread that ends
 * frees its whole part at once, while the others go on. */
static bool has_begun_to_evict(const struct accounting *accounting,
                               const struct rec_account *record)
{
    const struct rec_account_history *own = &record->history;
    struct alloc_clock clock = alloc_clock_of(accounting->recording, record);
    double full = (double)own->refill_count, threads = threads_of(record);
    double since = (double)least_between(&clock, own->refill_serial, clock.last).count;
    return full > LEAST_STEPS && own->most_count <= own->refill_count + 1 &&
           full - since - 1 <= full / threads / 2 &&
           (threads == 1 || full < 0.9 * (double)clock.allocations);
}

/* Trials of rising size hold more at each mark, but nothing between two marks. */
static bool is_emptied_between_marks(const struct accounting *accounting,
                                     const struct candidate *candidate)
{
    if (!candidate->series || candidate->rise.shape == RISE_DROPPED)
        return false;
    const struct rec_series *series = &candidate->series->record;
    struct alloc_clock clock = alloc_clock_of(accounting->recording, candidate->account->record);
    uint64_t middle = series->windows[(candidate->series->last_window + 1) / 2].serial;
    uint64_t refill = clock.record->history.refill_serial;
    return refill && refill <= middle &&
           least_between(&clock, middle, MIN(clock.last, series->last_serial)).count == 0;
}

/* A copy that replaces the last one is made while that is still held, as with the best weights in a
 * search of ever deeper models. So one pass of the outermost loop doubles what the stack holds. */
static bool replaces_all_it_holds(const struct accounting *accounting,
                                  const struct candidate *candidate)
{
    struct alloc_clock clock = alloc_clock_of(accounting->recording, candidate->account->record);
    double passes = candidate->levels.end;
    for (const struct loop *loop = candidate->loop; loop; loop = loop->outer)
        passes = loop->passes;
    uint64_t most = clock.record->history.most_count;
    size_t window = less(clock.allocations, most / 2 + 1) / clock.width;
    uint64_t old = least_between(&clock, window_moment(&clock, less(window, 1)), clock.last).count;
    return old > LEAST_COPY && most >= 2 * old && 2 * clock.allocations >= 3 * most &&
           (double)most * passes <= 5 * (double)clock.allocations;
}

/* A buffer follows its input if temporaries get larger as it does, more often than the largest of
 * random sizes would; or if it is made anew in most passes, so that it carries nothing over. */
static bool follows_its_input(const struct accounting *accounting,
                              const struct candidate *candidate)
{
    const struct rec_account *record = candidate->account->record;
    if (!candidate->rise.in_bytes || (double)record->history.low_count > candidate->rise.steps / 2)
        return false;
    if (2 * (double)record->history.regrowths >= candidate->levels.end)
        return true;
    uint64_t steps = record->history.enlargements;
    account_span near = accounts_between(accounting, record->first_serial, 0, UINT64_MAX);
    EACH (account, near) {
        const struct rec_account *other = account->record;
        uint64_t its_steps = other->history.enlargements;
        if (other != record && !other->history.low_count && 2 * its_steps >= MAX(steps, 1) &&
            (its_steps == steps || (double)its_steps > 2 * log((double)other->allocated.count) + 3))
            return true;
    }
    return false;
}

/* A ring that is full may be refilled from another line, whose blocks then rise as the first line's
 * are freed. */
static bool may_replace_others(const struct accounting *accounting,
                               const struct candidate *candidate)
{
    const struct rec_account *record = candidate->account->record;
    uint64_t gap =
        less(record->last_serial, record->first_serial) / MAX(record->allocated.count, 1);
    uint64_t since = candidate->loop ? less(candidate->loop->first, 1) : 0;
    account_span earlier =
        accounts_between(accounting, record->first_serial, since, record->first_serial);
    EACH (account, earlier) {
        const struct rec_account *other = account->record;
        if (record->first_serial - other->last_serial <= 2 * gap &&
            other->history.largest_size == record->history.largest_size &&
            other->history.most_count >= record->history.most_count &&
            other->history.changed_serial >= record->first_serial)
            return true;
    }
    return false;
}

/* In a process that was joined late, a full queue or cache seems to fill until its earlier entries
 * are all gone. */
static bool may_replace_earlier(const struct recording *recording, const struct rec_account *record)
{
    uint64_t now = recording_totals(recording)->last_time;
    return rec_earlier_frees_of_late(&recording->header, now) > record->history.most_count / 4;
}

/* Libraries fill caches of their own as new inputs come, cuDNN leaves modules behind each handle,
 * and the events of work that is done wait for a thread that collects them now and then.
 * It takes more steps to tell that from a pile that rises with the user's calls. */
static bool may_be_a_librarys_cache(const struct candidate *candidate)
{
    const struct account *account = candidate->account;
    if (!account->is_library)
        return false;
    const struct rec_account *record = account->record;
    enum resource resource = record->resource;
    bool is_pooled = resource_classes[resource] == CLASS_HANDLE && resource != RESOURCE_CONTEXT;
    /* PyTorch makes 128 streams in one call. */
    bool came_at_once =
        candidate->loop && record->last_serial - record->first_serial < record->allocated.count;
    if (account->is_left_by_create || resource == RESOURCE_EVENT ||
        (is_pooled && (came_at_once || !candidate->rise.is_regular)))
        return candidate->rise.steps < MANY_PASSES;
    return (is_pooled || !candidate->rise.is_regular) && candidate->rise.steps < LIBRARY_POOL_SIZE;
}

/* ---- What the program did with the pile. */

static bool was_dropped(const struct rec_account *record)
{
    return !record->history.exit_count && !record->lost.count &&
           2 * record->live.count < record->history.top_count;
}

/* The moment at which the program dropped it, or else the end of time. */
static uint64_t held_until(const struct rec_account *record)
{
    return was_dropped(record) ? record->history.changed_serial : UINT64_MAX;
}

static bool joins_tensors(const struct account *account)
{
    const char *source = account->trace->site ? account->trace->site->source : NULL;
    return pattern_matches("cat(", source) || pattern_matches("concatenate(", source) ||
           pattern_matches("stack(", source);
}

/* After its last block, and while it was held, came one block of about its size. The drop or the
 * source must confirm that where chance could do the same: beside a model's training, and for
 * tensors that are too small to fill their blocks. */
static bool was_gathered(const struct accounting *accounting, const struct candidate *candidate)
{
    const struct rec_account *record = candidate->account->record;
    const struct rec_account_history *own = &record->history;
    if (own->top_count <= LEAST_STEPS || candidate->account->is_in_unused_graph)
        return false;
    account_span later =
        accounts_between(accounting, record->last_serial, record->last_serial, held_until(record));
    EACH (account, later) {
        bool is_confirmed = was_dropped(record) || joins_tensors(account);
        if (account->is_workspace || is_seen_through(account) ||
            account->record->allocated.count >= LOOP_PASSES ||
            (!is_confirmed && (!candidate->loop || candidate->loop->trains)))
            continue;
        uint64_t size = account->record->history.largest_size;
        uint64_t rounding = is_confirmed && record->pool ? POOL_ROUNDING * own->top_count : 0;
        if (size > less(own->top_bytes, rounding) / 3 && size / 3 < own->top_bytes)
            return true;
    }
    return false;
}

/* A pile that comes and goes is worth showing if work made it, and it took much of the run or of
 * the memory. */
static bool is_large_pile(const struct accounting *accounting, const struct candidate *candidate)
{
    const struct loop *loop = candidate->loop;
    if (loop && loop->allocations <= candidate->account->record->allocated.count &&
        2 * (double)loop->waits < loop->passes)
        return false;
    return 4 * threads_of(candidate->account->record) * candidate->rise.steps >=
               candidate->levels.end ||
           8 * candidate->account->record->history.most_bytes >
               recording_totals(accounting->recording)->peak_bytes;
}

/* ---- What the loop is. */

const struct rec_failure *last_failure(const struct recording *recording)
{
    EACH (failure, recording->failures)
        if (failure->count && !failure->injected &&
            failure->serial >= recording_totals(recording)->allocations)
            return failure;
    return NULL;
}

bool is_main_work(const struct accounting *accounting, const struct loop *loop)
{
    if (loop->is_in_library)
        return loop->passes >= (loop->is_in_model ? MOST_STEPS_IN_MODEL : MANY_PASSES) &&
               loop->busiest_temporary;
    const struct rec_failure *failure = last_failure(accounting->recording);
    return loop->trains || loop->passes >= MANY_PASSES ||
           (double)MAX(loop->busiest_temporary, loop->waits) >= INNER_PASSES * loop->passes ||
           (loop_works(loop) && failure && failure->serial <= loop->last + 1);
}

/* How much the program did after the loop while it held the pile, as a part of what the loop did:
 * in allocations, in passes of a later loop, or in waits, whichever is most. */
static double work_after(const struct accounting *accounting, const struct loop *loop,
                         const struct rec_account *record)
{
    const struct rec_totals *totals = recording_totals(accounting->recording);
    uint64_t until = MIN(held_until(record), totals->allocations);
    uint64_t allocations = less(until, loop->last), passes = 0;
    account_span later = accounts_between(accounting, loop->last, loop->last, until);
    EACH (account, later) {
        const struct rec_account *other = account->record;
        if (record->where.python && !other->where.python) /* The interpreter's exit made it. */
            allocations = less(allocations, other->allocated.count);
        else if (other->allocated.count >= LOOP_PASSES)
            passes = MAX(passes, other->allocated.count);
    }
    double part =
        MAX((double)allocations / (double)loop->allocations, (double)passes / loop->passes);
    /* Python allocates for all that it computes, and may wait for each buffer as it exits. */
    if (record->where.python)
        return part;
    double waits = (double)less(was_dropped(record) ? record->history.changed_waits : totals->waits,
                                loop->pacemaker.record->history.last_waits);
    double last_pass = 2 * (double)loop->waits / loop->passes + 2;
    return MAX(part, (waits - last_pass) / MAX(loop->passes, (double)loop->waits));
}

/* What was booked as the tracer joined the process is no work that it has seen. */
static uint64_t work_before(const struct accounting *accounting, const struct loop *loop)
{
    uint64_t allocations = loop->first;
    account_span first = accounts_between(accounting, 0, 0, loop->first);
    EACH (account, first)
        if (account->record->flags & ACCOUNT_EARLIER)
            allocations = less(allocations, account->record->allocated.count);
    return allocations;
}

/* With no marks, a steady rise may be a model that is built, or a last phase that gathers results.
 * Gives null where the loop rules that out. */
static const char *doubt_about_loop(const struct accounting *accounting, const struct loop *loop,
                                    const struct account *account, double after)
{
    const struct rec_account *record = account->record;
    const char *set_up =
        "it may be set-up; calling cumemtrace_mark in each iteration would settle it";
    if (account->may_be_set_up && !last_failure(accounting->recording))
        return set_up;
    if (loop->trains)
        return NULL;
    if (after > 0.25)
        return set_up;
    if (record->pool && loop->passes < MANY_PASSES &&
        loop->allocations < work_before(accounting, loop) / 3)
        return "it rose only in a last phase; cumemtrace_mark or a longer run would settle it";
    if (is_main_work(accounting, loop))
        return NULL;
    if (loop->passes < LOOP_PASSES)
        return "its loop is too short to tell; cumemtrace_mark or a longer run would settle it";
    /* A script may end by working out a figure or two, which is less than a pass. */
    uint64_t rest = less(recording_totals(accounting->recording)->allocations, loop->last);
    bool is_last = (double)rest < (record->pool ? (double)loop->allocations / loop->passes : 1);
    bool is_held = !was_dropped(record);
    /* Python allocates for all that it computes, so a loop that nothing follows is no set-up. In a
     * worker that its parent ended, that loop was its work, and no exit will show the leak. */
    bool needs_no_sign = record->where.python || accounting->process->stopped_by_parent;
    bool grows = loop_works(loop) ? is_last || is_held : after == 0 && is_held && needs_no_sign;
    return grows && !loop->is_in_library ? NULL : set_up;
}

/* A loop that only allocates, and that other work follows, builds something. */
static bool is_set_up(const struct loop *loop, const struct rec_account *record, double after)
{
    if (loop->is_in_library)
        return !loop_works(loop) || was_dropped(record) || after > 1;
    return !loop_works(loop) && loop->passes < MANY_PASSES && after > 0.25;
}

/* ---- The outcome. */

static struct judgement rising(const char *doubt)
{
    return (struct judgement){.outcome = GROWTH_RISING, .doubt = doubt};
}

static struct judgement explained(enum growth_outcome outcome, const char *doubt)
{
    return (struct judgement){.outcome = outcome, .doubt = doubt, .is_explained = true};
}

static struct judgement weigh_rise(struct accounting *accounting, const struct candidate *candidate,
                                   double after)
{
    const struct account *account = candidate->account;
    const struct rec_account *record = account->record;
    const struct loop *loop = candidate->loop;
    enum rise_shape shape = candidate->rise.shape;
    if (account->is_workspace || account->is_of_one_step || is_one_for_each_thread(record) ||
        has_begun_to_evict(accounting, record) || is_emptied_between_marks(accounting, candidate))
        return explained(GROWTH_NONE, NULL);
    if (account->bounded_by)
        return explained(GROWTH_BOUNDED,
                         accounting_printf(accounting, "it is held by %s", account->bounded_by));
    if (shape == RISE_DROPPED)
        return explained(is_large_pile(accounting, candidate) ? GROWTH_DROPPED : GROWTH_NONE,
                         "the program dropped it again, so it costs only the peak");
    if (follows_its_input(accounting, candidate) || replaces_all_it_holds(accounting, candidate))
        return explained(GROWTH_RISING, "it follows its input's size, as temporaries do; "
                                        "inputs of one size would settle it");
    if (shape == RISE_SLOWING)
        return rising("the rise is slowing; a longer run would show whether it levels off");
    if (shape == RISE_TOO_SHORT)
        return rising("it rose too few times to rule out chance; a longer run would settle it");
    if (was_gathered(accounting, candidate))
        return explained(GROWTH_DROPPED, "the program gathered it into one block");
    if (may_be_a_librarys_cache(candidate))
        return rising("it may be a library's own cache; a longer run would settle it");
    if (may_replace_earlier(accounting->recording, record))
        return rising("blocks from before tracing began are still being freed, so these may only "
                      "be taking their places; trace for longer");
    if (may_replace_others(accounting, candidate))
        return explained(GROWTH_RISING,
                         "it may be replacing another line's blocks; a longer run would settle it");
    const char *doubt = loop ? doubt_about_loop(accounting, loop, account, after) : NULL;
    return doubt ? rising(doubt) : (struct judgement){.outcome = GROWTH_GROWS};
}

struct judgement weigh_evidence(struct accounting *accounting, const struct candidate *candidate)
{
    const struct loop *loop = candidate->loop;
    if (candidate->rise.shape == RISE_NONE)
        return (struct judgement){0};
    double after = loop && !candidate->account->is_in_unused_graph
                       ? work_after(accounting, loop, candidate->account->record)
                       : 0;
    if (loop && is_set_up(loop, candidate->account->record, after))
        return (struct judgement){0};
    struct judgement judgement = weigh_rise(accounting, candidate, after);
    if (loop && loop->passes < LOOP_PASSES && !is_main_work(accounting, loop))
        judgement.is_faint = loop->is_in_library || !loop_works(loop) || after > 0;
    return judgement;
}
