#include "preload/pools/pool.h"

#include "preload/device_use/sampling.h"
#include "preload/driver/driver.h"
#include "preload/holders/holders.h"
#include "preload/intercept/booking.h"
#include "preload/pools/lent_stacks.h"

void (*_Atomic pool_clear_block)(void *start, size_t size);

#define POOL_REF(id, name, space, stack, ...) {name, name " allocator", space, stack, true, 0},
struct pool_ref known_pools[] = {POOL_TABLE(POOL_REF)};

SELDOM static uint64_t look_up(struct pool_ref *pool)
{
    uint64_t known = (uint64_t)tracer.generation << 32 |
                     ledger_pool(tracer.ledger, pool->name, pool->is_framework);
    pool->known = known;
    if (pool->is_framework)
        holders_notice_pool(pool->name);
    return known;
}

static struct block_key key_in(struct pool_ref *pool, uint64_t address)
{
    uint64_t known = pool->known;
    if (known >> 32 != tracer.generation || !(uint32_t)known)
        known = look_up(pool);
    return (struct block_key){address, RESOURCE_POOL_BLOCK, (uint32_t)known};
}

static enum resource resource_in(const struct pool_ref *pool, int device)
{
    return RARELY(pool->space == POOL_ON_HOST) && device == NO_DEVICE ? RESOURCE_HOST_POOL_BLOCK
                                                                      : RESOURCE_POOL_BLOCK;
}

__attribute__((always_inline)) static inline struct call_facts facts_of(const struct pool_ref *pool)
{
    uint32_t lent = USUALLY(pool->stack == POOL_OWN_STACK) ? 0 : lent_stack(pool->stack);
    if (USUALLY(!lent))
        return tracer_facts(pool->call, USUALLY(pool->is_framework) ? ONE_STACK : BOTH_STACKS);
    struct call_facts facts = tracer_facts(pool->call, NO_STACKS);
    facts.where.python = lent;
    facts.time = tracer_time();
    return facts;
}

EVERY_CALL void pool_on_alloc(struct pool_ref *pool, uint64_t address, uint64_t size, int device)
{
    int saved;
    if (!address || !tracer_enter(&saved))
        return;
    if (RARELY(pool_clear_block) && pool->is_framework)
        pool_clear_block((void *)(uintptr_t)address, size);
    if (tracer_start_for_cuda()) {
        struct block_key key = key_in(pool, address);
        ledger_expect(tracer.ledger, key);
        struct call_facts facts = facts_of(pool);
        key.resource = resource_in(pool, device);
        struct new_block block = {key, size, 0, device, tracer_account_flags(), false};
        if (USUALLY(key.pool))
            book_alloc(tracer.ledger, &facts, &block);
        sampling_after_alloc(device, facts.time);
    }
    tracer_leave(saved);
}

EVERY_CALL bool pool_on_whole_segment(struct pool_ref *pool, uint64_t address, uint64_t size)
{
    int saved;
    if (!tracer_ledger() || !tracer_enter(&saved))
        return false;
    struct rec_block segment;
    struct rec_account account;
    struct block_key key = {address, RESOURCE_DEVICE, 0};
    bool is_segment = ledger_find(tracer.ledger, key, &segment, &account) && segment.size == size;
    if (USUALLY(is_segment && (key = key_in(pool, address)).pool)) {
        if (RARELY(pool_clear_block))
            pool_clear_block((void *)(uintptr_t)address, size);
        struct call_facts facts = {pool->call, account.where, segment.time, segment.thread};
        if (USUALLY(facts.where.python))
            facts.where.native = 0;
        book_alloc(tracer.ledger, &facts,
                   &(struct new_block){key, size, 0, NO_DEVICE, tracer_account_flags(), true});
    }
    tracer_leave(saved);
    return is_segment;
}

EVERY_CALL bool pool_on_free(struct pool_ref *pool, uint64_t address)
{
    int saved;
    if (!address || !tracer_enter(&saved))
        return false;
    /* A forked child may return blocks that it inherited, of which its ledger knows nothing. */
    bool is_judged = RARELY(!pool->is_framework) && !tracer.is_forked, was_seen = false;
    if (USUALLY(is_judged ? tracer_start() : tracer_ledger())) {
        struct release release;
        free_begin_as(&release, pool->call, key_in(pool, address),
                      is_judged ? BOTH_STACKS : NO_STACKS);
        was_seen = release.pending.booked && !(release.pending.account_flags & ACCOUNT_EARLIER);
        if (release.pending.booked || is_judged)
            free_end_as(&release, release.pending.booked ? FREE_DONE : FREE_REJECTED, 0);
    }
    tracer_leave(saved);
    return was_seen;
}

void pool_on_failure(struct pool_ref *pool, uint64_t size, int device)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (tracer_start_for_cuda()) {
        struct failed_alloc failure = {
            .request = {.key = key_in(pool, 0), .size = size, .device = device}};
        failure.request.key.resource = resource_in(pool, device);
        if (device == NO_DEVICE && pool->space == POOL_ON_GPU)
            failure.request.device = driver_current().device;
        book_failure(tracer.ledger, pool->call, &failure);
    }
    tracer_leave(saved);
}

void pool_on_limit(struct pool_ref *pool, uint64_t address, uint64_t bytes)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (tracer_ledger())
        ledger_pool_limit(tracer.ledger, key_in(pool, address), bytes);
    tracer_leave(saved);
}

void pool_on_destroy(struct pool_ref *pool)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (tracer_ledger()) {
        struct call_facts facts = tracer_facts(pool->call, BOTH_STACKS);
        ledger_end_pool(tracer.ledger, &facts, key_in(pool, 0).pool);
    }
    tracer_leave(saved);
}
