#include "analysis/memory/moment.h"

#include "analysis/purpose/pointers.h"
#include "analysis/sorted.h"

static bool lies_on(const struct rec_account *account, int device)
{
    enum resource_class class = resource_classes[account->resource];
    if (device == NO_DEVICE)
        return is_on_host(account->resource);
    return account->device == device &&
           (class == CLASS_GPU || class == CLASS_POOLED || account->resource == RESOURCE_CONTEXT);
}

/* The stacks that held nothing at the moment count too, since they show which frames are wrappers.
 * So do those that only failed. Where that leaves a stack at a wrapper, the source shows its
 * caller. */
const struct parting *part_accounts(struct accounting *accounting)
{
    static const struct trace none;
    struct arena *scratch = &accounting->scratch;
    LIST(const struct trace *) traces = {0};
    EACH (account, accounting->accounts)
        *ARENA_PUSH(scratch, traces) =
            account->trace && (account->record->allocated.bytes ||
                               account->record->resource == RESOURCE_CONTEXT)
                ? account->trace
                : &none;
    EACH (failure, accounting->recording->failures)
        if (failure->count)
            *ARENA_PUSH(scratch, traces) =
                accounting_trace(accounting, failure->event.where, failure->event.call);
    struct parting *partings = part_stacks(scratch, traces.items, traces.count);
    for (size_t i = 0; i < traces.count; i++) {
        const struct frame *last = partings[i].caller ?: partings[i].site;
        const struct frame *keeper = frame_that_keeps(accounting, traces.items[i], last);
        partings[i].caller = keeper == last ? partings[i].caller : keeper;
    }
    return partings;
}

static void add_block(struct moment *moment, uint32_t index, struct held_block block)
{
    struct accounting *accounting = moment->accounting;
    const struct account *account = block.account = &accounting->accounts.items[index];
    if (!index || block.serial > moment->record->serial ||
        !lies_on(account->record, moment->record->device))
        return;
    add_amount(&moment->amounts[index], (struct rec_amount){1, block.size});
    if (account->record->pool || account->segment_of || accounting->recording->labels.count > 1)
        *ARENA_PUSH(&accounting->scratch, moment->blocks) = block;
}

static uint32_t label_of(const struct recording *recording, const struct rec_block *block)
{
    size_t slot = (size_t)(block - recording->blocks.items);
    const struct rec_block_label *known =
        slot < recording->block_labels.count ? &recording->block_labels.items[slot] : NULL;
    return known && known->serial == block->serial ? known->label : 0;
}

struct moment moment_rebuild(struct accounting *accounting, const struct rec_moment *record)
{
    const struct recording *recording = accounting->recording;
    struct moment moment = {
        .accounting = accounting,
        .record = record,
        .amounts = arena_alloc(&accounting->scratch, accounting->accounts.count,
                               sizeof(struct rec_amount)),
        .partings = part_accounts(accounting),
    };
    LIST(uint64_t) saved = {0};
    EACH (block, recording->saved_blocks) {
        if (&recording->moments.items[block->moment] != record || block->round != record->round)
            continue;
        add_block(&moment, block->account,
                  (struct held_block){block->address, block->size, block->serial,
                                      .label = block->label, .is_freed = true,
                                      .is_handed_over = block->flags & SAVED_HANDED_OVER});
        /* A process that was read or killed during a free has the block in both tables. */
        if (recording->state != STATE_EXITED)
            *ARENA_PUSH(&accounting->scratch, saved) = block->serial;
    }
    SORT_BY_KEY(saved);
    EACH (block, recording->blocks) {
        const uint64_t *same = block->account ? LAST_AT_MOST(saved, block->serial) : NULL;
        if (!same || *same != block->serial)
            add_block(&moment, block->account,
                      (struct held_block){block->address, block->size, block->serial,
                                          .label = label_of(recording, block)});
    }
    SORT_BY_KEY(moment.blocks);
    return moment;
}

const struct trace *trace_of_failure(struct accounting *accounting, uint32_t failure)
{
    const struct rec_event *event = &accounting->recording->failures.items[failure].event;
    return accounting_trace(accounting, event->where, event->call);
}

/* A failure has both stacks, where a framework's block has only Python's. */
bool has_failed_itself(const struct moment *moment, const struct account *account)
{
    uint32_t failure = moment->record->failure;
    struct rec_where own = account->record->where;
    if (own.python && !own.native)
        return own.python ==
               moment->accounting->recording->failures.items[failure].event.where.python;
    return trace_of_failure(moment->accounting, failure) == account->trace;
}

uint32_t walk_at(const struct moment *moment)
{
    uint32_t walk = 0;
    EACH (holding, moment->accounting->recording->holdings)
        if (holding->failure == moment->record->failure)
            walk = MAX(walk, holding->walk);
    return walk;
}
