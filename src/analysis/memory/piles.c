#include "analysis/memory/piles.h"

#include "analysis/holders/holders.h"
#include "analysis/memory/first_step.h"
#include "analysis/memory/oom_hints.h"
#include "analysis/purpose/backward.h"
#include "analysis/purpose/models.h"
#include "analysis/purpose/pointers.h"
#include "analysis/purpose/purpose.h"
#include "common/text.h"

#include <string.h>

/* Whether the program did some work between the account's allocations: it waited for the GPU, or
 * took a block and freed it again. A loop that only sets things up does neither. */
static bool is_in_working_loop(const struct accounting *accounting,
                               const struct rec_account *record)
{
    if (record->history.last_waits - record->history.first_waits >= LEAST_PASSES - 1)
        return true;
    for (size_t i = 0; i < REC_PREDECESSORS; i++) {
        const struct rec_predecessor *before = &record->history.predecessors[i];
        if (before->times >= LEAST_PASSES - 1 && before->account < accounting->accounts.count &&
            accounting->recording->accounts.items[before->account].history.refill_serial)
            return true;
    }
    return false;
}

/* A library's handle has several blocks, and a create function that fails frees those it has got.
 */
static bool are_piled_handles(const struct moment *moment, const struct account *account,
                              struct rec_amount held)
{
    enum {
        MOST_BLOCKS_OF_HANDLE = 8,
        MOST_HANDLES_IN_USE = 16,
    };
    struct accounting *accounting = moment->accounting;
    const struct rec_account *record = account->record;
    uint64_t handles = held.bytes / MAX(record->history.largest_size, 1);
    uint64_t freed = less(record->allocated.count, record->live.count + record->lost.count);
    if (handles < LEAST_PASSES || freed >= MIN(held.count, MOST_BLOCKS_OF_HANDLE))
        return false;
    return purpose_of(accounting, account) == PURPOSE_WORK ||
           ((handles > MOST_HANDLES_IN_USE || is_in_working_loop(accounting, record)) &&
            failed_in_its_loop(accounting, moment->record->failure, account));
}

/* What the first passes make for all later ones, as an optimizer's state or a ring of buffers, is
 * followed by a time in which the stacks around it go on without it. */
static bool stopped_early(struct accounting *accounting, const struct account *account)
{
    const struct rec_account *own = account->record;
    EACH_ACCOUNT (other, accounting)
        if (other->record->first_serial < own->last_serial && !other->is_segment &&
            !other->is_library && other->record->allocated.count >= LEAST_PASSES &&
            less(other->record->last_serial, own->last_serial) > own->history.longest_gap + 1)
            return true;
    return false;
}

/* Most passes free their block, but one that ends early does not. */
static bool is_left_now_and_then(const struct account *account, uint64_t count)
{
    const struct growth *growth = account->growth;
    const struct rec_account *record = account->record;
    return growth && !account->is_rise_explained && growth->count > 0 &&
           2 * growth_blocks(growth) >= (double)count && !record->where.python &&
           record->live.count + record->lost.count >= count;
}

/* Large blocks fill a device in fewer passes than it takes to judge growth. Such an account is
 * taken for a leak if none of its blocks was ever freed, not even at the end. Python frees them all
 * as the error unwinds, so there the blocks that were made up to the failure count. */
static bool is_short_leak(const struct moment *moment, const struct account *account,
                          uint64_t count)
{
    struct accounting *accounting = moment->accounting;
    const struct rec_account *record = account->record;
    bool is_pythons =
        record->where.python && accounting->recording->pools.items[record->pool].is_framework;
    bool is_unfreed = is_pythons
                          ? record->allocated.count == count && !is_inside_model(account->trace)
                          : record->allocated.count == record->live.count + record->lost.count;
    uint64_t passes = count + (!is_pythons && has_failed_itself(moment, account));
    if (passes < LEAST_PASSES || account->is_library ||
        !(is_unfreed || is_left_now_and_then(account, count)) || stopped_early(accounting, account))
        return false;
    return purpose_of(accounting, account) == PURPOSE_WORK ||
           (count >= LEAST_PASSES && is_in_working_loop(accounting, record) &&
            failed_in_its_loop(accounting, moment->record->failure, account));
}

/* One that could not be made larger once more needs no long run to show it. */
static bool is_growing_buffer(const struct moment *moment, const struct account *account)
{
    const struct growth *growth = account->leader->growth;
    return growth && is_of_one_buffer(growth) &&
           (growth->conclusive ||
            (!account->is_rise_explained && has_failed_itself(moment, account)));
}

