#include "analysis/memory/first_step.h"

#include "analysis/purpose/models.h"
#include "analysis/purpose/purpose.h"
#include "common/text.h"

#include <math.h>
#include <string.h>

static bool makes_parameters(struct accounting *accounting, const struct frame *site)
{
    EACH (label, accounting->recording->labels) {
        const struct account *account = &accounting->accounts.items[label->account];
        if (label->kind == MEMORY_PARAMETERS && account->trace && account->trace->site == site &&
            purpose_of(accounting, account) != PURPOSE_LAYERS)
            return true;
    }
    return false;
}

bool holds_piled_models(struct accounting *accounting, const struct rec_holding *holding)
{
    const struct recording *recording = accounting->recording;
    const struct rec_path *path = &recording->paths.items[holding->path];
    if (!holding->failure || path->bound || path->entries < LEAST_PASSES)
        return false;
    const struct trace *failed = trace_of_failure(accounting, holding->failure);
    return may_hold_many_models(accounting, path, failed) &&
           makes_parameters(accounting, failed->site);
}

static bool has_piled_models(struct accounting *accounting)
{
    EACH (holding, accounting->recording->holdings)
        if (holds_piled_models(accounting, holding))
            return true;
    return false;
}

/* A container may be the caller's, or hold the passes of a loop, unless it has the model's layers.
 */
static bool is_local_of_forward(struct accounting *accounting, const struct rec_holding *holding)
{
    const struct rec_path *path = &accounting->recording->paths.items[holding->path];
    const char *container = container_of(accounting, path);
    return same_text(recording_text(accounting->recording, path->function), "forward") &&
           path->passes <= 1 &&
           (container ? names_model_parts(container) : !(path->flags & PATH_PILES));
}

/* The variables of one call may each hold a part. */
static void find_held_by_forward(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    struct rec_holding *sums =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *sums);
    const uint32_t *walks = latest_walks(accounting);
    EACH (holding, recording->holdings)
        if (holding->walk == walks[holding->account] && is_local_of_forward(accounting, holding)) {
            sums[holding->account].count += holding->count;
            sums[holding->account].bytes += holding->bytes;
        }
    EACH_ACCOUNT (account, accounting)
        account->is_of_one_step |=
            holds_most(&sums[account - accounting->accounts.items], account) &&
            is_inside_model(account->trace);
}

/* What holds most of the account is the graph of one pass, or the expression that failed, such as a
 * comprehension. */
static void find_unfinished(struct accounting *accounting)
{
    EACH (holding, accounting->recording->holdings) {
        struct account *account = &accounting->accounts.items[holding->account];
        const struct rec_path *path = &accounting->recording->paths.items[holding->path];
        if (!holds_most(holding, account))
            continue;
        if (is_graph_of_one_pass(path))
            account->is_of_one_step |=
                is_inside_model(account->trace) || purpose_of(accounting, account) != PURPOSE_WORK;
        else if (path->way == HOLD_UNNAMED)
            account->is_of_one_step |= is_in_comprehension(account->trace);
    }
}

/* Its loop is short, does little and never freed, and the program gave up at the next request,
 * which was outside it. A script's loop of many passes is its work, whatever follows. */
static bool ended_just_before_failure(struct accounting *accounting, const struct account *account)
{
    enum {
        MOST_SCRIPT_PASSES = 20,
        MOST_IN_PASS = 8, /* allocations */
    };
    const struct rec_account *record = account->record;
    uint64_t last = recording_totals(accounting->recording)->allocations;
    if (record->history.refill_serial || record->history.longest_gap > MOST_IN_PASS ||
        record->allocated.count > (record->where.python ? MOST_SCRIPT_PASSES : MOST_LAYERS) ||
        less(last, record->last_serial) >= record->history.longest_gap ||
        !line_in_loop(accounting, account->trace))
        return false;
    bool failed_outside = false;
    EACH (moment, accounting->recording->moments)
        if (moment->failure && moment->serial == last)
            failed_outside = !failed_in_its_loop(accounting, moment->failure, account);
    return failed_outside;
}

