/* What is live at each address, and what was there before. */
#include "ledger/books.h"

#include <stdlib.h>
#include <utlist.h>

/* Histories are kept by address and not by free, so a hot loop does not push the others out. */
enum {
    MOST_HISTORIES = 32768
};

/* There is an address for each live block, and malloc would add a fifth to each. */
struct address_slab {
    struct address_slab *older;
    struct address addresses[200];
};

static struct address_key key_of(struct block_key key)
{
    bool is_unified = key.resource == RESOURCE_MANAGED || key.resource == RESOURCE_PINNED ||
                      key.resource == RESOURCE_EXTERNAL;
    uint32_t space = key.pool     ? RESOURCE_COUNT + key.pool
                     : is_unified ? RESOURCE_DEVICE
                                  : key.resource;
    return (struct address_key){key.address, space};
}

struct address *address_find(const struct ledger *ledger, struct block_key key)
{
    struct address_key wanted = key_of(key);
    struct address *address;
    HASH_FIND(hh, ledger->addresses, &wanted, sizeof wanted, address);
    return address;
}

static void put_spare(struct ledger *ledger, struct address *address)
{
    address->hh.next = ledger->spare_addresses;
    ledger->spare_addresses = address;
}

static bool add_slab(struct ledger *ledger)
{
    struct address_slab *slab = malloc(sizeof *slab);
    if (!slab)
        return false;
    slab->older = ledger->slabs;
    ledger->slabs = slab;
    for (size_t i = COUNT_OF(slab->addresses); i--;)
        put_spare(ledger, &slab->addresses[i]);
    return true;
}

__attribute__((noinline)) static struct address *address_add(struct ledger *ledger,
                                                             struct block_key key)
{
    if (!ledger->spare_addresses && !add_slab(ledger))
        return NULL;
    struct address *address = ledger->spare_addresses;
    ledger->spare_addresses = address->hh.next;
    *address = (struct address){.key = key_of(key)};
    HASH_ADD(hh, ledger->addresses, key, sizeof address->key, address);
    if (!address->hh.tbl) {
        put_spare(ledger, address);
        return NULL;
    }
    hash_spread(address->hh.tbl);
    return address;
}

static void drop_if_unused(struct ledger *ledger, struct address *address)
{
    if (address->slot || address->history)
        return;
    HASH_DEL(ledger->addresses, address);
    put_spare(ledger, address);
}

static struct pool *pool_of(const struct ledger *ledger, const struct address *address)
{
    uint32_t space = address->key.space;
    return space > RESOURCE_COUNT ? &ledger->pools.items[space - RESOURCE_COUNT - 1] : NULL;
}

static void count_in_pool(struct ledger *ledger, const struct address *address, uint64_t change)
{
    struct pool *pool = pool_of(ledger, address);
    if (pool)
        pool->live_blocks += change;
}

static bool occupy(struct ledger *ledger, struct address *address, const struct rec_block *block,
                   enum booking booking)
{
    uint32_t slot = ledger->vacant_slot;
    if (!slot && !(slot = writer_add(ledger->writer, TABLE_BLOCKS, 1)))
        return false;
    struct rec_block *record = block_at(ledger, slot);
    ledger->vacant_slot = record->thread;
    record_begin(&record->sequence);
    struct rec_block whole = *block;
    whole.sequence = record->sequence;
    *record = whole;
    record_end(&record->sequence);
    address->slot = slot;
    count_in_pool(ledger, address, 1);
    if (ledger->has_spans)
        span_add(ledger, address);
    account_book(ledger, record, booking);
    return true;
}

static void vacate(struct ledger *ledger, struct address *address, enum booking booking)
{
    struct rec_block *record = block_at(ledger, address->slot);
    account_book(ledger, record, booking);
    if (ledger->has_spans && address->key.space < RESOURCE_COUNT)
        span_remove(ledger, address->slot);
    count_in_pool(ledger, address, UINT64_MAX);
    record_begin(&record->sequence);
    record->account = 0;
    record->thread = ledger->vacant_slot;
    record_end(&record->sequence);
    ledger->vacant_slot = address->slot;
    address->slot = 0;
}

static void expire_oldest(struct ledger *ledger)
{
    struct history *history = ledger->histories;
    DL_DELETE(ledger->histories, history);
    history->owner->history = NULL;
    drop_if_unused(ledger, history->owner);
    free(history);
    ledger->history_count--;
    ledger->history_expired = true;
}

/* A teardown drops none, since the program may yet free every block that it lost. */
static struct history *history_for(struct ledger *ledger, struct address *address, bool may_expire)
{
    struct history *history = address->history;
    if (history && !history->next)
        return history;
    if (history) {
        DL_DELETE(ledger->histories, history);
    } else {
        size_t limit = may_expire ? MOST_HISTORIES : 32 * (size_t)MOST_HISTORIES;
        if (ledger->history_count >= limit)
            expire_oldest(ledger);
        if (!(history = calloc(1, sizeof *history)))
            return NULL;
        history->owner = address;
        address->history = history;
        ledger->history_count++;
    }
    DL_APPEND(ledger->histories, history);
    return history;
}

