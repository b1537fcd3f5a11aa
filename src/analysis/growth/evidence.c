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

/* A candidate, with what the questions below need to know of its account. */
struct pile {
    const struct candidate *on;
    const struct loop *loop;
    const struct rec_account *record;
    const struct rec_account_history *own;
    const struct rec_totals *totals;
    struct alloc_clock clock;
    double threads;
    bool was_dropped;    /* by the program, and not by Python's exit or a teardown */
    uint64_t held_until; /* a moment */
};

typedef LIST(const struct account) account_span;

/* The accounts whose first use lies near a moment; they are in that order. Evidence is sought only
 * among those, so that the time for judging does not rise with the square of their number. */
static account_span accounts_near(const struct pile *pile, uint64_t moment)
{
    const struct accounting *accounting = pile->on->accounting;
    size_t low = 1, high = accounting->accounts.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (accounting->recording->accounts.items[middle].first_serial > moment)
            high = middle;
        else
            low = middle + 1;
    }
    size_t first = 1 + less(low, NEIGHBOURS);
    return (account_span){accounting->accounts.items + first,
                          MIN(low + NEIGHBOURS, accounting->accounts.count) - first};
}

static bool began_between(const struct account *account, uint64_t after, uint64_t until)
{
    return account->record->first_serial > after && account->record->first_serial <= until;
}

/* ---- Has it a bound? */

static bool is_a_few_for_each_thread(const struct pile *pile)
{
    return pile->threads > LEAST_STEPS && (double)pile->clock.allocations <= 3 * pile->threads;
}

/* A cache that is full frees a block for each that it takes, and gets no higher. A thread that ends
 * frees its whole part at once, while the others go on. */
static bool has_begun_to_evict(const struct pile *pile)
{
    const struct rec_account_history *own = pile->own;
    double full = (double)own->refill_count;
    double since = (double)least_between(&pile->clock, own->refill_serial, pile->clock.last).count;
    return full > LEAST_STEPS && own->most_count <= own->refill_count + 1 &&
           full - since - 1 <= full / pile->threads / 2 &&
           (pile->threads == 1 || full < 0.9 * (double)pile->clock.allocations);
}

/* Libraries fill caches of their own as new inputs come, cuDNN leaves modules behind each handle,
 * the events of work that is done wait for a thread that collects them, and PyTorch makes 128
 * streams in one call. It takes more steps to tell that from a pile. */
static bool may_be_a_librarys_cache(const struct pile *pile)
{
    const struct account *account = pile->on->account;
    enum resource resource = pile->record->resource;
    bool is_pooled = resource_classes[resource] == CLASS_HANDLE && resource != RESOURCE_CONTEXT;
    bool is_uneven = !pile->on->rise.is_regular;
    bool came_at_once =
        pile->loop && pile->clock.last - pile->clock.first < pile->clock.allocations;
    if (account->is_left_by_create || resource == RESOURCE_EVENT ||
        (is_pooled && (is_uneven || came_at_once)))
        return account->is_library && pile->on->rise.steps < MANY_PASSES;
    return account->is_library && (is_pooled || is_uneven) &&
           pile->on->rise.steps < LIBRARY_POOL_SIZE;
}

/* ---- Does a pass carry anything over to the next? */

/* Trials of rising size hold more at each mark, but free it again from early on, and to the last.
 */
static bool is_emptied_between_marks(const struct pile *pile)
{
    const struct series *series = pile->on->series;
    if (!series || pile->on->rise.shape == RISE_DROPPED)
        return false;
    const struct rec_series_window *marks = series->record.windows;
    uint64_t refill = pile->own->refill_serial,
             end = MIN(pile->clock.last, series->record.last_serial);
    return refill && refill <= marks[(series->last_window + 1) / 2].serial &&
           least_between(&pile->clock, marks[series->last_window - 1].serial, end).count == 0;
}

static double outermost_passes(const struct pile *pile)
{
    double passes = pile->on->levels.end;
    for (const struct loop *loop = pile->loop; loop; loop = loop->outer)
        passes = loop->passes;
    return passes;
}

/* A rise that lies within the last passes of an outer loop, because the inner one ran far longer
 * there than before, has carried nothing over either. */
static bool is_of_one_long_run(const struct pile *pile)
{
    const struct loop *outer = pile->loop ? pile->loop->outer : NULL;
    if (!outer || outer->passes <= LEAST_STEPS || pile->on->account->is_in_unused_graph)
        return false;
    double steps = pile->on->rise.steps, usual = (pile->loop->passes - steps) / (outer->passes - 1);
    uint64_t lately = window_moment(&outer->pacemaker, less(outer->pacemaker.used, 2));
    return steps > 4 * usual && usual > 1 &&
           8 * least_between(&pile->clock, lately, pile->clock.last).count < pile->own->most_count;
}

