/* A framework's pool that was in use while its adapter told of no block. A leak inside it would
 * pass, so the run is incomplete. */
#include "analysis/findings/findings.h"

#include "common/pools/table.h"
#include "common/text.h"

static bool has_blocks(const struct recording *recording, const char *name)
{
    EACH (pool, recording->pools)
        if (same_text(recording_text(recording, pool->name), name))
            return true;
    return false;
}

static bool was_bound(const struct recording *recording, const char *name)
{
    EACH (note, recording->notes)
        if (note->kind == NOTE_POOL_BOUND && same_text(recording_text(recording, note->text), name))
            return true;
    return false;
}

static bool took_segment(const struct accounting *accounting, const char *name)
{
    EACH_ACCOUNT (account, accounting)
        if (account->is_opaque && same_text(account->segment_name, name))
            return true;
    return false;
}

/* A stripped file has no function names by which its segments could be known. */
static bool file_allocated(const struct accounting *accounting, enum known_pool pool)
{
    EACH_ACCOUNT (account, accounting) {
        const struct rec_account *record = account->record;
        if (resource_classes[record->resource] != CLASS_GPU || record->flags & ACCOUNT_ASYNC ||
            account->segment_of)
            continue;
        EACH (frame, account->trace->stack)
            if (pool_is_in_file(pool, (*frame)->module))
                return true;
    }
    return false;
}

static bool was_unseen(const struct accounting *accounting, enum known_pool pool)
{
    const struct pool_row *row = &pool_rows[pool];
    if (row->blindness == BLIND_NEVER || has_blocks(accounting->recording, row->name))
        return false;
    bool is_unbound = !was_bound(accounting->recording, row->name);
    if (took_segment(accounting, row->name))
        return row->blindness != BLIND_IF_UNBOUND || is_unbound;
    return row->blindness == BLIND_BY_FILE && is_unbound && file_allocated(accounting, pool);
}

void find_unseen_pools(struct accounting *accounting)
{
    for (enum known_pool pool = 0; pool < POOL_COUNT; pool++)
        if (was_unseen(accounting, pool))
            add_notice(accounting->report, NOTICE_INCOMPLETE,
                       "the pool %s was in use, but the tracer could not see inside this build of "
                       "it; to see single buffers, %s",
                       pool_rows[pool].name, pool_rows[pool].advice);
}
