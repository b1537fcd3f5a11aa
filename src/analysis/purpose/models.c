#include "analysis/purpose/models.h"

#include "analysis/purpose/purpose.h"
#include "common/text.h"

#include <string.h>

bool is_inside_model(const struct trace *trace)
{
    EACH (frame, trace->stack)
        if (same_text((*frame)->function, "_call_impl"))
            return true;
    return false;
}

static void add_span(struct accounting *accounting, span_list *spans, const struct account *account)
{
    *ARENA_PUSH(&accounting->scratch, *spans) =
        (struct span){account->record->first_serial, account->record->last_serial,
                      account->record->history.longest_gap};
}

bool takes_turns_with(const struct rec_account *record, span_list spans)
{
    if (record->last_serial - record->first_serial < record->allocated.count)
        return false;
    EACH (span, spans)
        if (span->first < record->last_serial && span->last > record->first_serial &&
            span->longest_gap <= record->last_serial - record->first_serial)
            return true;
    return false;
}

const char *container_of(struct accounting *accounting, const struct rec_path *path)
{
    const char *text = recording_text(accounting->recording, path->text);
    const char *end = strstr(text, "[*]");
    if (!end)
        return NULL;
    const char *dot = memrchr(text, '.', (size_t)(end - text)), *name = dot ? dot + 1 : text;
    return *name == '<' ? NULL : accounting_printf(accounting, "%.*s", (int)(end - name), name);
}

static bool is_part_of_model(const struct recording *recording, const char *container)
{
    EACH (layer, recording->layers)
        if (same_text(recording_text(recording, layer->name), container))
            return true;
    return names_model_parts(container);
}

/* A variable of a library call that is under way, such as `memo` in deepcopy(), holds one model. */
static bool is_of_library_call(const struct recording *recording, const struct rec_path *path,
                               const char *container, const struct trace *trace)
{
    if (!starts_with(recording_text(recording, path->text), container))
        return false;
    EACH (frame, trace->stack)
        if (!(*frame)->mine &&
            same_text((*frame)->function, recording_text(recording, path->function)))
            return true;
    return false;
}

bool may_hold_many_models(struct accounting *accounting, const struct rec_path *path,
                          const struct trace *trace)
{
    const char *container = container_of(accounting, path);
    return container && !is_part_of_model(accounting->recording, container) &&
           !same_text(container, "state") && /* of an optimizer */
           !is_of_library_call(accounting->recording, path, container, trace);
}

struct models models_of(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    struct models models = {
        .has_label = arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof(bool))};
    EACH_ACCOUNT (account, accounting) {
        if (is_in_backward(accounting, account->record) || is_inside_model(account->trace))
            add_span(accounting, &models.passes, account);
        if (!is_in_backward(accounting, account->record) && account->record->where.python)
            add_span(accounting, &models.outside_engine, account);
    }
    EACH (label, recording->labels)
        models.has_label[label->account] |=
            label->kind >= MEMORY_PARAMETERS && label->kind <= MEMORY_OPTIMIZER_STATE;
    return models;
}

/* Models that pile up are made in between the passes of earlier ones, and what backward() piles up
 * is made in between the program's own tensors. */
bool is_of_one_model(const struct accounting *accounting, const struct models *models,
                     const struct account *account)
{
    if (is_in_backward(accounting, account->record))
        return !takes_turns_with(account->record, models->outside_engine);
    return models->has_label[account - accounting->accounts.items] &&
           !takes_turns_with(account->record, models->passes);
}

const uint32_t *latest_walks(struct accounting *accounting)
{
    uint32_t *walks = arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof *walks);
    EACH (holding, accounting->recording->holdings)
        walks[holding->account] = MAX(walks[holding->account], holding->walk);
    return walks;
}

bool holds_most(const struct rec_holding *holding, const struct account *account)
{
    return account->trace &&
           (holding->bytes > account->record->history.most_bytes / 2 ||
            holding->count > MAX(account->record->history.most_count / 2, LEAST_PASSES));
}

bool is_graph_of_one_pass(const struct rec_path *path)
{
    return path->way == HOLD_GRAPH && path->passes == 1 && !(path->flags & PATH_PILES);
}
