/* The ledger's side of the balance sheet: what its blocks take up on a device, and the samples. */
#include "ledger/internal.h"

#include <stdlib.h>

enum {
    PAGE_BYTES = 2 << 20,
    SAMPLES_PER_DEVICE = 64
};

/* The pages at the ends of blocks, which small blocks share. */
struct page_set {
    uint64_t *pages; /* open addressing; each is its number plus 1 */
    size_t size, count;
};

static void page_set_add(struct page_set *set, uint64_t page)
{
    size_t at = hash_bytes(&page, sizeof page) % set->size;
    while (set->pages[at] && set->pages[at] != page + 1)
        at = (at + 1) % set->size;
    set->count += !set->pages[at];
    set->pages[at] = page + 1;
}

/* Returns how many pages the block has to itself. */
static uint64_t add_pages(struct page_set *ends, const struct rec_block *block)
{
    uint64_t first = block->address / PAGE_BYTES,
             last = (block->address + block->size - 1) / PAGE_BYTES;
    page_set_add(ends, first);
    page_set_add(ends, last);
    return last > first ? last - first - 1 : 0;
}

static bool is_from_driver_pool(const struct rec_account *account)
{
    return account->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH);
}

static bool lies_in_pages(const struct rec_account *account, int device)
{
    return account->device == device && account->resource == RESOURCE_DEVICE &&
           !is_from_driver_pool(account);
}

/* Managed memory is left out: the driver charges no process for it. Returns the plain blocks'. */
static struct rec_amount count_accounts(const struct ledger *ledger, int device,
                                        struct census *census)
{
    struct rec_amount plain = {0};
    for (uint32_t index = 1; index < writer_count(ledger->writer, TABLE_ACCOUNTS); index++) {
        const struct rec_account *account = account_at(ledger, index);
        if (account->device != device)
            continue;
        if (resource_classes[account->resource] != CLASS_GPU ||
            account->resource == RESOURCE_MANAGED)
            continue;
        census->bytes += account->live.bytes;
        census->has_used_pools |= is_from_driver_pool(account);
        census->pooled_bytes += is_from_driver_pool(account) ? account->live.bytes : 0;
        if (lies_in_pages(account, device))
            plain = (struct rec_amount){plain.count + account->live.count,
                                        plain.bytes + account->live.bytes};
    }
    return plain;
}

static bool count_blocks(const struct ledger *ledger, int device, struct rec_amount plain,
                         struct census *census)
{
    /* Twice the room for two ends a block, or for every page of 2 TiB. */
    struct page_set ends = {.size = 2 * MIN(2 * plain.count, 1 << 20) + 1};
    if (!(ends.pages = calloc(ends.size, sizeof *ends.pages)))
        return false;
    uint64_t whole = 0;
    for (uint32_t slot = 1; slot < writer_count(ledger->writer, TABLE_BLOCKS); slot++) {
        const struct rec_block *block = block_at(ledger, slot);
        const struct rec_account *account =
            block->account ? account_at(ledger, block->account) : NULL;
        if (!account || account->device != device)
            continue;
        if (account->resource == RESOURCE_MEMORY_POOL &&
            census->pool_count < COUNT_OF(census->pools))
            census->pools[census->pool_count++] = block->address;
        if (lies_in_pages(account, device) && block->size && ends.count + 2 < ends.size)
            whole += add_pages(&ends, block);
    }
    free(ends.pages);
    uint64_t paged = (whole + ends.count) * PAGE_BYTES;
    census->rounding = paged > plain.bytes ? paged - plain.bytes : 0;
    return true;
}

bool ledger_census(struct ledger *ledger, int device, struct census *census)
{
    if (!ledger_enter(ledger))
        return false;
    memset(census, 0, sizeof *census);
    struct stream_count *streams = &ledger->streams[device];
    census->streams = streams->most = MAX(streams->most, streams->live);
    bool counted = count_blocks(ledger, device, count_accounts(ledger, device, census), census);
    ledger_leave(ledger);
    return counted;
}

void ledger_forget_streams(struct ledger *ledger, int device)
{
    if (!ledger_enter(ledger))
        return;
    ledger->streams[device].most = 0;
    ledger_leave(ledger);
}

/* Every sample goes to the place after those that are kept, and every `stride`th one stays there.
 * When the places run out, every other one goes and the stride doubles. */
static void keep_sample(struct writer *writer, struct balance_samples *samples,
                        const struct rec_balance *sample)
{
    writer_put(writer, TABLE_BALANCES, samples->first + samples->kept, sample);
    if (samples->seen++ % samples->stride || ++samples->kept < SAMPLES_PER_DEVICE)
        return;
    for (uint32_t i = 1; i < SAMPLES_PER_DEVICE; i++) {
        struct rec_balance moved = {0};
        if (i <= SAMPLES_PER_DEVICE / 2)
            moved = *(struct rec_balance *)writer_at(
                writer, TABLE_BALANCES, samples->first + MIN(2 * i, SAMPLES_PER_DEVICE - 1));
        writer_put(writer, TABLE_BALANCES, samples->first + i, &moved);
    }
    samples->kept /= 2;
    samples->stride *= 2;
}

void ledger_balance(struct ledger *ledger, struct rec_balance *sample)
{
    if (!ledger_enter(ledger))
        return;
    struct balance_samples *samples = &ledger->balances[sample->device];
    if (!samples->first)
        *samples = (struct balance_samples){
            .first = writer_add(ledger->writer, TABLE_BALANCES, SAMPLES_PER_DEVICE), .stride = 1};
    sample->serial = ledger->totals->allocations;
    sample->mark = ledger->totals->marks;
    if (samples->first)
        keep_sample(ledger->writer, samples, sample);
    else
        record_loss(ledger);
    ledger_leave(ledger);
}