static void find_layers(struct accounting *accounting)
{
    EACH_ACCOUNT (account, accounting) {
        if (account->record->allocated.count < LEAST_PASSES)
            continue;
        enum purpose purpose = purpose_of(accounting, account);
        account->is_of_one_step |=
            purpose == PURPOSE_LAYERS ||
            (purpose == PURPOSE_UNKNOWN &&
             (ended_just_before_failure(accounting, account) || fills_array(accounting, account)));
    }
}

static bool ran_out(const struct recording *recording)
{
    EACH (failure, recording->failures)
        if (failure->count && !failure->injected)
            return true;
    return false;
}

static void find_model(struct accounting *accounting)
{
    struct models models = models_of(accounting);
    if (has_piled_models(accounting))
        memset(models.has_label, 0, accounting->accounts.count * sizeof(bool));
    EACH_ACCOUNT (account, accounting)
        account->is_of_one_step = is_of_one_model(accounting, &models, account);
}

void find_first_step(struct accounting *accounting)
{
    if (!ran_out(accounting->recording))
        return;
    if (accounting->recording->labels.count > 1) {
        find_model(accounting);
        find_unfinished(accounting);
        find_held_by_forward(accounting);
    }
    find_layers(accounting);
}

bool failed_in_its_loop(struct accounting *accounting, uint32_t failure,
                        const struct account *account)
{
    const struct trace *failed = trace_of_failure(accounting, failure);
    EACH_ACCOUNT (other, accounting)
        if (other->trace == failed && other->record->first_serial <= account->record->last_serial &&
            other->record->last_serial >= account->record->first_serial)
            return true;
    return is_in_loop_of(accounting, failed, account);
}

/* A rise would have left blocks from before the last quarter of the account's life. Only the blocks
 * of pools are listed. */
static bool *find_old_blocks(const struct moment *moment)
{
    struct accounting *accounting = moment->accounting;
    bool *has_old = arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof(bool));
    EACH (block, moment->blocks) {
        const struct rec_account *record = block->account->record;
        has_old[account_index(moment, block->account)] |=
            4 * less(record->last_serial, block->serial) >=
            less(record->last_serial, record->first_serial);
    }
    return has_old;
}

/* It rose in blocks, but has no more than one pass makes, and all of them new. */
static bool has_only_last_pass(const struct moment *moment, const struct account *account,
                               bool has_old_blocks)
{
    uint64_t count = moment->amounts[account_index(moment, account)].count;
    return account->record->pool && !has_old_blocks && count > 1 &&
           !is_of_one_buffer(account->growth) &&
           count * account->growth->iterations <= account->record->allocated.count;
}

/* One buffer may be what went wrong, if it fills much of the device or could grow no further. */
static bool is_of_last_pass(const struct moment *moment, const struct account *account,
                            bool has_old_blocks)
{
    const struct rec_account *record = account->record;
    struct rec_amount held = moment->amounts[account_index(moment, account)];
    double each = (double)record->allocated.count / (double)MAX(account->growth->iterations, 1);
    if (held.count == 1)
        return held.bytes < moment->record->bytes / 4 &&
               (account->is_rise_explained || !has_failed_itself(moment, account));
    return (double)held.count <= ceil(each) || (record->pool && !has_old_blocks);
}

void discount_failed_steps(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    EACH (record, recording->moments) {
        if (!record->failure || recording->failures.items[record->failure].injected)
            continue;
        struct moment moment = moment_rebuild(accounting, record);
        const bool *has_old = find_old_blocks(&moment);
        bool gave_up = recording_totals(recording)->allocations <= record->serial;
        EACH_ACCOUNT (account, accounting) {
            size_t index = account_index(&moment, account);
            if (gave_up && account->growth && has_only_last_pass(&moment, account, has_old[index]))
                account->growth = NULL;
            enum growth_outcome outcome = account->growth ? account->growth->outcome : GROWTH_NONE;
            if ((outcome != GROWTH_RISING && outcome != GROWTH_BOUNDED) ||
                !moment.amounts[index].count)
                continue;
            bool was_set_up = gave_up && outcome == GROWTH_RISING &&
                              !account->record->history.refill_serial &&
                              account->growth->inferred &&
                              !failed_in_its_loop(accounting, record->failure, account);
            if (was_set_up || is_of_last_pass(&moment, account, has_old[index]))
                account->growth = NULL;
        }
    }
}
