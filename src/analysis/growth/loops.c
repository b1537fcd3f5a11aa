/* A loop is a `for` or `while` in the user's source, or else a place in the call tree whose
 * children come round more often than the loops around it explain. */
#include "analysis/growth/loops.h"

#include "analysis/purpose/models.h"
#include "analysis/purpose/nesting.h"
#include "common/text.h"

#include <math.h>

/* A loop while it is worked out. Its body is some of the children of one node. */
struct survey {
    struct accounting *accounting;
    struct loop *loop;
    const struct call_node *top, *body; /* that node, and the first of those children */
    LIST(struct call_node *) leaves;
    const struct account *steadiest;
};

/* The part of the loop that was done when one of an account's windows began. Where nothing is
 * freed, the allocations may all be a cache's misses, so the waits tell the time if there are any.
 */
static double part_done(const struct loop *loop, const struct alloc_clock *clock, size_t window)
{
    if (!loop->busiest_temporary && loop_works(loop))
        return (double)(less(window_waits(clock, window), window_waits(&loop->pacemaker, 0)) + 1) /
               (double)(loop->waits + 1);
    return allocations_by(&loop->pacemaker, window_moment(clock, window)) /
           (double)loop->pacemaker.allocations;
}

/* Whether an account allocates all through the loop at one pace, as far as chance allows. */
static bool keeps_pace(const struct loop *loop, const struct alloc_clock *clock)
{
    double times = MIN((double)clock->allocations, loop->passes);
    double slack = 0.03 + 0.25 / sqrt(times) + 0.5 / times;
    uint64_t beats = loop->pacemaker.record->history.visits;
    if (beats && loop->pacemaker.allocations % beats != 0) /* It follows chance itself. */
        slack += 0.25 / sqrt((double)beats);
    size_t middle = clock->used / 2;
    double expected = ((double)(middle * clock->width) + 0.5) / (double)clock->allocations;
    return fabs(part_done(loop, clock, middle) - expected) <= slack &&
           part_done(loop, clock, clock->used) - part_done(loop, clock, 0) >=
               MAX(1 - 3 * slack, 0.4);
}

/* A pool takes a segment, and addresses to map it to, only now and then. However regularly it does,
 * that cannot count passes. */
static bool serves_a_pool(const struct account *account)
{
    return is_seen_through(account) ||
           (account->is_library && account->record->resource == RESOURCE_ADDRESS_RANGE);
}

static int by_steadiness(const struct account *a, const struct account *b)
{
    return COMPARE(serves_a_pool(b), serves_a_pool(a))
               ?: COMPARE(is_temporary(a->record), is_temporary(b->record))
               ?: COMPARE(a->record->history.visits, b->record->history.visits)
 ?: COMPARE(a->record->allocated.count, b->record->allocated.count);
}

static bool is_in_branch(const struct survey *survey, const struct call_node *leaf)
{
    while (leaf != survey->top && !leaf->is_conditional)
        leaf = leaf->parent;
    return leaf != survey->top;
}

/* Each pass may do more than the last, as when it runs all the hooks that have piled up. The
 * busiest account then races ahead, and a line that runs in every pass tells the time. */
static bool begins_longer_passes(const struct survey *survey, const struct call_node *leaf)
{
    struct alloc_clock clock = alloc_clock_of(survey->accounting->recording, leaf->account->record);
    if (!survey->top->loop_line || !gaps_lengthen(&clock))
        return false;
    EACH_CHILD (statement, survey->top)
        if (statement->entries > (double)leaf->allocations + 1)
            return false;
    return true;
}

/* How well the source and the gaps between its allocations show that it comes in every pass. */
static int standing_of(const struct survey *survey, const struct call_node *leaf)
{
    if (is_in_branch(survey, leaf) || serves_a_pool(leaf->account))
        return 0;
    return begins_longer_passes(survey, leaf) ? 2 : is_temporary(leaf->account->record);
}

/* Of the accounts that last through much of the loop, the steadiest. */
static void choose_pacemaker(struct survey *survey)
{
    struct loop *loop = survey->loop;
    uint64_t longest = 0;
    EACH (leaf, survey->leaves)
        longest = MAX(longest, span_of(*leaf));
    const struct account *best = NULL;
    int best_standing = 0;
    EACH (leaf, survey->leaves) {
        if (span_of(*leaf) < longest / 2)
            continue;
        int standing = standing_of(survey, *leaf);
        if (!best ||
            (COMPARE(standing, best_standing) ?: by_steadiness((*leaf)->account, best)) > 0) {
            best = (*leaf)->account;
            best_standing = standing;
        }
        if (is_temporary((*leaf)->account->record))
            loop->busiest_temporary = MAX(loop->busiest_temporary, (*leaf)->allocations);
    }
    survey->steadiest = best;
    loop->pacemaker = alloc_clock_of(survey->accounting->recording, best->record);
    loop->waits = less(best->record->history.last_waits, best->record->history.first_waits);
    loop->passes = (double)loop->allocations; /* at most, until they are counted */
}

