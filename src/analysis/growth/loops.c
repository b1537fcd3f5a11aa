/* A loop is a `for` or `while` in the user's source, or else a place in the call tree whose
 * children come round more often than the loops around it explain. */
#include "analysis/growth/loops.h"

#include "common/text.h"

#include <math.h>

/* A loop while it is worked out. Its body is some of the children of one node. */
struct survey {
    struct accounting *accounting;
    struct loop *loop;
    struct call_node *top;
    LIST(struct call_node *) leaves;
};

/* The part of the loop that was done when one of an account's windows began. Where nothing is
 * freed, the allocations may all be a cache's misses, so the waits tell the time if there are any.
 */
static double part_done(const struct loop *loop, const struct alloc_clock *clock, size_t window)
{
    if (!loop->busiest_temporary && loop->waits >= LOOP_PASSES && loop_works(loop))
        return (double)(less(window_waits(clock, window), window_waits(&loop->pacemaker, 0)) + 1) /
               (double)(loop->waits + 1);
    return allocations_by(&loop->pacemaker, window_moment(clock, window)) /
           (double)loop->pacemaker.allocations;
}

/* Whether an account allocates all through the loop at one pace, as far as chance allows. */
static bool keeps_pace(const struct loop *loop, const struct alloc_clock *clock)
{
    uint64_t visits = clock->record->history.visits;
    double times = (double)(visits > 1 ? visits : clock->allocations);
    times = loop->passes > 0 ? MIN(times, loop->passes) : times;
    double slack = 0.03 + 0.25 / sqrt(times) + 0.5 / times;
    uint64_t beats = loop->pacemaker.record->history.visits;
    if (beats > 1 && loop->pacemaker.allocations % beats != 0) /* It follows chance itself. */
        slack += 0.25 / sqrt((double)beats);
    size_t middle = clock->used / 2;
    double expected = ((double)(middle * clock->width) + 0.5) / (double)clock->allocations;
    return clock->allocations >= LEAST_STEPS &&
           fabs(part_done(loop, clock, middle) - expected) <= slack &&
           part_done(loop, clock, clock->used) - part_done(loop, clock, 0) >= 1 - 3 * slack;
}

static void gather_leaves(struct survey *survey)
{
    struct loop *loop = survey->loop;
    EACH_CHILD (child, survey->top) {
        if (child->enclosing_loop != loop)
            continue;
        loop->first = loop->first ?: child->first;
        loop->last = MAX(loop->last, child->last);
        loop->allocations += child->allocations;
        for (struct call_node *node = child; node; node = call_node_after(node, child))
            if (node->account)
                *ARENA_PUSH(&survey->accounting->scratch, survey->leaves) = node;
    }
}

static int by_steadiness(const struct rec_account *record, const struct rec_account *best)
{
    int order = COMPARE(is_temporary(record), is_temporary(best));
    order = order ?: COMPARE(record->history.visits, best->history.visits);
    return order ?: COMPARE(record->allocated.count, best->allocated.count);
}

/* The most visited of the accounts that last through much of the loop; a temporary if there is one.
 */
static void choose_pacemaker(struct survey *survey)
{
    uint64_t longest = 0;
    EACH (leaf, survey->leaves)
        if ((*leaf)->allocations >= LEAST_STEPS)
            longest = MAX(longest, less((*leaf)->last, (*leaf)->first));
    const struct rec_account *best = NULL;
    EACH (leaf, survey->leaves) {
        const struct rec_account *record = (*leaf)->account->record;
        if (less((*leaf)->last, (*leaf)->first) >= longest / 2 &&
            (!best || by_steadiness(record, best) > 0))
            best = record;
    }
    survey->loop->pacemaker = alloc_clock_of(survey->accounting->recording, best);
    EACH (leaf, survey->leaves)
        if (is_temporary(best) && is_temporary((*leaf)->account->record))
            survey->loop->busiest_temporary =
                MAX(survey->loop->busiest_temporary, (*leaf)->allocations);
    survey->loop->waits = less(best->history.last_waits, best->history.first_waits);
}

/* Only what keeps pace with the loop can count its passes, and not its set-up or a cache in it. */
static void mark_paced_nodes(const struct survey *survey)
{
    EACH (leaf, survey->leaves) {
        const struct account *account = (*leaf)->account;
        struct alloc_clock clock = alloc_clock_of(survey->accounting->recording, account->record);
        if (is_in_backward(survey->accounting, account) || !keeps_pace(survey->loop, &clock))
            continue;
        bool always = true;
        for (struct call_node *node = *leaf; node != survey->top; node = node->parent) {
            always &= !node->is_conditional;
            node->always_allocates =
                always || (node->paced_by == survey->loop && node->always_allocates);
            node->paced_by = survey->loop;
        }
    }
}

