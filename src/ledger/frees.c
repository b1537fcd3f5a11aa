/* Books a free, and works out from CUDA's answer and the address's history what was wrong with it.
 */
#include "ledger/internal.h"

static const struct misuse no_misuse = {.kind = KIND_COUNT};

/* A bad free, while its facts are gathered. */
struct free_facts {
    struct ledger *ledger;
    const struct pending_free *pending;
    struct rec_bad_free record;
    const struct rec_block *block; /* the one that it is about, if any */
};

static bool suits(enum resource function, enum resource block)
{
    return USUALLY(function == block) ||
           (function == RESOURCE_POOL_BLOCK && block == RESOURCE_HOST_POOL_BLOCK) ||
           (function == RESOURCE_DEVICE &&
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
    if (!ledger_enter(ledger))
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
        pending->is_segment = account->segment_of != 0;
        pending->device = account->device;
        pending->booked = suits(pending->key.resource, pending->resource);
        if (pending->booked && account->segment_of)
            free_segment(ledger, block, pending);
        else if (pending->booked)
            block_retire(ledger, address, &pending->call, CAUSE_NONE);
    } else if (address) {
        address->history->rival = pending->call;
    }
    ledger_leave(ledger);
}

static void add_event(struct free_facts *facts, enum rec_event_kind kind,
                      const struct call_facts *call)
{
    struct rec_bad_free *record = &facts->record;
    record->history[record->history_length++] = make_event(facts->ledger, kind, call, facts->block);
}

static void add_allocation(struct free_facts *facts, const struct rec_block *block)
{
    const struct rec_account *account = account_at(facts->ledger, block->account);
    facts->block = block;
    add_event(facts, EVENT_ALLOC,
              &(struct call_facts){NULL, account->where, block->time, block->thread});
    facts->record.history[facts->record.history_length - 1].call = account->call;
}

static void add_past(struct free_facts *facts, const struct past *past)
{
    if (!past->block.account)
        return;
    add_allocation(facts, &past->block);
    add_event(facts, past->cause ? EVENT_TEARDOWN : EVENT_FREE, &past->end);
}

static void complete(struct free_facts *facts)
{
    struct rec_bad_free *record = &facts->record;
    add_event(facts, EVENT_FREE, &facts->pending->call);
    record->address = facts->pending->key.address;
    record->resource = facts->pending->key.resource;
    if (facts->block) {
        const struct rec_account *account = account_at(facts->ledger, facts->block->account);
        record->account = facts->block->account;
        record->resource = account->resource;
        record->pool = account->pool;
        record->block_address = facts->block->address;
    }
}

static struct misuse conclude(struct free_facts *facts, enum kind kind, enum cause cause)
{
    struct ledger *ledger = facts->ledger;
    facts->record.kind = kind;
    facts->record.cause = cause;
    complete(facts);
    struct {
        uint32_t kind;
        struct rec_where where;
        int32_t status;
    } key = {kind, facts->pending->call.where,
             kind == KIND_REFUSED_CALL ? facts->record.status : 0};
    uint32_t index =
        name_record(ledger, NAMES_BAD_FREES, &key, sizeof key, TABLE_BAD_FREES, &facts->record);
    if (!index)
        return (struct misuse){kind, cause, false};
    struct rec_bad_free *record = writer_at(ledger->writer, TABLE_BAD_FREES, index);
    record_begin(&record->sequence);
    record->amount.count++;
    record->amount.bytes += facts->block ? facts->block->size : 0;
    record_end(&record->sequence);
    return (struct misuse){kind, cause, record->amount.count == 1};
}

/* The free was meant for a block that stays. That is one cause, so the block is no leak. */
static struct misuse miss_block(struct free_facts *facts, uint32_t slot, enum kind kind)
{
    block_flag(facts->ledger, slot, BLOCK_EXCUSED);
    add_allocation(facts, block_at(facts->ledger, slot));
    return conclude(facts, kind, CAUSE_NONE);
}

static bool is_handle(const struct pending_free *pending)
{
    return resource_classes[pending->key.resource] == CLASS_HANDLE;
}

/* The block stays live. The account remembers the refusal too, in case the block ends as a leak. */
static struct misuse refuse(struct free_facts *facts, uint32_t slot)
{
    struct ledger *ledger = facts->ledger;
    struct rec_account *account = account_at(ledger, block_at(ledger, slot)->account);
    uint32_t call = name_text(ledger, facts->pending->call.name);
    block_flag(ledger, slot, BLOCK_REFUSED);
    record_begin(&account->sequence);
    account->refused_where = facts->pending->call.where;
    account->refused_call = call;
    account->refused_status = facts->record.status;
    record_end(&account->sequence);
    if (is_handle(facts->pending))
        return no_misuse;
    add_allocation(facts, block_at(ledger, slot));
    return conclude(facts, KIND_REFUSED_CALL, CAUSE_NONE);
}