/* Only what keeps pace with the loop can count its passes, and not its set-up or a cache in it. */
static void mark_paced_nodes(const struct survey *survey)
{
    EACH (leaf, survey->leaves) {
        const struct account *account = (*leaf)->account;
        struct alloc_clock clock = alloc_clock_of(survey->accounting->recording, account->record);
        if (serves_a_pool(account) || !keeps_pace(survey->loop, &clock))
            continue;
        bool always = true;
        for (struct call_node *node = *leaf; node != survey->top; node = node->parent) {
            always &= !node->is_conditional;
            node->paced_by = survey->loop;
            node->always_paced_by = always ? survey->loop : node->always_paced_by;
        }
    }
}

/* The least number of times that a line ran, from the user's own lines that it calls. Those show
 * their loops, but may return early. A native call allocates once, and a Python one may do so
 * several times. */
static double least_runs(const struct call_node *node)
{
    if (node->account)
        return node->parent->frame && node->parent->frame->python ? 0 : (double)node->allocations;
    double runs = node->frame->source ? node->entries : 0;
    EACH_CHILD (child, node)
        if (node->frame->source && !node->loop_line)
            runs = fmax(runs, least_runs(child));
    return runs;
}

/* A library's function that went on to something new after all that recurs was called only once. */
static bool was_called_once(const struct call_node *node)
{
    uint64_t recurs_until = 0;
    EACH_CHILD (child, node)
        recurs_until = MAX(recurs_until, child->last);
    return node->frame && !node->frame->python && !node->frame->mine && node->last > recurs_until;
}

/* So was one whose line was entered once or twice and then left for good, as a model leaves its
 * layers for its head. */
static bool was_left_for_good(const struct call_node *line)
{
    return line->frame && !line->frame->mine && line->entries < LEAST_STEPS &&
           line->parent->last > line->last;
}

static bool always_allocates(const struct call_node *node, const struct loop *loop)
{
    bool always = false;
    EACH_CHILD (child, node)
        always |= child->always_paced_by == loop;
    return always;
}

static double count_runs(const struct call_node *node, const struct loop *loop);

/* A coroutine's calls may overlap, and its lines then do not take turns. So each is counted alone,
 * by what it allocates itself or by its pace in the loop, if there is one. Gives 0 if none tells.
 */
static double coroutine_runs(const struct call_node *line, const struct loop *loop)
{
    double runs = INFINITY;
    EACH_CHILD (other, line->parent) {
        if (!line->coroutine || other->coroutine != line->coroutine || other->is_conditional)
            continue;
        if (loop && other->always_paced_by == loop)
            runs = fmin(runs, count_runs(other, loop));
        EACH_CHILD (leaf, other)
            if (leaf->account && !serves_a_pool(leaf->account))
                runs = fmin(runs, count_runs(leaf, loop));
    }
    return isinf(runs) ? 0 : runs;
}

/* How often a node's body ran, by the statements that run in every pass, or else by its branches.
 * Statements that take turns are entered once in each run. In a library that the body calls, those
 * that are entered more often than others lie in a loop of its own. */
static double count_runs(const struct call_node *node, const struct loop *loop)
{
    if (node->account)
        return (double)less(node->account->record->allocated.count,
                            node->account->record->history.continuations);
    const struct call_node *busiest = NULL;
    double least = INFINITY, most = 0;
    size_t paced = 0;
    bool always = always_allocates(node, loop), has_source = false;
    EACH_CHILD (child, node) {
        if ((always ? child->always_paced_by : child->paced_by) != loop)
            continue;
        if (child->account && child->account->record->history.calls)
            return (double)child->account->record->history.calls;
        paced++;
        has_source |= child->frame && child->frame->source;
        busiest = busiest && busiest->entries >= child->entries ? busiest : child;
        least = MIN(least, child->entries);
        most = fmax(most, fmax(child->entries, least_runs(child)));
    }
    if (!busiest)
        return 0;
    bool is_body = busiest->enclosing_loop == loop;
    if (!is_body && (was_called_once(node) || was_left_for_good(busiest)))
        return 1;
    double overlapping = coroutine_runs(busiest, loop);
    if (overlapping > 0)
        return MAX(most, overlapping);
    if (paced == 1 || (is_body ? busiest->entries : least) < 2)
        return busiest->loop_line ? busiest->entries
                                  : fmax(count_runs(busiest, loop), busiest->entries);
    return is_body || has_source ? most : least;
}