/* The children of a node that run in every pass. */
struct statements {
    const struct call_node *items[16];
    size_t count;
    double least_entries, most_entries;
    bool has_source;
};

static struct statements statements_of(const struct call_node *node, const struct loop *loop)
{
    struct statements found = {.least_entries = INFINITY};
    /* A body that is all in branches has to be counted by those. */
    for (int conditional = 0; conditional < 2 && !found.count; conditional++) {
        EACH_CHILD (child, node) {
            if (child->paced_by != loop || child->always_allocates == conditional)
                continue;
            if (found.count < COUNT_OF(found.items))
                found.items[found.count++] = child;
            found.least_entries = MIN(found.least_entries, child->entries);
            found.most_entries = MAX(found.most_entries, child->entries);
            found.has_source |= child->frame && child->frame->source;
        }
    }
    return found;
}

/* The least number of times that a line ran, from the user's own lines that it calls. Those show
 * their loops, but may return early. A native call allocates once, and a Python one may do so
 * several times. */
static double least_runs(const struct call_node *node, const struct loop *loop)
{
    if (node->account)
        return node->parent->frame && node->parent->frame->python ? 0 : (double)node->allocations;
    double runs = node->entries;
    if (node->loop_line || !node->frame->source)
        return node->frame->source ? runs : 0;
    EACH_CHILD (child, node)
        if (child->paced_by == loop)
            runs = MAX(runs, least_runs(child, loop));
    return runs;
}

/* A library's function that went on to something new after all that recurs was called only once. */
static bool was_called_once(const struct call_node *node)
{
    if (!node->frame || node->frame->python || node->frame->mine)
        return false;
    EACH_CHILD (child, node)
        if (child->allocations >= LEAST_STEPS && child->last >= node->last_child->first)
            return false;
    return node->last_child->allocations < LEAST_STEPS;
}

/* How often a node's body ran. Statements that take turns are entered once in each run; in a
 * library that the body calls, those that are entered more often lie in a loop of its own. */
static double count_runs(const struct call_node *node, const struct loop *loop)
{
    if (node->account)
        return (double)less(node->allocations, node->account->record->history.continuations);
    struct statements all = statements_of(node, loop);
    if (all.count && all.items[0]->enclosing_loop != loop && was_called_once(node))
        return 1;
    if (all.count == 1 && all.items[0]->loop_line)
        return all.most_entries;
    double runs = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.count == 1 || all.most_entries < 2)
            runs = MIN(i ? runs : INFINITY, count_runs(all.items[i], loop));
        else if (all.has_source || all.items[i]->enclosing_loop == loop)
            runs = MAX(runs, MAX(all.most_entries, least_runs(all.items[i], loop)));
        else
            runs = all.least_entries >= 2 ? all.least_entries : all.most_entries;
    }
    return runs;
}

static const char *function_of(const struct frame *frame)
{
    return !frame ? "the program" : frame->function ?: frame->module ?: "the program";
}

static bool is_backward_call(const struct call_node *node)
{
    return node->frame && node->frame->python && !node->frame->mine &&
           same_text(node->frame->function, "backward");
}

/* A framework's loop counts by the user's function that it calls, or by backward(), whichever is
 * the rarer. */
static bool count_by_calls(const struct survey *survey)
{
    struct loop *loop = survey->loop;
    const struct call_node *best = NULL;
    double least = INFINITY;
    for (const struct call_node *node = survey->top; (node = call_node_after(node, survey->top));) {
        const struct frame *caller = node->parent->frame;
        bool is_called = node->frame && node->frame->mine && caller && !caller->mine;
        if (node->paced_by != loop || !(is_called || is_backward_call(node)))
            continue;
        double calls = is_called ? count_runs(node->parent, loop) : node->entries + 0.5;
        if (calls >= LEAST_STEPS && calls < least) {
            least = calls;
            best = node;
        }
    }
    if (best) {
        loop->passes = floor(least);
        loop->unit =
            accounting_printf(survey->accounting, "call of %s()", function_of(best->frame));
    }
    return best;
}

/* The nearest line of the user's, if a library called its function. One stack that comes again and
 * again under such a line is more likely that function's calls than a loop of the library's. */