void block_retire(struct ledger *ledger, struct address *address, const struct call_facts *call,
                  enum cause cause)
{
    /* A framework's frees are never judged, so its histories only keep their addresses known. */
    const struct pool *pool = pool_of(ledger, address);
    if (pool && pool->is_framework && address->history && cause == CAUSE_NONE) {
        vacate(ledger, address, BOOK_FREE);
        return;
    }
    const struct rec_block *block = block_at(ledger, address->slot);
    /* An excused block has its finding already. */
    bool is_loss = cause != CAUSE_NONE && !(block->flags & BLOCK_EXCUSED);
    struct history *history = history_for(ledger, address, cause == CAUSE_NONE);
    if (history) {
        history->earlier = history->last;
        history->last = (struct past){*block, *call, cause, !is_loss};
        history->rival.name = NULL;
    } else {
        books_lose(ledger);
    }
    vacate(ledger, address, is_loss ? BOOK_LOSS : BOOK_FREE);
    drop_if_unused(ledger, address);
}

bool block_restore(struct ledger *ledger, struct address *address)
{
    struct history *history = address->history;
    if (!occupy(ledger, address, &history->last.block, BOOK_UNDO_FREE))
        return books_lose(ledger);
    history->last = history->earlier;
    history->earlier = (struct past){0};
    return true;
}

void block_flag(struct ledger *ledger, uint32_t slot, uint32_t flags)
{
    struct rec_block *block = block_at(ledger, slot);
    record_begin(&block->sequence);
    block->flags |= flags;
    record_end(&block->sequence);
}

static bool add_block(struct ledger *ledger, const struct call_facts *call,
                      const struct new_block *block)
{
    struct address *address = address_find(ledger, block->key);
    if (address && address->slot) {
        /* The address is handed out again, so the block that was there has gone unseen. */
        if (block->key.pool && !ledger->pools.items[block->key.pool - 1].is_framework)
            books_note(ledger, NOTE_REMARK,
                       "a pool handed out a block again that was never given to "
                       "cumemtrace_pool_free; it counts as freed");
        block_retire(ledger, address, call, CAUSE_NONE);
        address = address_find(ledger, block->key);
    }
    if (!address && !(address = address_add(ledger, block->key)))
        return false;
    struct rec_block record = {
        .account = account_for(ledger, call, block),
        .address = block->key.address,
        .size = block->size,
        .serial = ledger->totals->allocations + 1,
        .time = call->time,
        .mark = ledger->totals->marks,
        .context = block->context,
        .thread = call->thread,
    };
    if (record.account && occupy(ledger, address, &record, BOOK_ALLOC))
        return true;
    drop_if_unused(ledger, address);
    return false;
}

__attribute__((flatten)) void ledger_alloc(struct ledger *ledger, const struct call_facts *call,
                                           const struct new_block *block)
{
    if (!books_enter(ledger))
        return;
    struct new_block located;
    if (block->key.pool) {
        located = *block;
        pool_locate(ledger, &located);
        block = &located;
    }
    if (!add_block(ledger, call, block))
        books_lose(ledger);
    books_leave(ledger);
}

static bool copy_out(const struct ledger *ledger, uint32_t slot, struct rec_block *block,
                     struct rec_account *account)
{
    if (slot && block)
        *block = *block_at(ledger, slot);
    if (slot && account)
        *account = *account_at(ledger, block_at(ledger, slot)->account);
    return slot != 0;
}

bool ledger_find(struct ledger *ledger, struct block_key key, struct rec_block *block,
                 struct rec_account *account)
{
    if (!books_enter(ledger))
        return false;
    const struct address *address = address_find(ledger, key);
    bool found = copy_out(ledger, address ? address->slot : 0, block, account);
    books_leave(ledger);
    return found;
}

bool ledger_find_around(struct ledger *ledger, uint64_t address, struct rec_block *block,
                        struct rec_account *account)
{
    if (!books_enter(ledger))
        return false;
    bool found = copy_out(ledger, span_around(ledger, address), block, account);
    books_leave(ledger);
    return found;
}

void ledger_place(struct ledger *ledger, struct block_key key, uint64_t place)
{
    if (!books_enter(ledger))
        return;
    const struct address *address = address_find(ledger, key);
    if (address && address->slot) {
        struct rec_block *block = block_at(ledger, address->slot);
        span_remove(ledger, address->slot);
        record_begin(&block->sequence);
        block->address = place;
        record_end(&block->sequence);
        if (ledger->has_spans)
            span_add(ledger, address);
    }
    books_leave(ledger);
}

void blocks_clear(struct ledger *ledger)
{
    for (struct address *address = ledger->addresses; address; address = address->hh.next)
        free(address->history);
    HASH_CLEAR(hh, ledger->addresses);
    while (ledger->slabs) {
        struct address_slab *slab = ledger->slabs;
        ledger->slabs = slab->older;
        free(slab);
    }
}
