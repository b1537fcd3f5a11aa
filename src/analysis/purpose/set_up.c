#include "analysis/purpose/set_up.h"

#include "analysis/purpose/backward.h"
#include "analysis/purpose/models.h"
#include "analysis/purpose/purpose.h"
#include "analysis/purpose/uses.h"
#include "common/text.h"

#include <string.h>

enum {
    MANY_ITEMS = 20, /* more than an ensemble has models */
};

/* What the walk that found most of an account's blocks says of them. */
struct holders {
    uint64_t blocks, entries; /* of a container that is no part of one model */
    uint64_t one_model_bytes, other_bytes;
    bool is_read_whole, may_be_read_back;
    struct rec_holding single_graphs; /* A step's graph lives until the next one is whole. */
    bool has_graphs, is_unused_graph;
    bool is_optimizer_state;
    bool is_in_sequential; /* They belong to the layers of a model that is itself indexed. */
};

/* The index in nets['actor'][*].weight is the model's own, and that in trials[*].model is not. */
static bool ends_in_a_layer(const struct recording *recording, const struct rec_holding *holding)
{
    const struct rec_path *path = &recording->paths.items[holding->path];
    const char *tail = strstr(recording_text(recording, path->text), "[*].");
    if (!tail)
        return false;
    EACH (layer, recording->layers)
        if (layer->parent &&
            same_text(recording_text(recording, layer->name), tail + strlen("[*].")))
            return true;
    return holding->count <= path->entries;
}

static void count_holding(struct accounting *accounting, const struct rec_holding *holding,
                          struct holders *holders)
{
    const struct account *account = &accounting->accounts.items[holding->account];
    const struct rec_path *path = &accounting->recording->paths.items[holding->path];
    bool is_pile = may_hold_many_models(accounting, path, account->trace) &&
                   !(holders->is_in_sequential && ends_in_a_layer(accounting->recording, holding));
    if (is_pile || path->way != HOLD_REFERENCE)
        holders->other_bytes += holding->bytes;
    else
        holders->one_model_bytes += holding->bytes;
    if (is_pile) {
        holders->blocks += holding->count;
        holders->entries = MAX(holders->entries, path->entries);
    }
    holders->is_read_whole |= is_pile && path->way == HOLD_REFERENCE &&
                              holding->count >= MANY_ITEMS &&
                              is_itself_listed(accounting, account->trace) &&
                              is_gone_through(accounting, account->trace, path);
    holders->may_be_read_back |=
        holding->count >= MANY_ITEMS && may_be_gone_through(accounting, account->trace, path);
    holders->has_graphs |= path->way == HOLD_GRAPH;
    bool is_unused = path->flags & PATH_GRAPH_UNUSED || path->backwards > 1 ||
                     (path->flags & PATH_GRAPH_WATCHED && !path->backwards);
    holders->is_unused_graph |= is_unused && holding->count >= MANY_ITEMS;
    if (is_graph_of_one_pass(path)) {
        holders->single_graphs.count += holding->count;
        holders->single_graphs.bytes += holding->bytes;
    }
}

static struct holders *holders_of(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    const struct rec_layer *layers = recording->layers.items;
    struct holders *all =
        arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *all);
    EACH (label, recording->labels)
        all[label->account].is_optimizer_state |= label->kind == MEMORY_OPTIMIZER_STATE;
    EACH (label, recording->labels)
        for (uint32_t layer = label->layer; layer; layer = layers[layer].parent)
            all[label->account].is_in_sequential |=
                !layers[layers[layer].parent].parent &&
                same_text(recording_text(recording, layers[layer].name), "*");
    const uint32_t *walks = latest_walks(accounting);
    EACH (holding, recording->holdings)
        if (holding->account && holding->walk == walks[holding->account])
            count_holding(accounting, holding, &all[holding->account]);
    return all;
}

/* A library's loop over one model's tensors can pass for the passes of a loop around it that ran
 * once, and a search of ever larger models rises although each replaces the last. */
static bool may_be_set_up(struct accounting *accounting, const struct models *models,
                          const struct account *account, const struct holders *holders)
{
    uint64_t count = account->record->history.most_count;
    if (count < LEAST_PASSES || count > MOST_TENSORS)
        return false;
    bool is_replaced = models->has_label[account - accounting->accounts.items] &&
                       account->record->history.refill_serial &&
                       holders->one_model_bytes > 4 * holders->other_bytes;
    if (is_replaced ||
        (is_of_one_model(accounting, models, account) && holders->entries < MANY_ITEMS))
        return true;
    if (holders->has_graphs)
        return holds_most(&holders->single_graphs, account) && is_inside_model(account->trace);
    return count >= MANY_ITEMS && fills_collection(accounting, account) &&
           !takes_turns_with(account->record, models->passes);
}

/* If it has freed nothing, the walk may have come before its last passes. The last entry may have
 * been found under another name. */
static uint64_t blocks_in_entry(const struct rec_account *record, const struct holders *holders)
{
    uint64_t most = record->history.most_count;
    if (holders->blocks <= (record->history.refill_serial ? most - most / 8 : most / 2))
        return 0;
    for (uint64_t entries = holders->entries; entries && entries + 1 >= holders->entries; entries--)
        if (holders->blocks % entries == 0)
            return holders->blocks / entries;
    return 0;
}

void find_set_up(struct accounting *accounting)
{
    struct models models = models_of(accounting);
    const struct holders *all = holders_of(accounting);
    uint64_t parameters = 0;
    EACH (label, accounting->recording->labels)
        parameters += label->kind == MEMORY_PARAMETERS ? label->count : 0;
    find_graphs_of_one_step(accounting);
    EACH_ACCOUNT (account, accounting) {
        const struct holders *holders = &all[account - accounting->accounts.items];
        account->may_be_set_up = may_be_set_up(accounting, &models, account, holders);
        account->is_read_whole =
            holders->is_read_whole && account->record->history.most_count <= MOST_TENSORS;
        account->may_be_read_back = holders->may_be_read_back;
        account->is_kv_cache = is_kv_cache(accounting, account);
        account->is_in_unused_graph = holders->is_unused_graph && !account->awaits_backward;
        if (account->awaits_backward)
            account->wasted_by = NULL;
        /* Parameters may get their first gradients one by one, and with those their state. */
        if (holders->is_optimizer_state && holders->one_model_bytes && !holders->blocks &&
            account->record->history.most_count <= parameters)
            account->bounded_by = "one optimizer, which has a state for each parameter";
        account->blocks_in_entry = blocks_in_entry(account->record, holders);
    }
}