static bool is_backward_call(const struct call_node *node)
{
    const char *function = node->frame && !node->frame->mine ? node->frame->function : NULL;
    return same_text(function, "backward") || same_text(function, "grad");
}

/* A framework may call one function from several places, as for training and for evaluation. */
static double count_calls(const struct survey *survey, const struct call_node *line)
{
    double calls = 0;
    if (line->paced_by != survey->loop)
        return 0;
    for (const struct call_node *node = survey->top; (node = call_node_after(node, survey->top));)
        if (node->frame == line->frame && node->loop_line == line->loop_line)
            calls += fmax(count_runs(node->parent, survey->loop), node->entries);
    return calls;
}

/* What calls a lambda may have no frame, as map() has none. */
static bool is_callback(const struct call_node *node)
{
    const struct frame *caller = node->parent->frame;
    return node->frame && node->frame->mine && caller && (!caller->mine || is_lambda(node->frame));
}

/* A framework's loop counts by the user's function that it calls, or by backward(), whichever is
 * the rarer. */
static bool count_by_calls(const struct survey *survey)
{
    struct loop *loop = survey->loop;
    const struct call_node *best = NULL;
    double least = INFINITY;
    for (const struct call_node *node = survey->top; (node = call_node_after(node, survey->top));) {
        bool is_called = is_callback(node);
        if (!is_called && !is_backward_call(node))
            continue;
        double calls = is_called ? count_calls(survey, node) : node->entries + 0.5;
        if (calls >= LEAST_STEPS && calls < least) {
            least = calls;
            best = node;
        }
    }
    if (best) {
        loop->passes = floor(least);
        loop->unit = accounting_printf(survey->accounting, "call of %s()",
                                       best->frame->function ?: best->frame->module);
    }
    return best;
}

/* Where a Python library's source shows no loop, it was called again and again. Gives the user's
 * line that did so, unless the source of that shows that it ran only once. */
static const struct call_node *repeating_caller(struct accounting *accounting,
                                                const struct call_node *node)
{
    for (; !node->frame->mine; node = node->parent)
        if (!node->parent->frame || nesting_in_any_file(accounting, node->frame).depth)
            return NULL;
    const struct frame *caller = node->parent->frame;
    return !node->frame->source || (caller && !caller->mine) ? node : NULL;
}

/* Where all that keeps pace lies in a library's own loop, as in jax.tree.map, nothing shows where a
 * pass of the loop around that ends. */
static bool has_librarys_loop(const struct survey *survey, const struct call_node *node)
{
    const struct call_node *only = NULL;
    EACH_CHILD (child, node)
        if (child->paced_by == survey->loop)
            only = only ? node : child;
    if (!only || only == node || !only->frame)
        return false;
    return (only->frame->mine ? is_lambda(only->frame)
                              : nesting_in_any_file(survey->accounting, only->frame).depth) ||
           has_librarys_loop(survey, only);
}

/* One stack may allocate many times in a pass, as in models.append(Net().cuda()). If nothing else
 * tells the passes apart, the entries of the container that holds its blocks do. Where all that
 * allocates is in a branch, the other passes go unseen. */
static void name_by_source(const struct survey *survey)
{
    struct loop *loop = survey->loop;
    const struct account *steadiest = survey->steadiest;
    double held = (double)steadiest->record->history.most_count;
    bool is_hidden = has_librarys_loop(survey, survey->top);
    if (steadiest->blocks_in_entry > 1 && !loop->outer &&
        (is_hidden ? held >= 0.9 * loop->passes : held == loop->passes))
        loop->passes = round(held / (double)steadiest->blocks_in_entry);
    else if (is_hidden && count_by_calls(survey))
        return;
    const struct frame *frame = survey->top->frame;
    loop->unit = accounting_printf(
        survey->accounting, "%spass of the loop at %s:%u%s%s",
        always_allocates(survey->top, loop) ? "" : "allocating ", base_name(frame->file),
        survey->top->loop_line, frame->python ? "" : " in ", frame->python ? "" : frame->function);
}

/* The loop is in the function whose lines take turns, or else in the line that calls them. */
static const struct call_node *line_in_loop(const struct survey *survey)
{
    const struct call_node *body = survey->body, *next = body->next;
    bool take_turns =
        next && next->frame && body->frame && next->frame->function == body->frame->function;
    return take_turns ? body : survey->top;
}

