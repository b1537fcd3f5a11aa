/* Allocations that failed for lack of memory, and who held it. */
#include "analysis/findings/findings.h"

#include "analysis/process/pools.h"
#include "common/units.h"

#include <stdlib.h>

static int largest_first(const void *left, const void *right)
{
    const struct holder *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

static bool competes(const struct rec_account *account, const struct rec_failure *failure)
{
    enum resource_class class = resource_classes[account->resource];
    if (resource_classes[failure->resource] == CLASS_HOST)
        return class == CLASS_HOST;
    return (class == CLASS_GPU || class == CLASS_POOLED) &&
           (account->device == failure->device || failure->device == NO_DEVICE);
}

static void list_holders(struct books *books, const struct rec_failure *failure,
                         struct shortage *shortage)
{
    const struct recording *recording = books->recording;
    struct rec_amount *held = arena_alloc(&books->scratch, books->accounts.count, sizeof *held);
    for (size_t i = 1; i < MIN(books->accounts.count, recording->holders.count); i++) {
        const struct rec_holder *holder = &recording->holders.items[i];
        held[i] = failure->is_latest ? holder->at_latest : holder->at_first;
    }
    take_blocks_from_segments(books, held);
    sum_into_leaders(books, held);
    EACH_ACCOUNT (account, books) {
        struct rec_amount amount = held[account - books->accounts.items];
        if (amount.bytes && competes(account->record, failure))
            *ARENA_PUSH(&books->report->arena, shortage->holders) =
                (struct holder){*account->trace,
                                account->record->resource,
                                account->record->device,
                                account->pool ?: account->segment_name,
                                amount.count,
                                amount.bytes};
    }
    if (shortage->holders.count)
        qsort(shortage->holders.items, shortage->holders.count, sizeof(struct holder),
              largest_first);
}

static struct shortage *shortage_of(struct books *books, const struct rec_failure *failure)
{
    const struct rec_pool_state *pool = &failure->pool_state;
    uint64_t requested = failure->event.size;
    bool has_room = less(pool->reserved, pool->in_use) >= requested;
    bool has_gap = pool->largest_gap >= requested;
    struct shortage *shortage = ARENA_NEW(&books->report->arena, struct shortage);
    *shortage = (struct shortage){
        .requested = requested,
        .free_bytes = failure->free_bytes,
        .total_bytes = failure->total_bytes,
        .pool_reserved = pool->reserved,
        .pool_in_use = pool->in_use,
        .largest_gap = pool->largest_gap,
        .fragmented = !failure->injected && has_room && !has_gap,
        .recovered = recording_totals(books->recording)->allocations > failure->serial,
        .injected = failure->injected,
    };
    if (failure->is_first || failure->is_latest)
        list_holders(books, failure, shortage);
    return shortage;
}

static const char *shortage_hint(struct books *books, const struct shortage *shortage)
{
    if (shortage->injected)
        return NULL;
    if (shortage->fragmented)
        return books_printf(books, "fragmentation: the pool has %s free, but its largest gap is %s",
                            format_size(shortage->pool_reserved - shortage->pool_in_use).text,
                            format_size(shortage->largest_gap).text);
    if (shortage->total_bytes && shortage->requested > shortage->total_bytes)
        return "the request is larger than the whole device; is the size right?";
    return NULL;
}

/* A framework's pool fails because its request for a segment did, and that is one cause. */
static bool is_pools_attempt(struct books *books, const struct rec_failure *failure,
                             const struct blame *blame)
{
    if (failure->pool || !blame->maker || blame->maker->owner != TRAIT_FRAMEWORK)
        return false;
    EACH (other, books->recording->failures)
        if (other->pool && other->device == failure->device &&
            books_trace(books, other->event.where, other->event.call)->site == blame->trace->site)
            return true;
    return false;
}

void find_shortages(struct books *books)
{
    EACH (failure, books->recording->failures) {
        if (!failure->count)
            continue;
        struct blame blame = books_blame(books, failure->event.where, failure->event.call);
        if (is_pools_attempt(books, failure, &blame))
            continue;
        struct finding model = {
            .kind = KIND_OUT_OF_MEMORY,
            .resource = failure->resource,
            .device = failure->device,
            .pool = books_text(books, books->recording->pools.items[failure->pool].name),
            .count = failure->count,
            .bytes = failure->event.size,
            .trace = *blame.trace,
        };
        bool is_new;
        struct finding *finding = add_finding(books, &model, &is_new);
        note_time(finding, failure->event.time);
        if (is_new || (failure->is_latest && finding->shares.count == 1)) {
            finding->shortage = shortage_of(books, failure);
            finding->hint = shortage_hint(books, finding->shortage);
        }
    }
}
