#include "analysis/purpose/set_up.h"

#include "analysis/purpose/models.h"
#include "analysis/purpose/purpose.h"

enum {
    LEAST_ITEMS = 20, /* A shorter loop that only allocates does not fail anyway. */
    MANY_MODELS = 20, /* more than an ensemble has */
};

/* What the walks found of an account's blocks. */
struct holders {
    uint64_t one_model_bytes, other_bytes;
    uint64_t most_models; /* in one container */
    bool is_one_graph, has_graphs;
};

static void count_holding(struct accounting *accounting, const struct rec_holding *holding,
                          struct holders *holders)
{
    const struct recording *recording = accounting->recording;
    const struct account *account = &accounting->accounts.items[holding->account];
    const struct rec_path *path = &recording->paths.items[holding->path];
    bool is_pile = may_hold_many_models(accounting, path, account->trace);
    if (is_pile)
        holders->most_models = MAX(holders->most_models, path->entries);
    if (is_pile || path->way != HOLD_REFERENCE)
        holders->other_bytes += holding->bytes;
    else
        holders->one_model_bytes += holding->bytes;
    holders->has_graphs |= path->way == HOLD_GRAPH;
    holders->is_one_graph |= is_graph_of_one_pass(path) && holds_most(holding, account);
}

/* A library's loop over one model's tensors can pass for the passes of a loop around it that ran
 * once, and a search of ever larger models rises although each replaces the last. */
static bool may_be_set_up(struct accounting *accounting, const struct models *models,
                          const struct account *account, struct holders holders)
{
    uint64_t count = account->record->history.most_count;
    bool has_label = models->has_label[account - accounting->accounts.items];
    if (count < LEAST_PASSES || count > MOST_TENSORS ||
        (has_label && holders.most_models >= MANY_MODELS))
        return false;
    if (is_of_one_model(accounting, models, account) ||
        (has_label && account->record->history.refill_serial &&
         holders.one_model_bytes > 4 * holders.other_bytes) ||
        (holders.is_one_graph && is_inside_model(account)))
        return true;
    return count >= LEAST_ITEMS && !holders.has_graphs && fills_collection(accounting, account) &&
           !takes_turns_with(account->record, models->passes);
}

void find_set_up(struct accounting *accounting)
{
    struct models models = models_of(accounting);
    struct holders *holders =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *holders);
    EACH (holding, accounting->recording->holdings)
        if (holding->account && holding->path)
            count_holding(accounting, holding, &holders[holding->account]);
    EACH_ACCOUNT (account, accounting)
        account->may_be_set_up = may_be_set_up(accounting, &models, account,
                                               holders[account - accounting->accounts.items]);
}
