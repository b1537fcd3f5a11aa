/* Books a free, and works out from CUDA's answer and the address's history what was wrong with it.
 */
#include "ledger/books.h"

static const struct misuse no_misuse = {.kind = KIND_COUNT};

/* A bad free, while its facts are gathered. */
struct inquiry {
    struct ledger *ledger;
    const struct pending_free *pending;
    struct rec_bad_free record;
    const struct rec_block *block; /* the one that it is about, if any */
};

static enum resource resource_of(const struct ledger *ledger, const struct rec_block *block)
{
    return account_at(ledger, block->account)->resource;
}

static bool suits(enum resource function, enum resource block)
{
    return function == block || (function == RESOURCE_DEVICE &&
                                 (block == RESOURCE_MANAGED || block == RESOURCE_EXTERNAL));
}

SELDOM static void free_segment(struct ledger *ledger, const struct rec_block *segment,
                                const struct pending_free *pending)
{
    pool_drop_inside(ledger, segment, &pending->call);
    block_retire(ledger, address_find(ledger, pending->key), &pending->call, CAUSE_NONE);
}

EVERY_CALL void ledger_free(struct ledger *ledger, struct pending_free *pending)
{
    pending->booked = false;
    pending->serial = pending->size = 0;
    if (!books_enter(ledger))
        return;
    struct address *address = address_find(ledger, pending->key);
    if (address && address->slot) {
        const struct rec_block *block = block_at(ledger, address->slot);
        pending->serial = block->serial;
        pending->size = block->size;
        const struct rec_account *account = account_at(ledger, block->account);
        pending->context = block->context;
        pending->resource = account->resource;
        pending->account_flags = account->flags;
        pending->booked = suits(pending->key.resource, pending->resource);
        if (pending->booked && account->segment_of)
            free_segment(ledger, block, pending);
        else if (pending->booked)
            block_retire(ledger, address, &pending->call, CAUSE_NONE);
    } else if (address) {
        address->history->rival = pending->call;
    }
    books_leave(ledger);
}

static void tell(struct inquiry *inquiry, enum rec_event_kind kind, const struct call_facts *call)
{
    struct rec_bad_free *record = &inquiry->record;
    record->history[record->history_length++] =
        books_event(inquiry->ledger, kind, call, inquiry->block);
}

static void tell_birth(struct inquiry *inquiry, const struct rec_block *block)
{
    const struct rec_account *account = account_at(inquiry->ledger, block->account);
    inquiry->block = block;
    tell(inquiry, EVENT_ALLOC,
         &(struct call_facts){NULL, account->where, block->time, block->thread});
    inquiry->record.history[inquiry->record.history_length - 1].call = account->call;
}

static void tell_past(struct inquiry *inquiry, const struct past *past)
{
    if (!past->block.account)
        return;
    tell_birth(inquiry, &past->block);
    tell(inquiry, past->cause ? EVENT_TEARDOWN : EVENT_FREE, &past->end);
}

static void complete(struct inquiry *inquiry)
{
    struct rec_bad_free *record = &inquiry->record;
    tell(inquiry, EVENT_FREE, &inquiry->pending->call);
    record->address = inquiry->pending->key.address;
    record->resource = inquiry->pending->key.resource;
    if (inquiry->block) {
        const struct rec_account *account = account_at(inquiry->ledger, inquiry->block->account);
        record->account = inquiry->block->account;
        record->resource = account->resource;
        record->pool = account->pool;
        record->block_address = inquiry->block->address;
    }
}

static struct misuse conclude(struct inquiry *inquiry, enum kind kind, enum cause cause)
{
    struct ledger *ledger = inquiry->ledger;
    inquiry->record.kind = kind;
    inquiry->record.cause = cause;
    complete(inquiry);
    struct {
        uint32_t kind;
        struct rec_where where;
    } key = {kind, inquiry->pending->call.where};
    uint32_t index =
        name_record(ledger, NAMES_BAD_FREES, &key, sizeof key, TABLE_BAD_FREES, &inquiry->record);
    if (!index)
        return (struct misuse){kind, cause, false};
    struct rec_bad_free *record = writer_at(ledger->writer, TABLE_BAD_FREES, index);
    record_begin(&record->sequence);
    record->amount.count++;
    record->amount.bytes += inquiry->block ? inquiry->block->size : 0;
    record_end(&record->sequence);
    return (struct misuse){kind, cause, record->amount.count == 1};
}

/* The free was meant for a block that stays. That is one cause, so the block is no leak. */
static struct misuse miss_block(struct inquiry *inquiry, uint32_t slot, enum kind kind)
{
    block_flag(inquiry->ledger, slot, BLOCK_EXCUSED);
    tell_birth(inquiry, block_at(inquiry->ledger, slot));
    return conclude(inquiry, kind, CAUSE_NONE);
}

