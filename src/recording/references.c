#include "recording/references.h"

static void check_below(struct recording *r, uint32_t *value, size_t limit)
{
    if (*value >= limit) {
        *value = 0;
        r->damage++;
    }
}

static void check_text(struct recording *r, uint32_t *offset)
{
    check_below(r, offset, r->text.count);
}

static void check_device(struct recording *r, int32_t *device)
{
    if (*device < NO_DEVICE || *device >= REC_MAX_DEVICES) {
        *device = NO_DEVICE;
        r->damage++;
    }
}

/* A stack's frames mean different things in the two kinds, so each must be of its own. */
static void check_where(struct recording *r, struct rec_where *where)
{
    check_below(r, &where->native, r->stacks.count);
    check_below(r, &where->python, r->stacks.count);
    if (r->stacks.items[where->native].flags & STACK_PYTHON)
        check_below(r, &where->native, 1);
    if (!(r->stacks.items[where->python].flags & STACK_PYTHON))
        check_below(r, &where->python, 1);
}

static void check_event(struct recording *r, struct rec_event *event)
{
    check_below(r, &event->kind, EVENT_TEARDOWN + 1);
    check_text(r, &event->call);
    check_where(r, &event->where);
    check_below(r, &event->account, r->accounts.count);
}

static bool has_sound_frames(const struct recording *r, const struct rec_stack *stack)
{
    if (stack->depth > REC_MAX_DEPTH || (size_t)stack->first + stack->depth > r->frames.count)
        return false;
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint64_t frame = r->frames.items[stack->first + i];
        if (stack->flags & STACK_PYTHON ? frame >= r->python_lines.count
                                        : REC_FRAME_MODULE(frame) >= r->modules.count)
            return false;
    }
    return true;
}

static void check_names(struct recording *r)
{
    check_text(r, &r->header.command);
    check_text(r, &r->header.program);
    check_text(r, &r->header.host);
    EACH (module, r->modules) {
        check_text(r, &module->path);
        check_below(r, &module->build_id_size, sizeof module->build_id + 1);
    }
    EACH (line, r->python_lines) {
        check_text(r, &line->file);
        check_text(r, &line->function);
    }
    EACH (stack, r->stacks)
        if (!has_sound_frames(r, stack)) {
            stack->first = stack->depth = 0;
            r->damage++;
        }
}

static void check_notes(struct recording *r)
{
    size_t kept = 1;
    for (size_t i = 1; i < r->notes.count; i++) {
        struct rec_note *note = &r->notes.items[i];
        check_below(r, &note->kind, NOTE_KINDS);
        check_text(r, &note->text);
        if (note->count)
            r->notes.items[kept++] = *note;
    }
    r->notes.count = kept;
}

static void check_account(struct recording *r, struct rec_account *account)
{
    uint32_t resource = account->resource;
    check_below(r, &resource, RESOURCE_COUNT);
    account->resource = (uint16_t)resource;
    check_text(r, &account->call);
    check_where(r, &account->where);
    check_device(r, &account->device);
    check_below(r, &account->pool, r->pools.count);
    check_below(r, &account->segment_of, r->pools.count);
    check_where(r, &account->lost_where);
    check_text(r, &account->lost_call);
    check_below(r, &account->lost_cause, CAUSE_COUNT);
    check_where(r, &account->refused_where);
    check_text(r, &account->refused_call);
}

static void check_accounts(struct recording *r)
{
    EACH (account, r->accounts)
        check_account(r, account);
    EACH (block, r->blocks)
        check_below(r, &block->account, r->accounts.count);
    EACH (device, r->devices) {
        check_device(r, &device->device);
        check_text(r, &device->name);
    }
    EACH (pool, r->pools) {
        check_text(r, &pool->name);
        check_device(r, &pool->device);
    }
    EACH (balance, r->balances)
        check_device(r, &balance->device);
    r->holders.count = MIN(r->holders.count, r->accounts.count);
}

static void check_bad_free(struct recording *r, struct rec_bad_free *bad)
{
    check_below(r, &bad->cause, CAUSE_COUNT);
    check_below(r, &bad->account, r->accounts.count);
    check_below(r, &bad->resource, RESOURCE_COUNT);
    check_below(r, &bad->pool, r->pools.count);
    check_below(r, &bad->history_length, REC_MAX_HISTORY + 1);
    for (size_t i = 0; i < REC_MAX_HISTORY; i++)
        check_event(r, &bad->history[i]);
}

