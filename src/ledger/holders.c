#include "ledger/holders.h"

#include "ledger/holders/block_sort.h"
#include "ledger/internal.h"

#include <stdlib.h>

enum {
    /* An account's rises add up to a score. Set-up code allocates with no frees in between and a
     * loop mostly does not, and a few rises that lie far apart say as much as many close ones. */
    BARE_RISE = 1,
    RISE_AFTER_FREES = 2,
    DISTANT_RISE = 8,
    PILE_SCORE = 24,
    DISTANT_ALLOCATIONS = 500,
    DISTANT_NS = 200000000,
    LEAST_RISES = 3,
    QUICK_WALK_NS = 5000000,
    MANY_PASSES = 4,
    WATCHED_GRAPHS = 8,
};

struct pile {
    uint64_t score, rises;
    uint64_t serial, time, frees; /* at its latest rise */
    uint64_t due_bytes;
    uint64_t found_bytes; /* the most that a walk has found of it */
    uint64_t named_bytes; /* of those, the ones that were no garbage */
};

/* A graph is as alive as its oldest block. */
struct watched_graph {
    uint32_t path, slot;
    uint64_t serial;
};

struct holders {
    _Atomic bool *is_due;
    LIST(struct pile) piles; /* indexed like the accounts */
    uint64_t listed_serial;  /* the latest when the live blocks were last listed */
    struct rec_walks *walks;
    struct watched_graph graphs[WATCHED_GRAPHS];
    _Atomic bool has_graphs;
};

bool ledger_watch_piles(struct ledger *ledger, _Atomic bool *is_due)
{
    if (!ledger_enter(ledger))
        return false;
    if (!ledger->holders && (ledger->holders = calloc(1, sizeof *ledger->holders)))
        ledger->holders->is_due = is_due;
    ledger_leave(ledger);
    return ledger->holders != NULL;
}

void holders_clear(struct ledger *ledger)
{
    if (ledger->holders)
        free(ledger->holders->piles.items);
    free(ledger->holders);
}

static struct pile *pile_of(struct holders *holders, uint32_t account)
{
    if (account >= holders->piles.count) {
        size_t count = 2 * (size_t)account;
        struct pile *piles = reallocarray(holders->piles.items, count, sizeof *piles);
        if (!piles)
            return NULL;
        memset(piles + holders->piles.count, 0, (count - holders->piles.count) * sizeof *piles);
        holders->piles.items = piles;
        holders->piles.count = count;
    }
    return &holders->piles.items[account];
}

/* Memory that a name can hold: no handle, and no segment, whose blocks stand for it. */
static bool can_be_held(const struct rec_account *account)
{
    return resource_classes[account->resource] != CLASS_HANDLE && !account->segment_of &&
           account->resource != RESOURCE_ADDRESS_RANGE && account->resource != RESOURCE_MAPPED;
}

__attribute__((noinline)) void holders_note_rise(struct ledger *ledger,
                                                 const struct rec_account *account,
                                                 const struct rec_block *block)
{
    bool matters =
        account->where.python && can_be_held(account) && !(account->flags & ACCOUNT_KEPT);
    struct pile *pile = matters ? pile_of(ledger->holders, block->account) : NULL;
    if (!pile)
        return;
    bool is_distant = pile->rises && (block->serial - pile->serial >= DISTANT_ALLOCATIONS ||
                                      block->time >= pile->time + DISTANT_NS);
    pile->score += is_distant                             ? DISTANT_RISE
                   : pile->frees != ledger->totals->frees ? RISE_AFTER_FREES
                                                          : BARE_RISE;
    pile->rises++;
    pile->serial = block->serial;
    pile->time = block->time;
    pile->frees = ledger->totals->frees;
    if (pile->score >= PILE_SCORE && account->live.bytes >= pile->due_bytes) {
        pile->due_bytes = account->live.bytes + account->live.bytes / 5;
        *ledger->holders->is_due = true;
    }
}

bool ledger_is_piling(struct ledger *ledger)
{
    if (!ledger_enter(ledger))
        return false;
    bool is_piling = false;
    EACH (pile, ledger->holders->piles) {
        if (pile->rises < LEAST_RISES || pile->serial <= ledger->totals->allocations / 2)
            continue;
        const struct rec_account *account =
            account_at(ledger, (uint32_t)(pile - ledger->holders->piles.items));
        is_piling |= account->live.bytes > account->history.most_bytes / 2 && !account->segment_of;
    }
    ledger_leave(ledger);
    return is_piling;
}