static const struct call_node *callback_above(const struct call_node *node)
{
    while (node->frame && !node->frame->mine)
        node = node->parent;
    const struct frame *caller = node->frame ? node->parent->frame : NULL;
    return caller && !caller->mine ? node : NULL;
}

static void name_loop(const struct survey *survey)
{
    struct loop *loop = survey->loop;
    const struct call_node *top = survey->top, *body = top->first_child;
    while (body->enclosing_loop != loop)
        body = body->next;
    const struct frame *frame = top->frame;
    if (top->loop_line) {
        /* Where all that allocates is in a branch, the other passes go unseen. */
        struct statements all = statements_of(top, loop);
        bool sees_all = !all.count || all.items[0]->always_allocates;
        loop->unit =
            accounting_printf(survey->accounting, "%spass of the loop at %s:%u%s%s",
                              sees_all ? "" : "allocating ", base_name(frame->file), top->loop_line,
                              frame->python ? "" : " in ", frame->python ? "" : function_of(frame));
        return;
    }
    /* The loop is in the function whose lines take turns, or else in the line that calls them. */
    if (body->frame && (!frame || (body->next && body->next->frame &&
                                   body->next->frame->function == body->frame->function)))
        frame = body->frame;
    if (frame && frame->python && count_by_calls(survey))
        return;
    loop->is_in_library = was_called_once(top);
    for (; frame && !frame->python && !frame->mine && top->frame; top = top->parent)
        frame = top->frame;
    if (frame && frame->python && !frame->mine) {
        const struct call_node *callback = body->account ? callback_above(top) : NULL;
        loop->is_in_library |= !callback;
        top = callback ?: top;
        frame = callback ? callback->frame : frame;
    }
    const struct call_node *caller = frame == body->frame ? top : top->parent;
    /* Its source shows no loop, so the function is called again and again. */
    bool is_called = frame && frame->source && caller && caller->frame;
    loop->unit = accounting_printf(survey->accounting,
                                   is_called ? "call of %s()" : "pass of the loop in %s()",
                                   function_of(frame));
}

/* With no source, a native temporary that takes turns with one rarer stack may be an inner loop, or
 * the other may be a branch. Counting by the temporary gives a true rate in both cases. */
static bool may_be_a_branch(const struct survey *survey)
{
    const struct rec_account *pacemaker = survey->loop->pacemaker.record;
    struct statements all = statements_of(survey->top, survey->loop);
    return all.count == 2 && !all.has_source && !pacemaker->where.python &&
           is_temporary(pacemaker) && (double)pacemaker->history.visits <= all.most_entries;
}

static void survey_loop(struct accounting *accounting, struct call_node *top, struct loop *loop)
{
    struct survey survey = {.accounting = accounting, .loop = loop, .top = top};
    gather_leaves(&survey);
    choose_pacemaker(&survey);
    mark_paced_nodes(&survey);
    loop->passes = round(count_runs(top, loop));
    if (loop->passes < 1 || may_be_a_branch(&survey))
        loop->passes = (double)loop->pacemaker.allocations;
    name_loop(&survey);
    /* A loop inside a model's forward() goes through its layers, whoever wrote it. */
    for (const struct call_node *node = top; node->frame; node = node->parent)
        loop->is_in_library |= node->frame->python && same_text(node->frame->function, "forward");
    EACH (leaf, survey.leaves) {
        const struct rec_account *record = (*leaf)->account->record;
        loop->trains |= is_in_backward(accounting, (*leaf)->account) &&
                        (double)record->allocated.count >= loop->passes - 1;
        /* A temporary that each pass makes once tells the time better than a busier one. */
        if (is_temporary(record) && (double)record->allocated.count == loop->passes)
            loop->pacemaker = alloc_clock_of(accounting->recording, record);
    }
}

/* In the source, all that stands in a loop is its body. Elsewhere, each set of children that recur
 * during the same time is one. */
static void share_out_children(struct accounting *accounting, struct call_node *node)
{
    struct loop *loop = NULL;
    uint64_t end = 0;
    EACH_CHILD (child, node) {
        if (!node->loop_line && child->allocations < LEAST_STEPS)
            continue;
        if (!loop || (!node->loop_line && child->first > end))
            loop = ARENA_NEW(&accounting->scratch, struct loop);
        end = MAX(end, child->last);
        child->enclosing_loop = loop;
    }
}