static struct misuse refuse(const struct inquiry *inquiry, uint32_t slot)
{
    struct ledger *ledger = inquiry->ledger;
    struct rec_account *account = account_at(ledger, block_at(ledger, slot)->account);
    uint32_t call = name_text(ledger, inquiry->pending->call.name);
    block_flag(ledger, slot, BLOCK_REFUSED);
    record_begin(&account->sequence);
    account->refused_where = inquiry->pending->call.where;
    account->refused_call = call;
    account->refused_status = inquiry->record.status;
    record_end(&account->sequence);
    return no_misuse;
}

static bool is_handle(const struct pending_free *pending)
{
    return resource_classes[pending->key.resource] == CLASS_HANDLE;
}

/* CUDA did not free the block that was booked as freed. */
static struct misuse settle_booked(struct inquiry *inquiry, struct address *address,
                                   enum free_outcome outcome)
{
    struct ledger *ledger = inquiry->ledger;
    struct history *history = address->history;
    const struct rec_block *block = &history->last.block;
    if (outcome == FREE_FAULTED) {
        fault_count_free(ledger, account_at(ledger, block->account)->device, block->size);
        return no_misuse;
    }
    if (outcome == FREE_TOO_LATE) {
        /* The runtime itself lets go of its handles after the driver has shut down. */
        if (is_handle(inquiry->pending))
            return no_misuse;
        tell_birth(inquiry, block);
        tell(inquiry, EVENT_TEARDOWN, &(struct call_facts){.time = inquiry->pending->call.time});
        return conclude(inquiry, KIND_FREE_AFTER_TEARDOWN, CAUSE_RUNTIME_UNLOADED);
    }
    if (outcome == FREE_REJECTED && history->rival.name) {
        /* Two threads freed it at once, and the other one reached the driver first. */
        tell_birth(inquiry, block);
        tell(inquiry, EVENT_FREE, &history->rival);
        return conclude(inquiry, KIND_DOUBLE_FREE, CAUSE_NONE);
    }
    if (address->slot || !block_restore(ledger, address))
        return no_misuse;
    return outcome == FREE_UNSUITED ? miss_block(inquiry, address->slot, KIND_MISMATCHED_FREE)
                                    : refuse(inquiry, address->slot);
}

/* A block was live there, but of a kind that this function is not meant for. */
static struct misuse settle_unsuited(struct inquiry *inquiry, struct address *address,
                                     enum free_outcome outcome)
{
    if (outcome == FREE_DONE || outcome == FREE_FAULTED) {
        block_retire(inquiry->ledger, address, &inquiry->pending->call, CAUSE_NONE);
        return no_misuse;
    }
    return outcome == FREE_REFUSED ? refuse(inquiry, address->slot)
                                   : miss_block(inquiry, address->slot, KIND_MISMATCHED_FREE);
}

/* The program has tried to free a block that it lost in a teardown, which is then no leak. */
static void claim(struct ledger *ledger, struct past *past)
{
    if (past->claimed)
        return;
    past->claimed = true;
    struct rec_account *account = account_at(ledger, past->block.account);
    record_begin(&account->sequence);
    account->lost.count--;
    account->lost.bytes -= past->block.size;
    record_end(&account->sequence);
}

static struct misuse free_of_the_dead(struct inquiry *inquiry, struct history *history)
{
    /* If a teardown took the earlier owner and nothing has tried to free that since, its pointer
     * most likely freed this block, which got the same address. Then the teardown is the cause. */
    bool is_stale = !history->last.cause && history->earlier.cause && !history->earlier.claimed;
    struct past *past = is_stale ? &history->earlier : &history->last;
    enum cause cause = past->cause;
    claim(inquiry->ledger, past);
    tell_past(inquiry, &history->earlier);
    tell_past(inquiry, &history->last);
    return conclude(inquiry, cause ? KIND_FREE_AFTER_TEARDOWN : KIND_DOUBLE_FREE, cause);
}

static uint32_t slot_of(const struct ledger *ledger, struct block_key key)
{
    const struct address *address = address_find(ledger, key);
    return address ? address->slot : 0;
}

/* A live block at the same address that another family of functions made. */
static uint32_t namesake(const struct ledger *ledger, struct block_key key)
{
    static const enum resource others[] = {RESOURCE_DEVICE, RESOURCE_REGISTERED, RESOURCE_ARRAY,
                                           RESOURCE_IPC, RESOURCE_ADDRESS_RANGE};
    uint32_t slot = 0;
    for (uint32_t pool = 1; pool <= ledger->pools.count && !slot; pool++)
        slot = slot_of(ledger, (struct block_key){key.address, RESOURCE_POOL_BLOCK, pool});
    for (size_t i = 0; i < COUNT_OF(others) && !slot; i++)
        slot = slot_of(ledger, (struct block_key){key.address, others[i], 0});
    return slot;
}