static struct rec_path *path_at(const struct ledger *ledger, uint32_t index)
{
    return writer_at(ledger->writer, TABLE_PATHS, index);
}

static bool was_native(const struct ledger *ledger, uint32_t slot)
{
    if (slot >= writer_count(ledger->writer, TABLE_BLOCK_PATHS))
        return false;
    const struct rec_block_path *known = writer_at(ledger->writer, TABLE_BLOCK_PATHS, slot);
    return known->serial == block_at(ledger, slot)->serial && known->path &&
           path_at(ledger, known->path)->way == HOLD_NATIVE;
}

static bool is_in_framework(const struct ledger *ledger, const struct rec_account *account)
{
    const struct rec_pool *pool =
        account->pool ? writer_at(ledger->writer, TABLE_POOLS, account->pool) : NULL;
    return pool && pool->is_framework;
}

static uint64_t by_address(const struct live_block *block)
{
    return block->address;
}

struct live_block *ledger_live_blocks(struct ledger *ledger, size_t *count)
{
    *count = 0;
    if (!ledger_enter(ledger))
        return NULL;
    struct holders *holders = ledger->holders;
    uint32_t slots = writer_count(ledger->writer, TABLE_BLOCKS);
    struct live_block *blocks = reallocarray(NULL, slots, sizeof *blocks);
    for (uint32_t slot = 1; blocks && slot < slots; slot++) {
        const struct rec_block *block = block_at(ledger, slot);
        if (!block->account || !block->size || !can_be_held(account_at(ledger, block->account)))
            continue;
        blocks[(*count)++] = (struct live_block){
            .address = block->address,
            .size = block->size,
            .serial = block->serial,
            .slot = slot,
            .account = block->account,
            .is_framework = is_in_framework(ledger, account_at(ledger, block->account)),
            .is_piling = block->account < holders->piles.count &&
                         holders->piles.items[block->account].score >= PILE_SCORE,
            .was_native = was_native(ledger, slot),
            .is_settled = block->serial <= holders->listed_serial,
        };
    }
    holders->listed_serial = ledger->totals->allocations;
    ledger_leave(ledger);
    if (*count && live_blocks_sort(blocks, *count, by_address))
        return blocks;
    *count = 0;
    free(blocks);
    return NULL;
}

uint32_t ledger_path(struct ledger *ledger, const struct path_words *words)
{
    if (!ledger_enter(ledger))
        return 0;
    struct rec_path path = {
        .text = name_text(ledger, words->text),
        .function = name_text(ledger, words->function),
        .way = words->way,
        .bound = words->bound,
        .flags = words->flags,
    };
    for (size_t i = 0; i < COUNT_OF(path.names); i++)
        path.names[i] = (struct rec_name){name_text(ledger, words->names[i].text),
                                          words->names[i].kind, words->names[i].scope};
    uint32_t index = name_record(ledger, NAMES_PATHS, &path, offsetof(struct rec_path, backwards),
                                 TABLE_PATHS, &path);
    ledger_leave(ledger);
    return index;
}

void ledger_limit(struct ledger *ledger, int device, uint64_t bytes, double fraction)
{
    if (!ledger_enter(ledger))
        return;
    struct rec_device *record = device_record(ledger, device);
    if (record) {
        record_begin(&record->sequence);
        record->limit = bytes ? bytes : (uint64_t)(fraction * (double)record->total_bytes);
        record_end(&record->sequence);
    }
    ledger_leave(ledger);
}

/* Graphs. */

static void check_graph(struct ledger *ledger, struct watched_graph *graph, bool is_backward_next)
{
    const struct rec_block *block = block_at(ledger, graph->slot);
    struct rec_path *path = path_at(ledger, graph->path);
    record_begin(&path->sequence);
    if (block->account && block->serial == graph->serial) {
        path->backwards += is_backward_next && path->backwards < UINT32_MAX;
    } else {
        path->flags &= ~(uint32_t)PATH_GRAPH_WATCHED;
        path->flags |= path->backwards ? 0 : PATH_GRAPH_UNUSED;
        graph->path = 0;
    }
    record_end(&path->sequence);
}

static void check_graphs(struct ledger *ledger, bool is_backward_next)
{
    struct holders *holders = ledger->holders;
    bool has_graphs = false;
    for (struct watched_graph *graph = holders->graphs; graph < holders->graphs + WATCHED_GRAPHS;
         graph++) {
        if (graph->path)
            check_graph(ledger, graph, is_backward_next);
        has_graphs |= graph->path != 0;
    }
    holders->has_graphs = has_graphs;
}