/* One that was being added has no history yet. Nothing refers to a bad free, so it can go. */
static void check_bad_frees(struct recording *r)
{
    size_t kept = 1;
    for (size_t i = 1; i < r->bad_frees.count; i++) {
        struct rec_bad_free *bad = &r->bad_frees.items[i];
        check_bad_free(r, bad);
        if (bad->history_length && bad->kind < KIND_COUNT && kind_has(bad->kind, IS_BAD_FREE))
            r->bad_frees.items[kept++] = *bad;
        else if (bad->sequence > 1)
            r->damage++;
    }
    r->bad_frees.count = kept;
}

static void check_incidents(struct recording *r)
{
    EACH (fault, r->faults) {
        check_device(r, &fault->device);
        check_event(r, &fault->event);
    }
    EACH (failure, r->failures) {
        check_below(r, &failure->resource, RESOURCE_COUNT);
        check_device(r, &failure->device);
        check_below(r, &failure->pool, r->pools.count);
        check_event(r, &failure->event);
    }
    EACH (injection, r->injections) {
        check_below(r, &injection->resource, RESOURCE_COUNT);
        check_event(r, &injection->event);
        check_where(r, &injection->end_where);
    }
    EACH (reference, r->references)
        check_below(r, &reference->account, r->accounts.count);
}

static void check_copies(struct recording *r)
{
    EACH (copy, r->copies) {
        check_text(r, &copy->call);
        check_where(r, &copy->where);
        check_below(r, &copy->direction, DIRECTION_COUNT);
        check_device(r, &copy->from_device);
        check_device(r, &copy->to_device);
    }
    EACH (trip, r->ping_pongs) {
        check_below(r, &trip->there, r->copies.count);
        check_below(r, &trip->back, r->copies.count);
    }
}

static void check_holders(struct recording *r)
{
    EACH (path, r->paths) {
        check_text(r, &path->text);
        check_text(r, &path->function);
        check_below(r, &path->way, HOLD_WAYS);
        for (size_t i = 0; i < COUNT_OF(path->names); i++) {
            check_text(r, &path->names[i].text);
            check_below(r, &path->names[i].kind, NAME_KINDS);
            check_below(r, &path->names[i].scope, r->python_lines.count);
        }
    }
    EACH (holding, r->holdings) {
        check_below(r, &holding->account, r->accounts.count);
        check_below(r, &holding->failure, r->failures.count);
        check_below(r, &holding->path, r->paths.count);
    }
    EACH (block, r->block_paths)
        check_below(r, &block->path, r->paths.count);
}

static void check_moments(struct recording *r)
{
    EACH (moment, r->moments) {
        check_device(r, &moment->device);
        /* The moment of a failure that is unknown must not pass for a peak. */
        moment->round = moment->failure < r->failures.count ? moment->round : 0;
        check_below(r, &moment->failure, r->failures.count);
        check_below(r, &moment->balance, r->balances.count);
        for (size_t i = 0; i < REC_OTHERS_NAMED; i++)
            check_text(r, &moment->others[i].name);
    }
    EACH (block, r->saved_blocks) {
        check_below(r, &block->moment, r->moments.count);
        check_below(r, &block->account, r->accounts.count);
        check_below(r, &block->label, r->labels.count);
    }
}

static void check_labels(struct recording *r)
{
    EACH (label, r->labels) {
        check_below(r, &label->account, r->accounts.count);
        check_below(r, &label->kind, MEMORY_KINDS);
        check_below(r, &label->layer, r->layers.count);
        check_text(r, &label->shape);
        check_text(r, &label->dtype);
    }
    EACH (block, r->block_labels)
        check_below(r, &block->label, r->labels.count);
    for (size_t i = 1; i < r->layers.count; i++) {
        check_below(r, &r->layers.items[i].parent, i);
        check_text(r, &r->layers.items[i].name);
        check_below(r, &r->layers.items[i].forward, r->python_lines.count);
    }
}

void references_check(struct recording *recording)
{
    check_names(recording);
    check_notes(recording);
    check_accounts(recording);
    check_bad_frees(recording);
    check_incidents(recording);
    check_copies(recording);
    check_holders(recording);
    check_moments(recording);
    check_labels(recording);
}
