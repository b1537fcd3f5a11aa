#include "analysis/memory/first_step.h"

#include "common/text.h"

struct span {
    uint64_t first, last; /* serial numbers */
};

typedef LIST(struct span) span_list;

bool is_inside_model(const struct account *account)
{
    EACH (frame, account->trace->stack)
        if (same_text((*frame)->function, "_call_impl"))
            return true;
    return false;
}

static bool is_in_engine(const struct recording *recording, const struct account *account)
{
    return recording->stacks.items[account->record->where.python].flags & STACK_BORROWED;
}

static void add_span(struct accounting *accounting, span_list *spans, const struct account *account)
{
    *ARENA_PUSH(&accounting->scratch, *spans) =
        (struct span){account->record->first_serial, account->record->last_serial};
}

static bool takes_turns_with(const struct rec_account *record, span_list spans)
{
    if (record->last_serial - record->first_serial < record->allocated.count)
        return false;
    EACH (span, spans)
        if (span->first < record->last_serial && span->last > record->first_serial)
            return true;
    return false;
}

/* Models that pile up are made in between the passes of earlier ones, and what backward() piles up
 * is made in between the program's own tensors. */
static void find_model(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    span_list passes = {0}, outside_engine = {0};
    EACH_ACCOUNT (account, accounting) {
        if (is_in_engine(recording, account) || is_inside_model(account))
            add_span(accounting, &passes, account);
        if (!is_in_engine(recording, account) && account->record->pool &&
            account->record->where.python)
            add_span(accounting, &outside_engine, account);
    }
    bool *has_label = arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof(bool));
    EACH (label, recording->labels)
        has_label[label->account] |=
            label->kind >= MEMORY_PARAMETERS && label->kind <= MEMORY_OPTIMIZER_STATE;
    EACH_ACCOUNT (account, accounting) {
        if (is_in_engine(recording, account))
            account->is_of_one_step = !takes_turns_with(account->record, outside_engine);
        else if (has_label[account - accounting->accounts.items])
            account->is_of_one_step = !takes_turns_with(account->record, passes);
    }
}

/* The graph that holds most of the account has used each parameter once, and is in no container. */
static void find_activations(struct accounting *accounting)
{
    EACH (holding, accounting->recording->holdings) {
        struct account *account = &accounting->accounts.items[holding->account];
        const struct rec_path *path = &accounting->recording->paths.items[holding->path];
        if (account->trace && path->way == HOLD_GRAPH && path->passes == 1 &&
            !(path->flags & PATH_PILES) && holding->bytes > account->record->history.most_bytes / 2)
            account->is_of_one_step |= is_inside_model(account);
    }
}

void find_first_step(struct accounting *accounting)
{
    if (accounting->recording->failures.count <= 1 || accounting->recording->labels.count <= 1)
        return;
    find_model(accounting);
    find_activations(accounting);
}