/* One pass would need one of the blocks, or the first size of a single buffer that grows. */
static uint64_t needless_bytes_of(const struct moment *moment, const struct account *account,
                                  struct rec_amount held)
{
    const struct growth *growth = account->leader->growth;
    if (account->kept || account->segment_of || account->is_of_one_step || account->bounded_by ||
        !held.count)
        return 0;
    if (is_growing_buffer(moment, account))
        return held.bytes - held.bytes / MAX(growth->iterations, 1);
    bool has_piled_up = (growth && growth->conclusive) ||
                        (account->is_created ? are_piled_handles(moment, account, held)
                                             : is_short_leak(moment, account, held.count));
    return has_piled_up ? held.bytes - held.bytes / held.count : 0;
}

/* Where a walk has been, it tells whether activations are of one pass or of many. A pile that is
 * handed to forward() passes for temporaries. An optimizer may have been making its state. */
static bool is_needed(const struct moment *moment, const struct held_block *block, bool was_walked)
{
    const struct growth *growth = block->account->leader->growth;
    bool grows = (growth && growth->conclusive) || is_growing_buffer(moment, block->account);
    if (block->kind == MEMORY_OPTIMIZER_STATE)
        return !grows && has_failed_itself(moment, block->account);
    return was_walked &&
           (block->kind == MEMORY_ACTIVATIONS || (block->kind == MEMORY_TEMPORARIES && !grows));
}

static struct rec_amount *amounts_to_judge(const struct moment *moment, bool was_walked)
{
    struct accounting *accounting = moment->accounting;
    size_t count = accounting->accounts.count;
    struct rec_amount *amounts = arena_alloc(&accounting->scratch, count, sizeof *amounts);
    memcpy(amounts, moment->amounts, count * sizeof *amounts);
    EACH (block, moment->blocks)
        if (is_needed(moment, block, was_walked))
            add_amount(&amounts[account_index(moment, block->account)],
                       (struct rec_amount){UINT64_MAX, -block->size});
    /* A context has no size in the ledger. */
    uint64_t contexts = 0;
    EACH_ACCOUNT (account, accounting)
        if (account->record->resource == RESOURCE_CONTEXT)
            contexts += amounts[account_index(moment, account)].count;
    EACH_ACCOUNT (account, accounting) {
        struct rec_amount *amount = &amounts[account_index(moment, account)];
        if (account->record->resource == RESOURCE_CONTEXT && contexts)
            amount->bytes = moment->record->context_bytes / contexts * amount->count;
    }
    return amounts;
}

/* Null if the holder has no cure. */
static const char *holder_hint(struct accounting *accounting, uint32_t path,
                               const struct trace *made)
{
    struct held_by holder = holders_describe(accounting, path, made);
    if (!holder.hint || !holder.site)
        return holder.hint;
    return accounting_printf(accounting, "at %s:%u, %s", base_name(holder.site->file ?: "?"),
                             holder.site->line, holder.hint);
}

static bool is_of_moment(const struct moment *moment, const struct rec_holding *holding,
                         uint32_t walk)
{
    return holding->failure == moment->record->failure && holding->walk == walk;
}

/* The walk may have come after the only failure, whose error then had the frames. */
static bool is_own_error(struct accounting *accounting, const struct rec_holding *holding)
{
    if (accounting->recording->paths.items[holding->path].way != HOLD_EXCEPTION)
        return false;
    uint64_t errors = 0;
    EACH (failure, accounting->recording->failures)
        errors += failure->pool ? failure->count : 0;
    return errors == 1 && !holders_describe(accounting, holding->path, NULL).site;
}

/* Walks may have found the same blocks under several names. One that a line adds to has a cure. */
static bool explains_more(struct accounting *accounting, const struct rec_holding *holding,
                          const struct rec_holding *other)
{
    if (!other || holding->bytes != other->bytes)
        return !other || holding->bytes > other->bytes;
    return !holders_describe(accounting, other->path, NULL).site &&
           holders_describe(accounting, holding->path, NULL).site;
}

/* A later walk may find the blocks under the failure's own exception, or in a cycle that raising it
 * has closed. Neither is to blame. */
static uint32_t path_of_pile(const struct moment *moment, size_t index, uint32_t walk)
{
    const struct recording *recording = moment->accounting->recording;
    const struct rec_holding *at_failure = NULL, *fullest = NULL;
    EACH (holding, recording->holdings) {
        const struct rec_path *path = &recording->paths.items[holding->path];
        bool is_pile = path->flags & PATH_PILES || path->passes >= LEAST_PASSES;
        if (is_of_moment(moment, holding, walk) && is_pile &&
            holding->bytes >= moment->amounts[index].bytes / 2 &&
            explains_more(moment->accounting, holding, at_failure))
            at_failure = holding;
        if (holding->account == index && holding->path &&
            explains_more(moment->accounting, holding, fullest) &&
            !is_own_error(moment->accounting, holding))
            fullest = holding;
    }
    uint32_t way = recording->paths.items[fullest ? fullest->path : 0].way;
    if (fullest && !(at_failure && (way == HOLD_EXCEPTION || way == HOLD_CYCLE)))
        return fullest->path;
    return at_failure ? at_failure->path : 0;
}