void ledger_check_graphs(struct ledger *ledger, bool is_backward_next)
{
    if (!ledger->holders || !ledger->holders->has_graphs || !ledger_enter(ledger))
        return;
    check_graphs(ledger, is_backward_next);
    ledger_leave(ledger);
}

static void watch_graph(struct holders *holders, struct rec_path *path,
                        const struct live_block *oldest)
{
    for (size_t i = 0; i < WATCHED_GRAPHS && !(path->flags & PATH_GRAPH_WATCHED); i++)
        if (!holders->graphs[i].path) {
            holders->graphs[i] = (struct watched_graph){oldest->path, oldest->slot, oldest->serial};
            holders->has_graphs = true;
            path->flags |= PATH_GRAPH_WATCHED;
            path->backwards = 0;
        }
}

/* What a walk found. */

static uint64_t by_own_path(const struct live_block *block)
{
    return block->path;
}

static uint64_t by_account_and_path(const struct live_block *block)
{
    return (uint64_t)block->account << 32 | block->path;
}

static int by_path(const void *left, const void *right)
{
    const struct path_shape *a = left, *b = right;
    return COMPARE(a->path, b->path);
}

static void put_holding(struct ledger *ledger, struct rec_holding holding, struct rec_amount amount)
{
    uint32_t index = name_record(ledger, NAMES_HOLDINGS, &holding,
                                 offsetof(struct rec_holding, walk), TABLE_HOLDINGS, &holding);
    holding.walk = ledger->holders->walks->count;
    holding.count = amount.count;
    holding.bytes = amount.bytes;
    if (index)
        writer_put(ledger->writer, TABLE_HOLDINGS, index, &holding);
}

static void put_path(struct ledger *ledger, const struct walk_result *result,
                     const struct live_block *oldest, struct rec_amount amount)
{
    struct path_shape shape = {.path = oldest->path};
    const struct path_shape *found =
        result->shape_count
            ? bsearch(&shape, result->shapes, result->shape_count, sizeof shape, by_path)
            : NULL;
    shape = found ? *found : shape;
    struct rec_path *path = path_at(ledger, oldest->path);
    record_begin(&path->sequence);
    if (!path->first_count) {
        path->first_count = amount.count;
        path->first_entries = shape.entries;
    }
    if (amount.count * path->first_entries > 2 * path->first_count * shape.entries)
        path->flags |= PATH_OUTGREW;
    if (amount.bytes >= path->most_bytes) {
        path->most_count = amount.count;
        path->most_bytes = amount.bytes;
        path->entries = shape.entries;
        path->passes = shape.passes;
    }
    if (shape.passes >= MANY_PASSES)
        watch_graph(ledger->holders, path, oldest);
    record_end(&path->sequence);
}

static bool competes(const struct ledger *ledger, const struct live_block *block)
{
    const struct rec_failure *failure =
        writer_at(ledger->writer, TABLE_FAILURES, ledger->latest_failure);
    const struct rec_account *account = account_at(ledger, block->account);
    enum resource_class held = resource_classes[account->resource];
    enum resource_class wanted = resource_classes[failure->resource];
    if (wanted == CLASS_HOST || wanted == CLASS_HOST_POOLED)
        return held == CLASS_HOST || held == CLASS_HOST_POOLED;
    return (held == CLASS_GPU || held == CLASS_POOLED) &&
           (account->device == failure->device || failure->device == NO_DEVICE);
}

/* A failure's own exception holds all that was in use, and is not why that was there. So a later
 * walk counts only the exceptions that the one at the failure itself found. */
static bool is_failures_own(const struct ledger *ledger, const struct walk_result *result,
                            const struct rec_holding *holding)
{
    if (!result->is_after_raise || path_at(ledger, holding->path)->way != HOLD_EXCEPTION)
        return false;
    uint32_t index = name_find(ledger, NAMES_HOLDINGS, holding, offsetof(struct rec_holding, walk));
    const struct rec_holding *known =
        index ? writer_at(ledger->writer, TABLE_HOLDINGS, index) : NULL;
    return !known || known->walk + 1 != ledger->holders->walks->count;
}