/* CUDA did not free the block that was booked as freed. */
static struct misuse settle_booked(struct free_facts *facts, struct address *address,
                                   enum free_outcome outcome)
{
    struct ledger *ledger = facts->ledger;
    struct history *history = address->history;
    const struct rec_block *block = &history->last.block;
    if (outcome == FREE_FAULTED) {
        fault_count_free(ledger, account_at(ledger, block->account)->device, block->size);
        return no_misuse;
    }
    if (outcome == FREE_TOO_LATE) {
        /* The runtime itself lets go of its handles after the driver has shut down. */
        if (is_handle(facts->pending))
            return no_misuse;
        add_allocation(facts, block);
        add_event(facts, EVENT_TEARDOWN, &(struct call_facts){.time = facts->pending->call.time});
        return conclude(facts, KIND_FREE_AFTER_TEARDOWN, CAUSE_RUNTIME_UNLOADED);
    }
    if (outcome == FREE_REJECTED && history->rival.name) {
        /* Two threads freed it at once, and the other one reached the driver first. */
        add_allocation(facts, block);
        add_event(facts, EVENT_FREE, &history->rival);
        return conclude(facts, KIND_DOUBLE_FREE, CAUSE_NONE);
    }
    if (address->slot || !block_restore(ledger, address))
        return no_misuse;
    return outcome == FREE_UNSUITED ? miss_block(facts, address->slot, KIND_MISMATCHED_FREE)
                                    : refuse(facts, address->slot);
}

/* A block was live there, but of a kind that this function is not meant for. */
static struct misuse settle_other_kind(struct free_facts *facts, struct address *address,
                                       enum free_outcome outcome)
{
    if (outcome == FREE_DONE || outcome == FREE_FAULTED) {
        block_retire(facts->ledger, address, &facts->pending->call, CAUSE_NONE);
        return no_misuse;
    }
    return outcome == FREE_REFUSED ? refuse(facts, address->slot)
                                   : miss_block(facts, address->slot, KIND_MISMATCHED_FREE);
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

static struct misuse free_of_freed(struct free_facts *facts, struct history *history)
{
    /* If a teardown took the earlier owner and nothing has tried to free that since, its pointer
     * most likely freed this block, which got the same address. Then the teardown is the cause. */
    bool is_stale = !history->last.cause && history->earlier.cause && !history->earlier.claimed;
    struct past *past = is_stale ? &history->earlier : &history->last;
    enum cause cause = past->cause;
    claim(facts->ledger, past);
    add_past(facts, &history->earlier);
    add_past(facts, &history->last);
    return conclude(facts, cause ? KIND_FREE_AFTER_TEARDOWN : KIND_DOUBLE_FREE, cause);
}

static uint32_t slot_of(const struct ledger *ledger, struct block_key key)
{
    const struct address *address = address_find(ledger, key);
    return address ? address->slot : 0;
}

/* A live block at the same address that another family of functions made. */
static uint32_t other_block_at(const struct ledger *ledger, struct block_key key)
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
            account_at(ledger, block->account)->pool)
            return slot;
    }
    return 0;
}

static struct misuse free_of_unknown(struct free_facts *facts)
{
    struct ledger *ledger = facts->ledger;
    struct block_key key = facts->pending->key;
    uint32_t slot =
        key.pool ? pool_block_around(ledger, key.address) : range_around(ledger, key.address)->slot;
    if (slot && block_at(ledger, slot)->address != key.address) {
        facts->record.flags |= BAD_FREE_INTERIOR;
        return miss_block(facts, slot, KIND_INVALID_FREE);
    }
    if (ledger->history_expired)
        facts->record.flags |= BAD_FREE_EXPIRED;
    return conclude(facts, KIND_INVALID_FREE, CAUSE_NONE);
}

/* The runtime lets go of modules and contexts on the off chance that they are still there, so only
 * the handles that programs make themselves are judged. */
static bool is_judged_handle(enum resource resource)
{
    return resource != RESOURCE_MODULE && resource != RESOURCE_LIBRARY &&
           resource != RESOURCE_CONTEXT;
}

