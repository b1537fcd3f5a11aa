/* The end of a context or a pool, which takes its blocks with it. */
#include "ledger/internal.h"

struct teardown {
    const struct call_facts *call;
    enum cause cause;
    uint64_t context, serial; /* those of this context, up to this number, */
    uint32_t pool;            /* or those of this pool */
};

static void note_loss(struct ledger *ledger, struct rec_account *account,
                      const struct teardown *teardown)
{
    uint32_t call = name_text(ledger, teardown->call->name);
    record_begin(&account->sequence);
    account->lost_where = teardown->call->where;
    account->lost_time = teardown->call->time;
    account->lost_call = call;
    account->lost_cause = teardown->cause;
    record_end(&account->sequence);
}

static void tear_down(struct ledger *ledger, const struct teardown *teardown)
{
    for (uint32_t slot = 1; slot < writer_count(ledger->writer, TABLE_BLOCKS); slot++) {
        const struct rec_block *block = block_at(ledger, slot);
        if (!block->account || (!teardown->pool && (block->context != teardown->context ||
                                                    block->serial > teardown->serial)))
            continue;
        struct address *address = address_of_block(ledger, slot);
        if (!address || (teardown->pool && address->key.space != RESOURCE_COUNT + teardown->pool))
            continue;
        note_loss(ledger, account_at(ledger, block->account), teardown);
        block_retire(ledger, address, teardown->call, teardown->cause);
    }
}

void ledger_end_context(struct ledger *ledger, const struct call_facts *call, uint64_t context,
                        uint64_t serial, enum cause cause)
{
    if (!context || !ledger_enter(ledger))
        return;
    tear_down(ledger, &(struct teardown){call, cause, context, serial, 0});
    ledger_leave(ledger);
}

void ledger_end_pool(struct ledger *ledger, const struct call_facts *call, uint32_t pool)
{
    if (!pool || !ledger_enter(ledger))
        return;
    if (ledger->pools.items[pool - 1].live_blocks)
        tear_down(ledger, &(struct teardown){call, CAUSE_POOL_DESTROYED, 0, 0, pool});
    for (uint32_t index = 1; index < writer_count(ledger->writer, TABLE_POOLS); index++) {
        struct rec_pool *record = writer_at(ledger->writer, TABLE_POOLS, index);
        if (record->name != ledger->pools.items[pool - 1].name)
            continue;
        record_begin(&record->sequence);
        record->is_destroyed = true;
        record_end(&record->sequence);
    }
    ledger_leave(ledger);
}
