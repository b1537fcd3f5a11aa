#include "analysis/process/pools.h"

#include "analysis/memory/gaps.h"
#include "analysis/sorted.h"

struct segment {
    uint64_t address, size;
    struct account *account;
};

struct layout {
    LIST(struct segment) segments;
    LIST(struct extent) blocks;
    bool joined;
};

static struct layout *lay_out(struct accounting *accounting)
{
    struct arena *scratch = &accounting->scratch;
    struct layout *layouts =
        arena_alloc(scratch, accounting->recording->pools.count, sizeof *layouts);
    EACH (block, accounting->recording->blocks) {
        struct account *account = &accounting->accounts.items[block->account];
        if (account->segment_of) {
            struct layout *layout = &layouts[account->segment_of];
            *ARENA_PUSH(scratch, layout->segments) =
                (struct segment){block->address, block->size, account};
            layout->joined |= account->record->resource == RESOURCE_MAPPED;
        }
        if (block->account && account->record->pool)
            *ARENA_PUSH(scratch, layouts[account->record->pool].blocks) =
                (struct extent){block->address, block->size};
    }
    return layouts;
}

/* A block may reach over several segments that are mapped side by side. */
static void hand_out(struct layout *layout)
{
    SORT_BY_KEY(layout->segments);
    const struct segment *last = layout->segments.items + layout->segments.count;
    EACH (block, layout->blocks) {
        uint64_t end = block->address + block->size;
        for (struct segment *segment = LAST_AT_MOST(layout->segments, block->address);
             segment && segment < last && segment->address < end; segment++)
            segment->account->handed_out += less(MIN(end, segment->address + segment->size),
                                                 MAX(block->address, segment->address));
    }
}

static void describe_pool(struct accounting *accounting, const struct rec_pool *pool,
                          struct layout *layout)
{
    size_t count = layout->segments.count;
    struct extent *extents = arena_alloc(&accounting->scratch, count, sizeof *extents);
    for (size_t i = 0; i < count; i++)
        extents[i] =
            (struct extent){layout->segments.items[i].address, layout->segments.items[i].size};
    struct rec_pool_state state =
        pool_measure(extents, count, layout->blocks.items, layout->blocks.count, layout->joined);
    uint64_t reserved = MAX(state.reserved, pool->live.bytes);
    *ARENA_PUSH(&accounting->report->arena, accounting->process->pools) = (struct pool_use){
        .name = accounting_text(accounting, pool->name),
        .device = pool->device,
        .reserved = reserved,
        .in_use = pool->live.bytes,
        .cached = reserved - pool->live.bytes,
        .largest_gap = state.largest_gap,
        .blocks = pool->live.count,
    };
    if (count)
        hand_out(layout);
}

static void add_opaque_segments(struct accounting *accounting, const struct account *account)
{
    struct pool_use *use = NULL;
    EACH (pool, accounting->process->pools)
        if (pool->opaque && pool->name == account->segment_name &&
            pool->device == account->record->device)
            use = pool;
    if (!use) {
        use = ARENA_PUSH(&accounting->report->arena, accounting->process->pools);
        *use = (struct pool_use){.name = account->segment_name,
                                 .device = account->record->device,
                                 .opaque = true,
                                 .advice =
                                     resolver_text(accounting->resolver, account->advice->advice)};
    }
    use->reserved += account->record->live.bytes;
}

/* The driver's pools, as one. Their blocks are ordinary ones, and their gaps its secret. */
static void describe_async_pool(struct accounting *accounting, const struct rec_device *device)
{
    struct rec_amount live = {0};
    EACH_ACCOUNT (account, accounting)
        if (account->record->device == device->device &&
            account->record->resource == RESOURCE_DEVICE &&
            account->record->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH))
            add_amount(&live, account->record->live);
    uint64_t reserved = MAX((uint64_t)device->async_reserve_kib << 10, live.bytes);
    *ARENA_PUSH(&accounting->report->arena, accounting->process->pools) = (struct pool_use){
        .name = "cudaMallocAsync",
        .device = device->device,
        .reserved = reserved,
        .in_use = live.bytes,
        .cached = reserved - live.bytes,
        .blocks = live.count,
    };
}

void describe_pools(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    struct layout *layouts = recording->pools.count > 1 ? lay_out(accounting) : NULL;
    for (uint32_t i = 1; i < recording->pools.count; i++)
        describe_pool(accounting, &recording->pools.items[i], &layouts[i]);
    EACH_ACCOUNT (account, accounting)
        if (account->is_opaque)
            add_opaque_segments(accounting, account);
    EACH (device, recording->devices)
        if (device->async_reserve_kib)
            describe_async_pool(accounting, device);
}

void take_blocks_from_segments(struct accounting *accounting, struct rec_amount *amounts)
{
    struct {
        uint64_t segments, blocks;
    } *left = arena_alloc(&accounting->scratch, accounting->recording->pools.count, sizeof *left);
    EACH_ACCOUNT (account, accounting) {
        uint64_t bytes = amounts[account - accounting->accounts.items].bytes;
        left[account->segment_of].segments += bytes;
        left[account->record->pool].blocks += bytes;
    }
    EACH_ACCOUNT (account, accounting) {
        uint64_t *bytes = &amounts[account - accounting->accounts.items].bytes;
        uint32_t pool = account->segment_of;
        if (!pool || !left[pool].segments)
            continue;
        uint64_t part =
            (uint64_t)((unsigned __int128)left[pool].blocks * *bytes / left[pool].segments);
        left[pool].segments -= *bytes;
        left[pool].blocks -= part;
        *bytes = less(*bytes, part);
    }
}