static struct misuse settle_vacant_handle(struct free_facts *facts, struct history *history,
                                          enum free_outcome outcome)
{
    enum resource resource = facts->pending->key.resource;
    bool has_past = history && history->last.block.account;
    /* CUDA answers with success whether or not the texture or surface exists. */
    if (resource == RESOURCE_TEXTURE || resource == RESOURCE_SURFACE) {
        if (facts->ledger->lost->count || (outcome != FREE_DONE && outcome != FREE_REJECTED))
            return no_misuse;
        if (has_past)
            return free_of_freed(facts, history);
        bool may_be_earlier = facts->ledger->writer->header->flags & REC_JOINED;
        return may_be_earlier ? no_misuse : conclude(facts, KIND_INVALID_FREE, CAUSE_NONE);
    }
    /* Right after a reset the dead context is still current, and CUDA refuses for that reason. */
    bool is_bad = outcome == FREE_REJECTED || outcome == FREE_UNSUITED ||
                  (outcome == FREE_REFUSED && has_past && history->last.cause);
    if (!is_bad || !is_judged_handle(resource))
        return no_misuse;
    return has_past ? free_of_freed(facts, history)
                    : conclude(facts, KIND_REFUSED_CALL, CAUSE_NONE);
}

/* Nothing was live at the address. */
static struct misuse settle_vacant(struct free_facts *facts, struct history *history,
                                   enum free_outcome outcome)
{
    const struct pending_free *pending = facts->pending;
    bool has_past = history && history->last.block.account;
    if (outcome == FREE_DONE && facts->ledger->writer->header->flags & REC_HAD_CONTEXT)
        rec_earlier_frees_count(facts->ledger->writer->header, pending->call.time);
    if (is_handle(pending))
        return settle_vacant_handle(facts, history, outcome);
    if (outcome == FREE_DONE)
        record_note(facts->ledger, NOTE_UNSEEN_FREE, pending->call.name);
    if (outcome == FREE_DONE || outcome == FREE_FAULTED)
        return no_misuse;
    if (outcome == FREE_REFUSED && !has_past)
        return conclude(facts, KIND_REFUSED_CALL, CAUSE_NONE);
    /* A pool's first block shares its address with the segment, which is not meant. */
    uint32_t slot = has_past && pending->key.pool ? 0 : other_block_at(facts->ledger, pending->key);
    uint64_t serial = slot ? block_at(facts->ledger, slot)->serial : 0;
    bool came_later = slot && slot == slot_of(facts->ledger, pending->key);
    if (slot && !came_later && (!has_past || serial > history->last.block.serial))
        return miss_block(facts, slot, KIND_MISMATCHED_FREE);
    if (has_past)
        return free_of_freed(facts, history);
    return outcome == FREE_TOO_LATE ? no_misuse : free_of_unknown(facts);
}

static struct misuse settle(struct free_facts *facts, enum free_outcome outcome)
{
    const struct pending_free *pending = facts->pending;
    struct address *address = address_find(facts->ledger, pending->key);
    struct history *history = address ? address->history : NULL;
    if (!pending->serial)
        return settle_vacant(facts, history, outcome);
    /* Where the serial number has changed, other threads have moved on at this address. */
    if (pending->booked)
        return outcome != FREE_DONE && history && history->last.block.serial == pending->serial
                   ? settle_booked(facts, address, outcome)
                   : no_misuse;
    if (address && address->slot &&
        block_at(facts->ledger, address->slot)->serial == pending->serial)
        return settle_other_kind(facts, address, outcome);
    return no_misuse;
}

struct misuse ledger_settle(struct ledger *ledger, const struct pending_free *pending,
                            enum free_outcome outcome, int status, uint32_t bad_free_flags)
{
    if (!ledger_enter(ledger))
        return no_misuse;
    struct free_facts facts = {ledger, pending, {.status = status, .flags = bad_free_flags}, NULL};
    /* With a block missing from the ledger, a pool's good free would look like a bad one. */
    bool can_judge = !(pending->key.pool && ledger->lost->count);
    struct misuse misuse = can_judge ? settle(&facts, outcome) : no_misuse;
    ledger_leave(ledger);
    return misuse;
}

void ledger_refusal(struct ledger *ledger, const struct call_facts *call,
                    const struct new_block *request, int status)
{
    if (!ledger_enter(ledger))
        return;
    struct pending_free pending = {.call = *call, .key = request->key};
    struct free_facts facts = {ledger, &pending, {.status = status}, NULL};
    const struct range *other =
        request->key.address
            ? range_overlapping(ledger, request->key.address, MAX(request->size, 1))
            : NULL;
    if (other)
        add_allocation(&facts, block_at(ledger, other->slot));
    conclude(&facts, KIND_REFUSED_CALL, CAUSE_NONE);
    ledger_leave(ledger);
}
