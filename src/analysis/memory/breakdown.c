#include "analysis/memory/breakdown.h"

#include "analysis/map.h"
#include "analysis/memory/layers.h"
#include "analysis/memory/layout.h"
#include "analysis/memory/oom_hints.h"
#include "analysis/memory/tensors.h"
#include "analysis/process/pools.h"
#include "analysis/sorted.h"

#include <string.h>

enum {
    MOST_ROWS = 200,
    PROCESSES_WITH_MAPS = 8, /* A later one has a map only if its peak is the highest so far. */
};

/* Texts and frames are shared, so their addresses tell rows apart. */
struct row_key {
    uint64_t kind;
    const char *pool, *module, *shape, *dtype;
    struct parting place;
};

struct sorting {
    struct moment *moment;
    struct arena scratch;
    struct map rows; /* from a key to the row's place in its part */
    LIST(struct memory_part) parts;
};

static void add_row(struct sorting *sorting, struct row_key key, struct rec_amount amount)
{
    if (!amount.bytes)
        return;
    struct memory_part *part = NULL;
    EACH (known, sorting->parts)
        part = known->kind == key.kind && known->pool == key.pool ? known : part;
    if (!part) {
        part = ARENA_PUSH(&sorting->scratch, sorting->parts);
        *part = (struct memory_part){.kind = (enum memory_kind)key.kind, .pool = key.pool};
    }
    part->count += amount.count;
    part->bytes += amount.bytes;
    if (key.kind == MEMORY_CACHE || key.kind == MEMORY_ROUNDING)
        return;
    bool is_new;
    size_t *index = MAP_AT(&sorting->rows, key, size_t, &is_new);
    if (is_new) {
        *index = part->rows.count;
        *ARENA_PUSH(&sorting->scratch, part->rows) =
            (struct memory_row){key.module, key.shape, key.dtype, key.place, 0, 0};
    }
    part->rows.items[*index].count += amount.count;
    part->rows.items[*index].bytes += amount.bytes;
}

/* What belongs to a parameter is known by its module. The rest is known by where it was made. */
static void add_tensor(struct sorting *sorting, struct layers *layers,
                       const struct held_block *block)
{
    const struct moment *moment = sorting->moment;
    struct accounting *accounting = moment->accounting;
    const struct rec_label *label = &accounting->recording->labels.items[block->label];
    struct row_key key = {.kind = block->kind,
                          .shape = accounting_text(accounting, label->shape),
                          .dtype = accounting_text(accounting, label->dtype)};
    if (label->layer) {
        key.module = layer_name(layers, label->layer);
    } else {
        key.module =
            block->kind == MEMORY_WORKSPACES ? NULL : layer_that_made(layers, block->account);
        key.place = moment->partings[account_index(moment, block->account)];
    }
    add_row(sorting, key, (struct rec_amount){1, block->used});
    add_row(sorting, (struct row_key){.kind = MEMORY_ROUNDING},
            (struct rec_amount){0, block->size - block->used});
}

/* The first context is left out of the cost, and which one that was is not known. */
static void add_contexts(struct sorting *sorting)
{
    const struct moment *moment = sorting->moment;
    uint64_t left = moment->record->context_bytes, count = 0;
    EACH_ACCOUNT (account, moment->accounting)
        if (account->record->resource == RESOURCE_CONTEXT)
            count += moment->amounts[account_index(moment, account)].count;
    EACH_ACCOUNT (account, moment->accounting) {
        size_t index = account_index(moment, account);
        uint64_t own = moment->amounts[index].count;
        if (account->record->resource != RESOURCE_CONTEXT || !own)
            continue;
        uint64_t share = own == count ? left : left / count * own;
        add_row(sorting, (struct row_key){MEMORY_CONTEXTS, .place = moment->partings[index]},
                (struct rec_amount){own, share});
        left -= share;
        count -= own;
    }
    add_row(sorting, (struct row_key){.kind = MEMORY_CONTEXTS}, (struct rec_amount){0, left});
}

/* One of NVIDIA's libraries has made it for itself. */
static bool is_workspace(struct accounting *accounting, const struct account *account)
{
    const struct rec_account *record = account->record;
    return account->is_library && !account->is_segment && !record->pool &&
           accounting_blame(accounting, record->where, record->call).entry;
}

