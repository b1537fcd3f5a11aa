#include "preload/hooks/pool.h"

#include "preload/hooks/booking.h"
#include "preload/hooks/survey.h"

SELDOM static uint64_t look_up(struct pool_ref *pool)
{
    uint64_t known = (uint64_t)tracer.generation << 32 |
                     ledger_pool(tracer.ledger, pool->name, pool->is_framework);
    pool->known = known;
    return known;
}

static struct block_key key_in(struct pool_ref *pool, uint64_t address)
{
    uint64_t known = pool->known;
    if (known >> 32 != tracer.generation || !(uint32_t)known)
        known = look_up(pool);
    return (struct block_key){address, RESOURCE_POOL_BLOCK, (uint32_t)known};
}

EVERY_CALL void pool_on_alloc(struct pool_ref *pool, const char *call, uint64_t address,
                              uint64_t size, int device)
{
    int saved;
    if (!address || !tracer_enter(&saved))
        return;
    if (tracer_start_for_cuda()) {
        struct block_key key = key_in(pool, address);
        ledger_expect(tracer.ledger, key);
        struct call_facts facts = tracer_facts(call, pool->is_framework ? ONE_STACK : BOTH_STACKS);
        struct new_block block = {key, size, 0, device, tracer_account_flags()};
        if (key.pool)
            book_alloc(tracer.ledger, &facts, &block);
        survey_after_alloc(device, facts.time);
    }
    tracer_leave(saved);
}

EVERY_CALL void pool_on_free(struct pool_ref *pool, const char *call, uint64_t address)
{
    int saved;
    if (!address || !tracer_enter(&saved))
        return;
    /* A forked child may return blocks that it inherited, of which its ledger knows nothing. */
    bool is_judged = !pool->is_framework && !tracer.is_forked;
    if (is_judged ? tracer_start() : tracer_ledger()) {
        struct release release;
        struct block_key key = key_in(pool, address);
        ledger_expect(tracer.ledger, key);
        free_begin_as(&release, call, key, is_judged ? BOTH_STACKS : NO_STACKS);
        if (release.pending.booked || is_judged)
            free_end_as(&release, release.pending.booked ? FREE_DONE : FREE_REJECTED, 0);
    }
    tracer_leave(saved);
}

void pool_on_failure(struct pool_ref *pool, const char *call, uint64_t size, int device)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (tracer_start_for_cuda()) {
        struct failed_alloc failure = {
            .request = {.key = key_in(pool, 0), .size = size, .device = device}};
        book_failure(tracer.ledger, call, &failure);
    }
    tracer_leave(saved);
}

void pool_on_destroy(struct pool_ref *pool, const char *call)
{
    int saved;
    if (!tracer_enter(&saved))
        return;
    if (tracer_ledger()) {
        struct call_facts facts = tracer_facts(call, BOTH_STACKS);
        ledger_end_pool(tracer.ledger, &facts, key_in(pool, 0).pool);
    }
    tracer_leave(saved);
}
