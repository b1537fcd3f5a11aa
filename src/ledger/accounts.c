/* The sums: each account's, and with it its pool's, its device's and the process's, and the peak.
 */
#include "ledger/history_log.h"
#include "ledger/internal.h"

#include <stdlib.h>

static uint32_t append_account(struct ledger *ledger, const struct account_key *key)
{
    struct rec_account account = {
        .call = name_text(ledger, key->call),
        .where = key->where,
        .resource = (uint16_t)key->resource,
        .flags = (uint16_t)key->flags,
        .device = key->device,
        .pool = key->pool ? pool_record(ledger, key->pool, key->device) : 0,
        .peak_epoch = ledger->totals->peak_epoch,
    };
    return writer_append(ledger->writer, TABLE_ACCOUNTS, &account);
}

SELDOM static void find_account(struct ledger *ledger, struct recent_account *recent,
                                const struct call_facts *call, const struct new_block *block)
{
    struct account_key key = {call->name,   call->where,     block->key.resource,
                              block->flags, block->key.pool, block->device};
    uint32_t index = name_find(ledger, NAMES_ACCOUNTS, &key, sizeof key);
    if (!index)
        index = name_add(ledger, NAMES_ACCOUNTS, &key, sizeof key, append_account(ledger, &key));
    *recent = (struct recent_account){key, index, index ? account_at(ledger, index) : NULL};
}

/* Field by field: building a key to compare would stall the processor on its own stores. */
static bool is_key_of(const struct account_key *key, const struct call_facts *call,
                      const struct new_block *block)
{
    return key->call == call->name && key->where.native == call->where.native &&
           key->resource == block->key.resource && key->where.python == call->where.python &&
           key->flags == block->flags && key->pool == block->key.pool &&
           key->device == block->device;
}

const struct recent_account *account_for(struct ledger *ledger, const struct call_facts *call,
                                         const struct new_block *block)
{
    /* One line may allocate in several pools, and on several devices. */
    uint32_t place = call->where.native + call->where.python + block->key.pool * 331 +
                     (uint32_t)block->device * 59;
    struct recent_account *recent = &ledger->recent_accounts[place % RECENT_ACCOUNTS];
    if (!recent->index || !is_key_of(&recent->key, call, block))
        find_account(ledger, recent, call, block);
    return recent;
}

/* A decrease is a change that wraps around. */
static void add(struct rec_amount *amount, struct rec_amount change)
{
    amount->count += change.count;
    amount->bytes += change.bytes;
}

static void book_in_account(struct ledger *ledger, struct rec_account *account,
                            const struct rec_block *block, enum booking booking,
                            struct rec_amount change)
{
    if (RARELY(account->peak_epoch != ledger->totals->peak_epoch)) {
        account->at_peak = account->live;
        account->peak_epoch = ledger->totals->peak_epoch;
    }
    if (!history_log_before_change(ledger->history_log, account))
        record_loss(ledger);
    if (change.count != 1)
        history_log_before_fall(ledger->history_log, account);
    add(&account->live, change);
    if (RARELY(booking == BOOK_LOSS))
        add(&account->lost, (struct rec_amount){1, block->size});
    if (booking == BOOK_ALLOC) {
        if (RARELY(!account->allocated.count)) {
            account->first_serial = block->serial;
            account->first_time = block->time;
        }
        add(&account->allocated, change);
        account->last_serial = block->serial;
        account->last_time = block->time;
    }
}

static void note_peak(struct rec_totals *totals, uint64_t time)
{
    uint64_t bytes = totals->live[CLASS_GPU].bytes, pooled = totals->live[CLASS_POOLED].bytes;
    if (RARELY((bytes > totals->peak_bytes) |
               ((bytes == totals->peak_bytes) & (pooled > totals->peak_pool_bytes)))) {
        totals->peak_bytes = bytes;
        totals->peak_pool_bytes = pooled;
        totals->peak_time = time;
        totals->peak_epoch++;
    }
}