static void add_blocks(struct sorting *sorting)
{
    struct moment *moment = sorting->moment;
    struct accounting *accounting = moment->accounting;
    size_t count = accounting->accounts.count;
    struct rec_amount *left = arena_alloc(&sorting->scratch, count, sizeof *left);
    memcpy(left, moment->amounts, count * sizeof *left);
    take_blocks_from_segments(accounting, left);
    classify_tensors(moment);
    struct layers *layers = layers_open(moment);
    EACH (block, moment->blocks)
        if (block->kind != MEMORY_BLOCKS) {
            add_tensor(sorting, layers, block);
            add_amount(&left[account_index(moment, block->account)],
                       (struct rec_amount){UINT64_MAX, -block->size});
        }
    EACH_ACCOUNT (account, accounting) {
        size_t index = account_index(moment, account);
        struct row_key key = {MEMORY_BLOCKS, account->pool ?: account->segment_name,
                              .place = moment->partings[index]};
        if (account->segment_of)
            key = (struct row_key){MEMORY_CACHE, .pool = account->segment_name};
        else if (left[index].bytes && is_workspace(accounting, account))
            key.kind = MEMORY_WORKSPACES;
        add_row(sorting, key, left[index]);
    }
}

static bool has_async_blocks(const struct recording *recording, int device)
{
    EACH (account, recording->accounts)
        if (account->device == device && account->flags & (ACCOUNT_ASYNC | ACCOUNT_GRAPH))
            return true;
    return false;
}

/* The driver's cache is no block, so it is what a peak has beyond its blocks and contexts. */
static void add_drivers_cache(struct sorting *sorting)
{
    const struct moment *moment = sorting->moment;
    struct accounting *accounting = moment->accounting;
    const struct rec_moment *record = moment->record;
    if (record->failure || !has_async_blocks(accounting->recording, record->device))
        return;
    uint64_t cache = less(record->bytes, record->context_bytes);
    EACH_ACCOUNT (account, accounting)
        if (resource_classes[account->record->resource] == CLASS_GPU)
            cache = less(cache, moment->amounts[account_index(moment, account)].bytes);
    add_row(sorting,
            (struct row_key){MEMORY_CACHE, .pool = accounting_printf(accounting, ASYNC_POOL)},
            (struct rec_amount){0, cache});
}

static int largest_row_first(const void *left, const void *right)
{
    const struct memory_row *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes) ?: strcmp(a->module ?: "", b->module ?: "");
}

static int largest_part_first(const void *left, const void *right)
{
    const struct memory_part *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes) ?: COMPARE(a->kind, b->kind);
}

static struct memory_part keep_part(struct arena *arena, const struct memory_part *part)
{
    struct memory_part kept = {part->kind, part->pool, part->count, part->bytes, {0}};
    SORT(part->rows, largest_row_first);
    EACH (row, part->rows) {
        if (kept.rows.count < MOST_ROWS) {
            *ARENA_PUSH(arena, kept.rows) = *row;
            continue;
        }
        struct memory_row *rest = &kept.rows.items[MOST_ROWS - 1];
        *rest = (struct memory_row){.count = rest->count + row->count,
                                    .bytes = rest->bytes + row->bytes};
    }
    return kept;
}

const struct breakdown *break_down(struct moment *moment, bool with_map)
{
    struct arena *arena = &moment->accounting->report->arena;
    struct sorting sorting = {.moment = moment};
    add_blocks(&sorting);
    add_contexts(&sorting);
    add_drivers_cache(&sorting);
    struct breakdown *breakdown = ARENA_NEW(arena, struct breakdown);
    breakdown->time = moment->record->time;
    SORT(sorting.parts, largest_part_first);
    EACH (part, sorting.parts) {
        breakdown->bytes += part->bytes;
        *ARENA_PUSH(arena, breakdown->parts) = keep_part(arena, part);
    }
    lay_out_pools(moment, with_map, breakdown);
    map_free(&sorting.rows);
    arena_free(&sorting.scratch);
    return breakdown;
}

static bool gets_map(const struct accounting *accounting)
{
    size_t users = 0;
    bool is_highest = true;
    EACH (other, accounting->report->processes) {
        users += other->used_cuda;
        is_highest &=
            other == accounting->process || other->peak_bytes < accounting->process->peak_bytes;
    }
    return users <= PROCESSES_WITH_MAPS || is_highest;
}

static void describe_peak(struct accounting *accounting, const struct rec_moment *record,
                          struct device_use *use)
{
    struct process *process = accounting->process;
    /* The ledger's other sums leave out the contexts and the driver's cache. */
    use->peak_bytes = MAX(use->peak_bytes, record->bytes);
    if (record->bytes > process->peak_bytes) {
        process->peak_bytes = record->bytes;
        process->peak_time = record->time;
    }
    struct moment moment = moment_rebuild(accounting, record);
    use->peak = break_down(&moment, gets_map(accounting));
}

void describe_peaks(struct accounting *accounting)
{
    EACH (record, accounting->recording->moments)
        EACH (use, accounting->process->devices)
            if (record->round && !record->failure && record->device == use->device && !use->peak)
                describe_peak(accounting, record, use);
}
