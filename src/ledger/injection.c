#include "ledger/injection.h"

#include "ledger/internal.h"
#include "recording/stack_key.h"

uint64_t ledger_stack_key(struct ledger *ledger, struct rec_where where)
{
    if (!ledger_enter(ledger))
        return 0;
    uint64_t key = stack_key_in_writer(ledger->writer, where);
    ledger_leave(ledger);
    return key;
}

struct rec_injection *ledger_injection(struct ledger *ledger, const struct call_facts *call,
                                       enum resource resource, uint64_t previous_serial)
{
    if (!ledger_enter(ledger))
        return NULL;
    struct rec_injection injection = {.resource = resource,
                                      .event = make_event(ledger, EVENT_ALLOC, call, NULL),
                                      .serial = ledger->totals->allocations,
                                      .previous_serial = previous_serial};
    uint32_t index =
        writer_append(ledger->writer, TABLE_INJECTIONS, &injection) ?: record_loss(ledger);
    struct rec_injection *record =
        index ? writer_at(ledger->writer, TABLE_INJECTIONS, index) : NULL;
    ledger_leave(ledger);
    return record;
}

void ledger_each_block(struct ledger *ledger, void (*visit)(void *, const struct rec_block *),
                       void *argument)
{
    if (!ledger_enter(ledger))
        return;
    for (uint32_t slot = 1; slot < writer_count(ledger->writer, TABLE_BLOCKS); slot++)
        if (block_at(ledger, slot)->account)
            visit(argument, block_at(ledger, slot));
    ledger_leave(ledger);
}

void ledger_reference(struct ledger *ledger, const struct rec_reference *reference)
{
    if (!ledger_enter(ledger))
        return;
    if (!writer_append(ledger->writer, TABLE_REFERENCES, reference))
        record_loss(ledger);
    ledger_leave(ledger);
}

void ledger_find_in_globals(struct ledger *ledger, const uint64_t *words, size_t count)
{
    /* The first also finds managed and pinned memory, which share its space of addresses. */
    static const enum resource spaces[] = {RESOURCE_DEVICE, RESOURCE_ARRAY, RESOURCE_MAPPED,
                                           RESOURCE_REGISTERED};
    if (!ledger_enter(ledger))
        return;
    for (const uint64_t *word = words; word < words + count; word++)
        for (size_t i = 0; *word && i < COUNT_OF(spaces); i++) {
            const struct address *address =
                address_find(ledger, (struct block_key){.address = *word, .resource = spaces[i]});
            if (address && address->slot)
                block_flag(ledger, address->slot, BLOCK_IN_GLOBAL);
        }
    ledger_leave(ledger);
}