/* A copy that replaces the last one is made while that is still held, as with the best weights in a
 * search of ever deeper models. So one pass of the outermost loop doubles what the stack holds. */
static bool replaces_all_it_holds(const struct pile *pile)
{
    const struct alloc_clock *clock = &pile->clock;
    uint64_t most = pile->own->most_count;
    size_t window = less(clock->allocations, most / 2 + 1) / clock->width;
    uint64_t old = least_between(clock, window_moment(clock, less(window, 1)), clock->last).count;
    return old > LEAST_COPY && most >= 2 * old && 2 * clock->allocations >= 3 * most &&
           (double)most * outermost_passes(pile) <= 5 * (double)clock->allocations;
}

/* A buffer follows its input if temporaries get larger as it does, more often than the largest of
 * random sizes would; or if it is made anew in most passes. */
static bool follows_its_input(const struct pile *pile)
{
    if (!pile->on->rise.in_bytes)
        return false;
    uint64_t steps = pile->own->enlargements;
    account_span near = accounts_near(pile, pile->clock.first);
    EACH (account, near) {
        const struct rec_account *other = account->record;
        uint64_t its_steps = other->history.enlargements;
        if (!other->history.low_count && 2 * its_steps >= MAX(steps, 1) &&
            (its_steps == steps || (double)its_steps > 2 * log((double)other->allocated.count) + 3))
            return true;
    }
    return 2 * (double)pile->own->regrowths >= pile->on->levels.end;
}

/* A ring that is full may be refilled from another line, whose blocks then rise as the first line's
 * are freed. */
static bool may_replace_others(const struct pile *pile)
{
    uint64_t first = pile->clock.first, gap = (pile->clock.last - first) / pile->clock.allocations;
    account_span near = accounts_near(pile, first);
    EACH (account, near) {
        const struct rec_account_history *other = &account->record->history;
        if ((!pile->loop || account->record->first_serial >= pile->loop->first) &&
            first - account->record->last_serial <= 2 * gap && other->changed_serial >= first &&
            other->largest_size == pile->own->largest_size &&
            other->most_count >= pile->own->most_count)
            return true;
    }
    return false;
}

/* ---- Did the program use it? */

static bool joins_tensors(const struct account *account)
{
    const char *source = account->trace->site ? account->trace->site->source : NULL;
    return pattern_matches("cat(", source) || pattern_matches("concatenate(", source) ||
           pattern_matches("stack(", source);
}

/* After its last block, and while it was held, came one block of about its size. The drop or the
 * source must confirm that where chance could do the same: beside a model's training, and for
 * tensors that are too small to fill their blocks. */
static bool was_gathered(const struct pile *pile)
{
    if (pile->own->top_count <= LEAST_STEPS || pile->on->account->is_in_unused_graph)
        return false;
    account_span near = accounts_near(pile, pile->clock.last);
    EACH (account, near) {
        if (!began_between(account, pile->clock.last, pile->held_until) || account->is_workspace ||
            is_seen_through(account) || account->record->allocated.count >= LOOP_PASSES)
            continue;
        bool is_confirmed = pile->was_dropped || joins_tensors(account);
        uint64_t size = account->record->history.largest_size, most = pile->own->top_bytes;
        uint64_t rounding =
            is_confirmed && pile->record->pool ? POOL_ROUNDING * pile->own->top_count : 0;
        if ((is_confirmed || (pile->loop && !pile->loop->trains)) &&
            size > less(most, rounding) / 3 && size / 3 < most)
            return true;
    }
    return false;
}

/* The waits between the loop's last pass and the time when the process had made so many. */
static double waits_after(const struct loop *loop, uint64_t until)
{
    double last_pass = 2 * (double)loop->waits / loop->passes + 2;
    return (double)less(until, loop->pacemaker.record->history.last_waits) - last_pass;
}

/* Before the pile was freed, there was a wait for each block that the loop kept, as when results
 * are copied to the host. Other pools than these two may wait for each block as they free it. */
static bool was_read_back(const struct pile *pile)
{
    const struct account *own = pile->on->account;
    if (!own->may_be_read_back ||
        !(same_text(own->pool, "PyTorch") || same_text(own->pool, "CuPy")))
        return false;
    /* What only a few passes left is a backlog, though it is worked off in the end. */
    if (2 * (double)pile->own->most_count < outermost_passes(pile))
        return false;
    double blocks = 0;
    account_span near = accounts_near(pile, pile->clock.first);
    EACH (account, near) {
        const struct rec_account *other = account->record;
        bool is_kept =
            other->live.count || waits_after(pile->loop, other->history.changed_waits) > 0;
        if (other->pool && is_kept && other->last_serial >= pile->loop->first &&
            2 * other->history.most_count >= pile->own->most_count)
            blocks += (double)other->history.most_count;
    }
    return waits_after(pile->loop, pile->own->changed_waits) > 0.8 * blocks;
}