static void name_by_function(const struct survey *survey, const struct call_node *line)
{
    struct loop *loop = survey->loop;
    if (count_by_calls(survey))
        return;
    loop->is_in_library = was_called_once(survey->top);
    while (line->frame && !line->frame->python && !line->frame->mine && line->parent->frame)
        line = line->parent;
    if (line->frame && line->frame->python && !line->frame->mine) {
        const struct call_node *caller = repeating_caller(survey->accounting, line);
        loop->is_in_library |= !caller;
        line = caller ?: line;
    }
    /* Its source shows no loop, so the function is called again and again, or a macro hides one. */
    const struct frame *frame = line->frame ?: &(struct frame){0};
    bool runs_once = same_text(frame->function, "main") || same_text(frame->function, "<module>");
    const char *name = frame->function ?: frame->module;
    const char *form = frame->source && !runs_once ? "call of %s()" : "pass of the loop in %s()";
    loop->unit = accounting_printf(survey->accounting, name ? form : "pass of a loop", name);
}

/* With no source, a native temporary that takes turns with one rarer stack may be an inner loop, or
 * the other may be a branch. Counting by the temporary gives a true rate in both cases. */
static bool may_be_a_branch(const struct survey *survey, const struct call_node *line)
{
    const struct rec_account *pacemaker = survey->loop->pacemaker.record;
    return survey->leaves.count == 2 && !(line->frame && line->frame->source) &&
           !pacemaker->where.python && is_temporary(pacemaker);
}

/* Such an account counts passes even if they differ so much in length that it keeps no pace. */
static bool comes_singly(const struct rec_account *record)
{
    return is_temporary(record) && record->history.visits == record->allocated.count;
}

static void survey_loop(struct accounting *accounting, struct call_node *top, struct loop *loop)
{
    struct survey survey = {.accounting = accounting, .loop = loop, .top = top};
    loop->came_round = !top->loop_line;
    EACH_CHILD (child, top) {
        if (child->enclosing_loop != loop)
            continue;
        survey.body = survey.body ?: child;
        EACH_CHILD (call, child)
            loop->came_round |= call->entries > 1;
        for (struct call_node *node = child; node; node = call_node_after(node, child))
            if (node->account)
                *ARENA_PUSH(&accounting->scratch, survey.leaves) = node;
    }
    choose_pacemaker(&survey);
    mark_paced_nodes(&survey);
    const struct call_node *line = line_in_loop(&survey);
    loop->passes = round(count_runs(top, loop));
    if (loop->passes < 1 || may_be_a_branch(&survey, line))
        loop->passes = (double)loop->pacemaker.allocations;
    if (top->loop_line)
        name_by_source(&survey);
    else
        name_by_function(&survey, line);
    /* A loop inside a model's forward() goes through its layers, whoever wrote it. */
    for (; line->frame; line = line->parent)
        loop->is_in_model |= same_text(line->frame->function, "forward");
    loop->is_in_library |= loop->is_in_model;
    EACH (leaf, survey.leaves) {
        const struct rec_account *record = (*leaf)->account->record;
        loop->trains |= is_in_backward(accounting, record) &&
                        (double)record->allocated.count >= loop->passes - 1;
        loop->generates |=
            (*leaf)->account->is_kv_cache && 2 * loop->passes >= (double)enlargements_of(record);
        /* What each pass allocates once tells the time better than a busier temporary. */
        if (((*leaf)->paced_by == loop || (top->loop_line && comes_singly(record))) &&
            (double)record->allocated.count == loop->passes)
            loop->pacemaker = alloc_clock_of(accounting->recording, record);
    }
}

/* In the source, all that stands in a loop is its body. Elsewhere, each set of children that recur
 * during the same time is one. */
static void share_out_children(struct accounting *accounting, struct call_node *node,
                               const struct loop *outer)
{
    struct loop *loop = NULL;
    EACH_CHILD (child, node) {
        if (!loop || child->first > loop->last) {
            loop = ARENA_NEW(&accounting->scratch, struct loop);
            *loop = (struct loop){.outer = outer, .first = child->first};
        }
        loop->last = node->loop_line ? node->last : MAX(loop->last, child->last);
        loop->allocations += child->allocations;
        child->enclosing_loop = loop;
    }
}