static void put_paths(struct ledger *ledger, const struct walk_result *result)
{
    uint32_t failure = result->is_at_failure ? ledger->latest_failure : 0;
    const struct live_block *block = result->blocks, *end = block + result->block_count;
    while (block < end) {
        const struct live_block *oldest = block;
        struct rec_amount all = {0}, competing = {0};
        for (; block < end && block->path == oldest->path; block++) {
            oldest = block->serial < oldest->serial ? block : oldest;
            all = (struct rec_amount){all.count + 1, all.bytes + block->size};
            if (failure && competes(ledger, block))
                competing = (struct rec_amount){competing.count + 1, competing.bytes + block->size};
        }
        if (!oldest->path)
            continue;
        put_path(ledger, result, oldest, all);
        struct rec_holding holding = {.failure = failure, .path = oldest->path};
        if (competing.count && !is_failures_own(ledger, result, &holding))
            put_holding(ledger, holding, competing);
    }
}

static bool is_garbage(const struct ledger *ledger, const struct live_block *block)
{
    return block->path && path_at(ledger, block->path)->way == HOLD_CYCLE;
}

/* The blocks are those of one account. Once main() has returned, an object that is in a cycle is
 * garbage, with all that it has piled up. That is not why the pile grew, so its name stays. */
static void put_account(struct ledger *ledger, const struct walk_result *result,
                        struct live_block *block, const struct live_block *end)
{
    uint64_t live = 0, found = 0, garbage = 0;
    for (const struct live_block *each = block; each < end; each++) {
        live += each->size;
        found += each->path ? each->size : 0;
        garbage += is_garbage(ledger, each) ? each->size : 0;
    }
    struct pile *pile = pile_of(ledger->holders, block->account);
    if (!pile)
        return;
    pile->due_bytes = MAX(pile->due_bytes, live + live / (result->time < QUICK_WALK_NS ? 5 : 2));
    if (result->is_at_exit && garbage > found / 2 && pile->named_bytes > found / 2) {
        for (; block < end; block++)
            block->path = 0;
        return;
    }
    if (found < pile->found_bytes)
        return;
    pile->found_bytes = found;
    pile->named_bytes = found - garbage;
    while (block < end) {
        struct rec_holding holding = {.account = block->account, .path = block->path};
        struct rec_amount amount = {0};
        for (; block < end && block->path == holding.path; block++)
            amount = (struct rec_amount){amount.count + 1, amount.bytes + block->size};
        if (holding.path)
            put_holding(ledger, holding, amount);
    }
}

static void put_accounts(struct ledger *ledger, const struct walk_result *result)
{
    struct live_block *block = result->blocks, *end = block + result->block_count;
    while (block < end) {
        struct live_block *first = block;
        while (block < end && block->account == first->account)
            block++;
        put_account(ledger, result, first, block);
    }
}

static void put_block_paths(struct ledger *ledger, const struct walk_result *result)
{
    struct writer *writer = ledger->writer;
    for (size_t i = 0; i < result->block_count; i++) {
        const struct live_block *block = &result->blocks[i];
        while (block->path && block->slot >= writer_count(writer, TABLE_BLOCK_PATHS))
            if (!writer_add(writer, TABLE_BLOCK_PATHS, 1))
                return;
        if (block->path)
            writer_put(writer, TABLE_BLOCK_PATHS, block->slot,
                       &(struct rec_block_path){.path = block->path, .serial = block->serial});
    }
}

static bool count_walk(struct ledger *ledger, const struct walk_result *result)
{
    struct holders *holders = ledger->holders;
    if (!holders->walks && writer_add(ledger->writer, TABLE_WALKS, 1))
        holders->walks = writer_at(ledger->writer, TABLE_WALKS, 1);
    struct rec_walks *walks = holders->walks;
    if (!walks)
        return false;
    record_begin(&walks->sequence);
    walks->count++;
    walks->time += result->time;
    if (result->time > walks->longest_time) {
        walks->longest_time = result->time;
        walks->longest_count = result->objects;
    }
    record_end(&walks->sequence);
    return true;
}

/* The blocks are sorted outside the lock, for which other threads' allocations wait. */
void ledger_put_walk(struct ledger *ledger, struct walk_result *result)
{
    if (!live_blocks_sort(result->blocks, result->block_count, by_own_path) ||
        !ledger_enter(ledger))
        return;
    bool has_room = count_walk(ledger, result);
    if (has_room) {
        check_graphs(ledger, false);
        put_paths(ledger, result);
    }
    ledger_leave(ledger);
    if (!has_room || !live_blocks_sort(result->blocks, result->block_count, by_account_and_path) ||
        !ledger_enter(ledger))
        return;
    put_accounts(ledger, result);
    put_block_paths(ledger, result);
    ledger_leave(ledger);
}
