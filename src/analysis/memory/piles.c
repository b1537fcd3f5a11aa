#include "analysis/memory/piles.h"

#include "analysis/holders/holders.h"
#include "analysis/memory/first_step.h"
#include "analysis/memory/oom_hints.h"
#include "common/text.h"

#include <string.h>

enum {
    LEAST_PASSES = 3
};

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

/* Large blocks fill a device in fewer passes than it takes to judge growth. Such an account is
 * taken for a leak if none of its blocks was ever freed, not even at the end. Python frees them all
 * as the error unwinds, so there the blocks that were made up to the failure count. */
static bool is_short_leak(const struct accounting *accounting, const struct account *account,
                          uint64_t count)
{
    const struct rec_account *record = account->record;
    bool is_pythons =
        record->where.python && accounting->recording->pools.items[record->pool].is_framework;
    bool is_unfreed = is_pythons
                          ? record->allocated.count == count && !is_inside_model(account)
                          : record->allocated.count == record->live.count + record->lost.count;
    return count >= LEAST_PASSES && is_unfreed && !account->is_library &&
           is_in_working_loop(accounting, record);
}

static bool has_piled_up(const struct accounting *accounting, const struct account *account,
                         uint64_t count)
{
    const struct growth *growth = account->leader->growth;
    if (account->kept || account->segment_of || account->is_of_one_step || count < 2)
        return false;
    return (growth && growth->conclusive) || is_short_leak(accounting, account, count);
}

/* Where a walk has been, it tells whether activations are of one pass or of many. */
static bool is_needed(enum memory_kind kind, bool was_walked)
{
    return was_walked && (kind == MEMORY_ACTIVATIONS || kind == MEMORY_TEMPORARIES);
}

static struct rec_amount *amounts_to_judge(const struct moment *moment, bool was_walked)
{
    struct accounting *accounting = moment->accounting;
    size_t count = accounting->accounts.count;
    struct rec_amount *amounts = arena_alloc(&accounting->scratch, count, sizeof *amounts);
    memcpy(amounts, moment->amounts, count * sizeof *amounts);
    EACH (block, moment->blocks)
        if (is_needed(block->kind, was_walked))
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

static const char *account_hint(const struct moment *moment, size_t index)
{
    struct accounting *accounting = moment->accounting;
    const struct rec_holding *most = NULL;
    EACH (holding, accounting->recording->holdings)
        if (holding->account == index && holding->path && (!most || holding->bytes > most->bytes))
            most = holding;
    const char *hint =
        most ? holder_hint(accounting, most->path, accounting->accounts.items[index].trace) : NULL;
    return hint
               ?: accounting_printf(accounting, "free what %s allocates before its next pass",
                                    parting_text(accounting, moment->partings[index]));
}

static struct pile pile_by_accounts(const struct moment *moment, bool was_walked)
{
    struct accounting *accounting = moment->accounting;
    const struct rec_amount *amounts = amounts_to_judge(moment, was_walked);
    struct pile pile = {0};
    size_t largest = 0;
    EACH_ACCOUNT (account, accounting) {
        size_t index = account_index(moment, account);
        if (!has_piled_up(accounting, account, amounts[index].count))
            continue;
        pile.bytes += amounts[index].bytes;
        pile.needless_bytes += amounts[index].bytes - amounts[index].bytes / amounts[index].count;
        largest = amounts[index].bytes > amounts[largest].bytes ? index : largest;
    }
    pile.hint = largest ? account_hint(moment, largest) : NULL;
    return pile;
}

/* What a stored exception or a cycle holds is of no use. Of a graph, one pass is. */
static uint64_t needless_part(const struct rec_path *path, uint64_t bytes)
{
    if (path->way == HOLD_EXCEPTION || path->way == HOLD_CYCLE)
        return bytes;
    bool is_pile = path->way == HOLD_GRAPH && path->passes >= LEAST_PASSES;
    return is_pile ? bytes - bytes / path->passes : 0;
}

static struct pile pile_by_holders(const struct moment *moment, uint32_t walk)
{
    const struct recording *recording = moment->accounting->recording;
    const struct rec_holding *largest = NULL;
    struct pile pile = {0};
    EACH (holding, recording->holdings) {
        uint64_t needless = needless_part(&recording->paths.items[holding->path], holding->bytes);
        if (holding->failure != moment->record->failure || holding->walk != walk || !needless)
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
    uint32_t walk = 0;
    EACH (holding, moment->accounting->recording->holdings)
        if (holding->failure == moment->record->failure)
            walk = MAX(walk, holding->walk);
    struct pile held = pile_by_holders(moment, walk), grown = pile_by_accounts(moment, walk != 0);
    return held.bytes && held.bytes >= grown.bytes ? held : grown;
}