/* A pile that comes and goes is worth showing if work made it, and it took much of a thread's run
 * or of the memory. */
static bool is_large(const struct pile *pile)
{
    const struct loop *loop = pile->loop;
    if (loop && loop->allocations <= pile->clock.allocations &&
        2 * (double)loop->waits < loop->passes)
        return false;
    return 4 * pile->threads * pile->on->rise.steps >= pile->on->levels.end ||
           8 * pile->own->most_bytes > pile->totals->peak_bytes;
}

/* ---- Is its loop the program's work? */

const struct rec_failure *last_failure(const struct recording *recording)
{
    EACH (failure, recording->failures)
        if (!failure->injected && failure->serial >= recording_totals(recording)->allocations)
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
static double work_after(const struct pile *pile)
{
    const struct loop *loop = pile->loop;
    uint64_t allocations = less(pile->held_until, loop->last), passes = 0;
    account_span near = accounts_near(pile, loop->last);
    EACH (account, near) {
        const struct rec_account *other = account->record;
        if (!began_between(account, loop->last, pile->held_until))
            continue;
        if (pile->record->where.python &&
            !other->where.python) /* The interpreter's exit made it. */
            allocations = less(allocations, other->allocated.count);
        else if (other->allocated.count >= LOOP_PASSES)
            passes = MAX(passes, other->allocated.count);
    }
    double part =
        MAX((double)allocations / (double)loop->allocations, (double)passes / loop->passes);
    /* Python allocates for all that it computes, and may wait for each buffer as it exits. */
    if (pile->record->where.python)
        return part;
    uint64_t until = pile->was_dropped ? pile->own->changed_waits : pile->totals->waits;
    return MAX(part, waits_after(loop, until) / MAX(loop->passes, (double)loop->waits));
}

/* With no marks, a steady rise may be a model that is built, or a last phase that gathers results.
 * Gives null where the loop rules that out. */
static const char *doubt_about_loop(const struct pile *pile, double after)
{
    const struct accounting *accounting = pile->on->accounting;
    const struct loop *loop = pile->loop;
    const char *set_up =
        "it may be set-up; calling cumemtrace_mark in each iteration would settle it";
    if (pile->on->account->may_be_set_up && !last_failure(accounting->recording))
        return set_up;
    if (loop->trains)
        return NULL;
    if (after > 0.25)
        return set_up;
    /* A list that an inner loop extends should perhaps have been emptied after each use. */
    if ((pile->on->account->is_read_whole || was_read_back(pile)) &&
        (double)pile->own->most_count <= 2 * loop->passes && !last_failure(accounting->recording))
        return "the program goes through all of it, and so may need it; calling cumemtrace_mark in "
               "each iteration would settle it";
    /* What was booked as the tracer joined the process is no work that it has seen. */
    uint64_t before = loop->first;
    account_span first = accounts_near(pile, 0);
    EACH (account, first)
        if (account->record->flags & ACCOUNT_EARLIER)
            before = less(before, account->record->allocated.count);
    if (pile->record->pool && loop->passes < MANY_PASSES && loop->allocations < before / 3)
        return "it rose only in a last phase; cumemtrace_mark or a longer run would settle it";
    if (is_main_work(accounting, loop))
        return NULL;
    if (loop->passes < LOOP_PASSES)
        return "its loop is too short to tell; cumemtrace_mark or a longer run would settle it";
    /* A script may end by working out a figure or two, which is less than a pass. */
    double rest = (double)less(pile->totals->allocations, loop->last);
    bool is_last = rest < (pile->record->pool ? (double)loop->allocations / loop->passes : 1);
    /* Python allocates for all that it computes, so a loop that nothing follows is no set-up. In a
     * worker that its parent ended, that loop was its work, and no exit will show the leak. */
    bool needs_no_sign = pile->record->where.python || accounting->process->stopped_by_parent;
    bool grows = loop_works(loop)
                     ? is_last || !pile->was_dropped
                     : after == 0 && needs_no_sign &&
                           (!pile->was_dropped || pile->on->account->is_in_unused_graph);
    return grows && !loop->is_in_library ? NULL : set_up;
}

/* A loop that only allocates, and that other work follows, builds something. */
static bool is_set_up(const struct pile *pile, double after)
{
    if (pile->loop->is_in_library)
        return !loop_works(pile->loop) || pile->was_dropped || after > 1;
    return !loop_works(pile->loop) && pile->loop->passes < MANY_PASSES && after > 0.25;
}

/* ---- The outcome. */

static struct judgement rising(const char *doubt)
{
    return (struct judgement){.outcome = doubt ? GROWTH_RISING : GROWTH_GROWS, .doubt = doubt};
}

static struct judgement explained(enum growth_outcome outcome, const char *doubt)
{
    return (struct judgement){.outcome = outcome, .doubt = doubt, .is_explained = true};
}

static struct judgement weigh_rise(const struct pile *pile, double after)
{
    struct accounting *accounting = pile->on->accounting;
    const struct account *account = pile->on->account;
    enum rise_shape shape = pile->on->rise.shape;
    if (account->is_workspace || account->defers_free || account->is_of_one_step ||
        is_a_few_for_each_thread(pile) || has_begun_to_evict(pile) ||
        is_emptied_between_marks(pile))
        return explained(GROWTH_NONE, NULL);
    if (account->bounded_by)
        return explained(GROWTH_BOUNDED,
                         accounting_printf(accounting, "it is held by %s", account->bounded_by));
    if (shape == RISE_DROPPED)
        return explained(is_large(pile) ? GROWTH_DROPPED : GROWTH_NONE,
                         "the program dropped it again, so it costs only the peak");
    if (is_of_one_long_run(pile) || (account->awaits_backward && pile->loop))
        return explained(last_failure(accounting->recording) ? GROWTH_NONE
                         : pile->was_dropped                 ? GROWTH_DROPPED
                                                             : GROWTH_RISING,
                         "it is the work of one long step");
    bool follows_input = follows_its_input(pile);
    /* A compiler's trials of ever larger kernels, say, are over and have left nothing. */
    if (follows_input && pile->was_dropped && pile->loop &&
        less(pile->totals->allocations, pile->loop->last) > pile->loop->allocations)
        return explained(GROWTH_NONE, NULL);
    if (follows_input || replaces_all_it_holds(pile))
        return explained(GROWTH_RISING, "it follows its input's size, as temporaries do; "
                                        "inputs of one size would settle it");
    if (pile->on->rise.in_bytes && pile->loop && pile->loop->generates && !pile->loop->trains)
        return explained(GROWTH_RISING, "it follows the length of one sequence, as its KV cache "
                                        "does; generating several would settle it");
    if (shape == RISE_SLOWING)
        return rising("the rise is slowing; a longer run would show whether it levels off");
    if (shape == RISE_TOO_SHORT)
        return rising("it rose too few times to rule out chance; a longer run would settle it");
    if (was_gathered(pile))
        return explained(GROWTH_DROPPED, "the program gathered it into one block");
    if (may_be_a_librarys_cache(pile))
        return rising("it may be a library's own cache; a longer run would settle it");
    /* In a process that was joined late, a full queue seems to fill until its old entries are gone.
     */
    if (rec_earlier_frees_of_late(&accounting->recording->header, pile->totals->last_time) >
        pile->own->most_count / 4)
        return rising("blocks from before tracing began are still being freed, so these may only "
                      "be taking their places; trace for longer");
    if (may_replace_others(pile))
        return explained(GROWTH_RISING,
                         "it may be replacing another line's blocks; a longer run would settle it");
    return rising(pile->loop ? doubt_about_loop(pile, after) : NULL);
}

struct judgement weigh_evidence(const struct candidate *on)
{
    const struct recording *recording = on->accounting->recording;
    const struct rec_account *record = on->account->record;
    const struct loop *loop = on->loop;
    struct pile pile = {on,
                        loop,
                        record,
                        &record->history,
                        recording_totals(recording),
                        alloc_clock_of(recording, record),
                        .threads = threads_of(record)};
    pile.was_dropped = !pile.own->exit_count && !record->lost.count &&
                       2 * record->live.count < pile.own->top_count;
    pile.held_until = pile.was_dropped ? pile.own->changed_serial : pile.totals->allocations;
    /* Nothing that follows can use a graph but backward(). */
    double after = loop && !on->account->is_in_unused_graph ? work_after(&pile) : 0;
    if (loop && is_set_up(&pile, after))
        return (struct judgement){0};
    struct judgement judgement = weigh_rise(&pile, after);
    if (loop && loop->passes < LOOP_PASSES && !is_main_work(on->accounting, loop))
        judgement.is_faint = loop->is_in_library || !loop_works(loop) || after > 0;
    return judgement;
}