/* Adds the loops from the root down to the one whose body holds this node. */
static void add_loops(struct accounting *accounting, struct call_node *node,
                      struct loops_around *loops)
{
    struct call_node *top = node->parent;
    if (!top)
        return;
    add_loops(accounting, top, loops);
    double outer = loops->count ? loops->items[loops->count - 1]->passes : 1;
    double least = MAX(LEAST_STEPS, 1.5 * outer);
    double returns = node->account ? (double)node->allocations : node->entries;
    if (loops->count == MOST_LOOPS_AROUND ||
        (!top->loop_line && MIN(returns, (double)node->allocations) < least))
        return;
    if (!node->enclosing_loop)
        share_out_children(accounting, top);
    if (!node->enclosing_loop->unit)
        survey_loop(accounting, top, node->enclosing_loop);
    if (node->enclosing_loop->passes >= (top->loop_line ? LEAST_STEPS : least))
        loops->items[loops->count++] = node->enclosing_loop;
}

struct loops_around loops_around(struct accounting *accounting, struct call_node *leaf)
{
    struct loops_around loops = {0};
    add_loops(accounting, leaf, &loops);
    return loops;
}

/* What it held once its latest allocation had settled, if that is known. */
static bool final_level(const struct alloc_clock *clock, const struct recording *recording,
                        struct rec_amount *level)
{
    const struct rec_account *record = clock->record;
    const struct rec_account_history *own = &record->history;
    if (!own->refill_serial)
        *level = (struct rec_amount){own->top_count, own->top_bytes};
    else if (own->exit_count)
        *level = (struct rec_amount){own->exit_count, own->exit_bytes};
    else if (recording->state == STATE_EXITED && record->live.count >= MAX(own->low_count, 1))
        *level = record->live;
    else if (clock->width == 1 && own->low_count == 1) /* Each block replaces the one before. */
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
        bool is_higher = level.count > last->count || level.bytes > last->bytes;
        *last = is_single || !is_higher ? level : *last;
        return;
    }
    if (at <= warmup)
        levels->length = 0;
    levels_append(levels, at, level);
}

void loop_levels(const struct loop *loop, const struct accounting *accounting,
                 const struct rec_account *record, struct levels *levels)
{
    struct alloc_clock clock = alloc_clock_of(accounting->recording, record);
    double each = (double)clock.allocations / loop->passes, width = (double)clock.width;
    double warmup = (double)accounting->options->warmup;
    /* It may have missed a last pass in which memory ran out. */
    bool ran_out = accounting->recording->failures.count > 1;
    if (ran_out && each != floor(each) && fmod((double)clock.allocations, loop->passes - 1) == 0)
        each = (double)clock.allocations / (loop->passes - 1);
    /* If it allocates equally often in each pass, its own allocations count the passes exactly. */
    bool is_exact = each == floor(each) && keeps_pace(loop, &clock);
    bool is_single = clock.width == 1, refills = record->history.refill_serial;
    double reach = part_done(loop, &clock, clock.used) - part_done(loop, &clock, 0);
    double window = is_single ? 0 : width / each * (is_exact ? 1 : reach);
    bool has_exact_time = is_exact || (loop->pacemaker.width == 1 && loop->busiest_temporary);
    *levels = (struct levels){.length = 1,
                              .end = loop->passes,
                              .window = MAX(ceil(window), has_exact_time ? 1 : 2),
                              .enlargements = (double)enlargements_of(record)};
    for (size_t i = 1; i <= clock.used; i++) {
        struct rec_amount level = window_low(&clock, i);
        double made = MIN((double)i * width, (double)clock.allocations);
        double at = is_exact ? made / each
                             : loop->passes * part_done(loop, &clock, is_single ? i - 1 : i) + 1e-9;
        bool is_final = i == clock.used;
        /* The last window of an account that frees may not have seen its low yet. */
        if (is_final ? !final_level(&clock, accounting->recording, &level) ||
                           (window >= 1 && (refills || !is_exact))
                     : refills && window >= 1 && made + width > (double)clock.allocations)
            continue;
        if (is_single)
            at = is_exact ? ceil(at) : floor(at);
        else if (window < 1 && (refills || !is_exact))
            at = is_final ? ceil(at - 2e-9) : floor(at);
        add_level(levels, at, level, is_single, warmup);
    }
    if (window >= 1 && warmup > 0 && levels->length > 2 && levels->at[0] == 0 &&
        levels->low[1].count == levels->low[2].count)
        levels->low[0] = levels->low[1]; /* That step was the warm-up. */
    if (is_single && (levels->length == 1 || levels->at[1] > warmup))
        levels->at[0] = MIN(warmup, loop->passes);
    levels->end = MAX(levels->end, levels->at[levels->length - 1]);
}