static const struct loop *loop_holding(struct accounting *accounting, struct call_node *node)
{
    struct call_node *top = node->parent;
    if (!top)
        return NULL;
    const struct loop *outer = loop_holding(accounting, top);
    double least = MAX(LEAST_STEPS, outer ? 1.5 * outer->passes : 0);
    double runs =
        node->account ? (double)node->allocations : fmax(node->entries, coroutine_runs(node, NULL));
    if (!top->loop_line && runs < least)
        return outer;
    if (!node->enclosing_loop)
        share_out_children(accounting, top, outer);
    if (!node->enclosing_loop->unit)
        survey_loop(accounting, top, node->enclosing_loop);
    return node->enclosing_loop->passes >= least ? node->enclosing_loop : outer;
}

const struct loop *loop_around(struct accounting *accounting, struct call_node *node)
{
    /* What recurs inside backward() goes through the layers. */
    for (struct call_node *above = node; above; above = above->parent)
        node = is_backward_call(above) ? above : node;
    return loop_holding(accounting, node);
}

/* What it held once its latest allocation had settled, if that is known. */
static bool final_level(const struct rec_account *record, const struct recording *recording,
                        struct rec_amount *level)
{
    const struct rec_account_history *own = &record->history;
    if (!own->refill_serial)
        *level = (struct rec_amount){own->top_count, own->top_bytes};
    else if (own->exit_count)
        *level = (struct rec_amount){own->exit_count, own->exit_bytes};
    else if (recording->state == STATE_EXITED && record->live.count >= MAX(own->low_count, 1))
        *level = record->live;
    else if (own->low_count == 1) /* Each block replaces the one before. */
        *level = (struct rec_amount){1, own->top_bytes - (own->top_count > 1 ? own->low_bytes : 0)};
    else
        return false;
    return true;
}

/* A pass gets one point. Single allocations tell what is held after it, and windows what is held
 * during it. The warm-up leaves only its last point. */
static void add_level(struct levels *levels, double at, struct rec_amount level, bool is_single,
                      double warmup)
{
    struct rec_amount *last = &levels->low[levels->length - 1];
    if (floor(at) <= floor(levels->at[levels->length - 1])) {
        last->count = is_single ? level.count : MIN(level.count, last->count);
        last->bytes = is_single ? level.bytes : MIN(level.bytes, last->bytes);
        return;
    }
    if (at <= warmup)
        levels->length = 0;
    levels_append(levels, at, level);
}

/* The allocations in each pass. The last pass may have been cut short when memory ran out. */
static double each_pass(const struct loop *loop, const struct recording *recording, double made)
{
    double each = made / loop->passes, full = floor(made / (loop->passes - 1));
    bool was_cut = recording->failures.count > 1 && fabs(full * loop->passes - made) <= full;
    return was_cut && each != floor(each) ? full : each;
}

struct levels loop_levels(const struct loop *loop, const struct accounting *accounting,
                          const struct rec_account *record)
{
    struct alloc_clock clock = alloc_clock_of(accounting->recording, record);
    double all = (double)clock.allocations, each = each_pass(loop, accounting->recording, all);
    double width = (double)clock.width, warmup = (double)accounting->options->warmup;
    /* If it allocates equally often in each pass, its own allocations count the passes exactly. */
    bool is_exact = each == floor(each) && keeps_pace(loop, &clock);
    bool is_single = clock.width == 1, refills = record->history.refill_serial;
    /* The blocks that each pass replaces came in the first window, and are no part of a rise. */
    bool has_working_set = refills && record->history.refill_count < clock.width;
    double reach = part_done(loop, &clock, clock.used) - part_done(loop, &clock, 0);
    double window = is_single ? 0 : width / each * reach;
    struct levels levels = {.length = 1,
                            .at = {is_single ? MIN(warmup, loop->passes) : 0},
                            .window = MAX(ceil(window), is_exact ? 1 : 2),
                            .enlargements = (double)enlargements_of(record)};
    for (size_t i = 1; i <= clock.used; i++) {
        struct rec_amount level = window_low(&clock, i);
        double made = MIN((double)i * width, all);
        double at = is_exact ? made / each
                             : loop->passes * part_done(loop, &clock, is_single ? i - 1 : i) + 1e-9;
        bool is_final = i == clock.used, is_rough = refills || !is_exact;
        /* An unfinished pass or window may not have seen its low yet. */
        if ((is_single && is_exact && at != floor(at)) ||
            (is_final && !final_level(record, accounting->recording, &level)) ||
            (window >= 1 && (is_final ? is_rough : refills && made + width > all)))
            continue;
        if (window < 1 && is_rough)
            at = is_final && !is_single ? ceil(at - 2e-9) : floor(at);
        add_level(&levels, at, level, is_single, has_working_set && i == 1 ? at : warmup);
    }
    levels.end = MAX(loop->passes, levels.at[levels.length - 1]);
    return levels;
}