/* Where no other stack shows which frames are wrappers, the line in the loop is named too. */
static const char *account_hint(const struct moment *moment, size_t index, uint32_t path)
{
    struct accounting *accounting = moment->accounting;
    const struct trace *trace = accounting->accounts.items[index].trace;
    const char *hint = path ? holder_hint(accounting, path, trace) : NULL;
    if (hint)
        return hint;
    struct parting place = moment->partings[index];
    const struct frame *body = line_in_loop(accounting, trace);
    if (body && !body->python && body != place.site && place.site == trace->site && !place.caller &&
        !loses_pointer(accounting, trace))
        place.caller = body;
    return accounting_printf(accounting,
                             is_growing_buffer(moment, &accounting->accounts.items[index])
                                 ? "what %s allocates gets larger with each pass; give it a bound"
                                 : "free what %s allocates before its next pass",
                             parting_text(accounting, place));
}

static struct pile pile_by_accounts(const struct moment *moment, uint32_t walk)
{
    struct accounting *accounting = moment->accounting;
    const struct rec_amount *amounts = amounts_to_judge(moment, walk != 0);
    struct pile pile = {0};
    size_t largest = 0;
    EACH_ACCOUNT (account, accounting) {
        size_t index = account_index(moment, account);
        uint64_t needless = needless_bytes_of(moment, account, amounts[index]);
        if (!needless)
            continue;
        pile.bytes += amounts[index].bytes;
        pile.needless_bytes += needless;
        largest = amounts[index].bytes > amounts[largest].bytes ? index : largest;
    }
    if (!largest)
        return pile;
    uint32_t path = path_of_pile(moment, largest, walk);
    pile.hint = account_hint(moment, largest, path);
    /* The same container may also hold blocks of stacks that are too rare to be judged. */
    EACH (holding, accounting->recording->holdings)
        if (is_of_moment(moment, holding, walk) && holding->path == path &&
            accounting->recording->paths.items[path].flags & PATH_PILES) {
            pile.needless_bytes += less(holding->bytes, pile.bytes);
            pile.bytes = MAX(pile.bytes, holding->bytes);
        }
    return pile;
}

/* The loop of steps that failed adds to the container. */
static bool is_filled_by_steps(struct accounting *accounting, const struct rec_holding *holding,
                               const struct trace *failed)
{
    const struct rec_path *path = &accounting->recording->paths.items[holding->path];
    if (path->bound || !may_hold_many_models(accounting, path, failed) ||
        same_text(recording_text(accounting->recording, path->function), "forward"))
        return false;
    const struct frame *keeper = holders_describe(accounting, holding->path, NULL).site;
    /* Graphs that share no parameter are each of a model of their own. */
    return keeper && (path->way == HOLD_GRAPH || is_in_loop_of_work(accounting, keeper, failed));
}

/* What a stored exception or a cycle holds is of no use. Of a graph, one pass is, unless backward()
 * is still to come for them all. Of many models or results, one is. */
static uint64_t needless_part(struct accounting *accounting, const struct rec_holding *holding)
{
    const struct rec_path *path = &accounting->recording->paths.items[holding->path];
    uint64_t bytes = holding->bytes;
    if (holds_piled_models(accounting, holding))
        return bytes - bytes / path->entries;
    if (is_own_error(accounting, holding))
        return 0;
    if (path->way == HOLD_EXCEPTION || path->way == HOLD_CYCLE)
        return bytes;
    const struct trace *failed = trace_of_failure(accounting, holding->failure);
    if (may_await_backward(path) && backward_place_of(accounting, failed) == BACKWARD_AFTER)
        return 0;
    if (path->way == HOLD_GRAPH && path->passes >= LEAST_PASSES)
        return bytes - bytes / path->passes;
    bool is_pile = path->flags & PATH_PILES && path->entries >= LEAST_PASSES &&
                   is_filled_by_steps(accounting, holding, failed);
    return is_pile ? bytes - bytes / path->entries : 0;
}

static struct pile pile_by_holders(const struct moment *moment, uint32_t walk)
{
    const struct recording *recording = moment->accounting->recording;
    const struct rec_holding *largest = NULL;
    struct pile pile = {0};
    EACH (holding, recording->holdings) {
        uint64_t needless =
            is_of_moment(moment, holding, walk) ? needless_part(moment->accounting, holding) : 0;
        if (!needless)
            continue;
        pile.bytes += holding->bytes;
        pile.needless_bytes += needless;
        largest = !largest || holding->bytes > largest->bytes ? holding : largest;
    }
    pile.hint = largest ? holder_hint(moment->accounting, largest->path, NULL) : NULL;
    return pile;
}

/* The two may be of the same blocks, so the larger stands alone. */
struct pile pile_at(const struct moment *moment)
{
    uint32_t walk = walk_at(moment);
    struct pile held = pile_by_holders(moment, walk), grown = pile_by_accounts(moment, walk);
    return held.bytes && held.bytes >= grown.bytes ? held : grown;
}