static uint32_t pool_block_around(const struct ledger *ledger, uint64_t address)
{
    for (uint32_t slot = 1; slot < writer_count(ledger->writer, TABLE_BLOCKS); slot++) {
        const struct rec_block *block = block_at(ledger, slot);
        if (block->account && address - block->address < block->size &&
            resource_of(ledger, block) == RESOURCE_POOL_BLOCK)
            return slot;
    }
    return 0;
}

static struct misuse free_of_the_unknown(struct inquiry *inquiry)
{
    struct ledger *ledger = inquiry->ledger;
    struct block_key key = inquiry->pending->key;
    uint32_t slot =
        key.pool ? pool_block_around(ledger, key.address) : span_around(ledger, key.address)->slot;
    if (slot && block_at(ledger, slot)->address != key.address) {
        inquiry->record.flags |= BAD_FREE_INTERIOR;
        return miss_block(inquiry, slot, KIND_INVALID_FREE);
    }
    if (ledger->history_expired)
        inquiry->record.flags |= BAD_FREE_EXPIRED;
    return conclude(inquiry, KIND_INVALID_FREE, CAUSE_NONE);
}

/* Only those that programs make themselves, and only with a history to show: the runtime lets go
 * of modules and contexts on the off chance that they are still there. */
static bool is_judged_handle(enum resource resource)
{
    return resource != RESOURCE_MODULE && resource != RESOURCE_LIBRARY &&
           resource != RESOURCE_CONTEXT;
}

/* Nothing was live at the address. */
static struct misuse settle_vacant(struct inquiry *inquiry, struct history *history,
                                   enum free_outcome outcome)
{
    const struct pending_free *pending = inquiry->pending;
    bool has_past = history && history->last.block.account;
    if (outcome == FREE_DONE && !is_handle(pending))
        books_note(inquiry->ledger, NOTE_UNSEEN_FREE, pending->call.name);
    /* Right after a reset the dead context is still current, and CUDA refuses for that reason. */
    if (outcome == FREE_DONE || outcome == FREE_FAULTED ||
        (outcome == FREE_REFUSED && !(has_past && history->last.cause)))
        return no_misuse;
    if (is_handle(pending))
        return has_past && outcome != FREE_TOO_LATE && is_judged_handle(pending->key.resource)
                   ? free_of_the_dead(inquiry, history)
                   : no_misuse;
    /* A pool's first block shares its address with the segment, which is no namesake. */
    uint32_t slot = has_past && pending->key.pool ? 0 : namesake(inquiry->ledger, pending->key);
    uint64_t serial = slot ? block_at(inquiry->ledger, slot)->serial : 0;
    bool came_later = slot && slot == slot_of(inquiry->ledger, pending->key);
    if (slot && !came_later && (!has_past || serial > history->last.block.serial))
        return miss_block(inquiry, slot, KIND_MISMATCHED_FREE);
    if (has_past)
        return free_of_the_dead(inquiry, history);
    return outcome == FREE_TOO_LATE ? no_misuse : free_of_the_unknown(inquiry);
}

static struct misuse settle(struct inquiry *inquiry, enum free_outcome outcome)
{
    const struct pending_free *pending = inquiry->pending;
    struct address *address = address_find(inquiry->ledger, pending->key);
    struct history *history = address ? address->history : NULL;
    if (!pending->serial)
        return settle_vacant(inquiry, history, outcome);
    /* Where the serial number has changed, other threads have moved on at this address. */
    if (pending->booked)
        return outcome != FREE_DONE && history && history->last.block.serial == pending->serial
                   ? settle_booked(inquiry, address, outcome)
                   : no_misuse;
    if (address && address->slot &&
        block_at(inquiry->ledger, address->slot)->serial == pending->serial)
        return settle_unsuited(inquiry, address, outcome);
    return no_misuse;
}

struct misuse ledger_settle(struct ledger *ledger, const struct pending_free *pending,
                            enum free_outcome outcome, int status, uint32_t bad_free_flags)
{
    if (!books_enter(ledger))
        return no_misuse;
    struct inquiry inquiry = {ledger, pending, {.status = status, .flags = bad_free_flags}, NULL};
    /* With a block missing from the books, a pool's good free would look like a bad one. */
    bool can_judge = !(pending->key.pool && ledger->lost->count);
    struct misuse misuse = can_judge ? settle(&inquiry, outcome) : no_misuse;
    books_leave(ledger);
    return misuse;
}