static void book_in_totals(struct rec_totals *totals, enum resource_class class,
                           const struct rec_block *block, enum booking booking,
                           struct rec_amount change)
{
    record_begin(&totals->sequence);
    add(class == CLASS_HOST_POOLED ? &totals->host_pooled : &totals->live[class], change);
    if (booking == BOOK_ALLOC) {
        totals->allocations = block->serial;
        totals->last_time = MAX(totals->last_time, block->time);
    } else if (booking != BOOK_LOSS) {
        totals->frees -= change.count;
    }
    note_peak(totals, totals->last_time);
    record_end(&totals->sequence);
}

static void book_in_device(struct ledger *ledger, const struct rec_account *account,
                           struct rec_amount change)
{
    if (account->resource == RESOURCE_STREAM && (unsigned)account->device < REC_MAX_DEVICES) {
        struct stream_count *streams = &ledger->streams[account->device];
        streams->live += change.count;
        if ((int64_t)change.count > 0)
            streams->most = MAX(streams->most, streams->live);
    }
    struct rec_device *device = resource_classes[account->resource] == CLASS_GPU
                                    ? device_record(ledger, account->device)
                                    : NULL;
    if (!device)
        return;
    record_begin(&device->sequence);
    device->live_bytes += change.bytes;
    device->peak_bytes = MAX(device->peak_bytes, device->live_bytes);
    record_end(&device->sequence);
}

static void book_in_pool(struct rec_pool *pool, struct rec_amount change)
{
    record_begin(&pool->sequence);
    add(&pool->live, change);
    if (change.count == 1)
        pool->is_destroyed = false;
    record_end(&pool->sequence);
}

void account_book(struct ledger *ledger, struct rec_account *account, const struct rec_block *block,
                  enum booking booking)
{
    enum resource_class class = resource_classes[account->resource];
    bool rises = booking == BOOK_ALLOC || booking == BOOK_UNDO_FREE;
    struct rec_amount change = {rises ? 1 : UINT64_MAX, rises ? block->size : -block->size};

    record_begin(&account->sequence);
    book_in_account(ledger, account, block, booking, change);
    /* The bytes of a nested block are counted already, in the outer pool's block. */
    book_in_totals(
        ledger->totals, class, block, booking,
        (struct rec_amount){change.count, account->flags & ACCOUNT_NESTED ? 0 : change.bytes});
    if (RARELY(class != CLASS_POOLED))
        book_in_device(ledger, account, change);
    if (USUALLY(account->pool))
        book_in_pool(writer_at(ledger->writer, TABLE_POOLS, account->pool), change);
    if (booking == BOOK_ALLOC && RARELY(account->live.bytes > account->history.most_bytes) &&
        ledger->holders)
        holders_note_rise(ledger, account, block);
    if (booking == BOOK_ALLOC && !history_log_after_alloc(ledger->history_log, account, block))
        record_loss(ledger);
    record_end(&account->sequence);
}

/* An account that has allocated in a keep scope is flagged for as long as that scope is open, so
 * the recording is right however the process ends. */
static void set_scope_open(struct ledger *ledger, uint32_t index, bool is_open)
{
    struct rec_account *account = account_at(ledger, index);
    record_begin(&account->sequence);
    account->flags =
        (uint16_t)((account->flags & ~ACCOUNT_SCOPE_OPEN) | (is_open ? ACCOUNT_SCOPE_OPEN : 0));
    record_end(&account->sequence);
}

SELDOM void scope_note_use(struct ledger *ledger, uint32_t thread, uint32_t account)
{
    EACH (use, ledger->scope_uses)
        if (use->account == account && use->thread == thread)
            return;
    struct scope_use *uses =
        reallocarray(ledger->scope_uses.items, ledger->scope_uses.count + 1, sizeof *uses);
    if (!uses) {
        record_loss(ledger);
        return;
    }
    ledger->scope_uses.items = uses;
    uses[ledger->scope_uses.count++] = (struct scope_use){thread, account};
    set_scope_open(ledger, account, true);
}

void ledger_end_keep_scope(struct ledger *ledger, uint32_t thread)
{
    if (!ledger_enter(ledger))
        return;
    size_t others = 0;
    EACH (use, ledger->scope_uses) {
        if (use->thread == thread)
            set_scope_open(ledger, use->account, false);
        else
            ledger->scope_uses.items[others++] = *use;
    }
    ledger->scope_uses.count = others;
    EACH (use, ledger->scope_uses)
        set_scope_open(ledger, use->account, true);
    ledger_leave(ledger);
}
