#include "analysis/holders/holders.h"

#include "analysis/holders/keep_line.h"
#include "analysis/map.h"
#include "common/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_PASSING = 2, /* The blocks that variables may have on their way to a container. */
    MANY_PASSES = 4,
    MANY_BACKWARDS = 8,
    LEAST_WASTED_BLOCKS = 8,
    LEAST_WASTED_SHARE = 10, /* of the peak */
};

struct share_of_path {
    uint32_t path;
    struct rec_amount amount;
};

typedef LIST(struct share_of_path) holdings;

static void add_holding(struct arena *arena, holdings *list, uint32_t path,
                        struct rec_amount amount)
{
    EACH (known, *list)
        if (known->path == path) {
            add_amount(&known->amount, amount);
            return;
        }
    *ARENA_PUSH(arena, *list) = (struct share_of_path){path, amount};
}

static uint64_t bytes_of(const holdings *list)
{
    uint64_t bytes = 0;
    EACH (holding, *list)
        bytes += holding->amount.bytes;
    return bytes;
}

/* Indexed like the accounts. It has the paths of all walks. */
static holdings *all_holdings(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    holdings *lists = arena_alloc(&accounting->scratch, recording->accounts.count, sizeof *lists);
    EACH (holding, recording->holdings)
        if (holding->account && holding->path)
            *ARENA_PUSH(&accounting->scratch, lists[holding->account]) =
                (struct share_of_path){holding->path, {holding->count, holding->bytes}};
    return lists;
}

/* Indexed like the accounts, or like the failures. */
static holdings *recorded_holdings(struct accounting *accounting, bool of_failures)
{
    const struct recording *recording = accounting->recording;
    size_t count = of_failures ? recording->failures.count : recording->accounts.count;
    holdings *lists = arena_alloc(&accounting->scratch, count, sizeof *lists);
    uint32_t *walks = arena_alloc(&accounting->scratch, count, sizeof *walks);
    EACH (holding, recording->holdings) {
        uint32_t owner = of_failures ? holding->failure : holding->account;
        if (!owner || !holding->path || holding->walk < walks[owner])
            continue;
        if (holding->walk > walks[owner])
            lists[owner].count = 0;
        walks[owner] = holding->walk;
        *ARENA_PUSH(&accounting->scratch, lists[owner]) =
            (struct share_of_path){holding->path, {holding->count, holding->bytes}};
    }
    return lists;
}

static uint32_t path_of_block(const struct recording *recording, const struct rec_block *block)
{
    size_t slot = (size_t)(block - recording->blocks.items);
    const struct rec_block_path *known =
        slot < recording->block_paths.count ? &recording->block_paths.items[slot] : NULL;
    return block->account && known && known->serial == block->serial ? known->path : 0;
}

/* Of the blocks that are live, by account. */
static holdings *live_holdings(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    holdings *lists = arena_alloc(&accounting->scratch, recording->accounts.count, sizeof *lists);
    EACH (block, recording->blocks)
        if (path_of_block(recording, block))
            add_holding(&accounting->scratch, &lists[block->account],
                        path_of_block(recording, block), (struct rec_amount){1, block->size});
    return lists;
}

/* Evidence. */

static bool is_bounded(const struct rec_path *path)
{
    return path->bound && !(path->flags & PATH_OUTGREW);
}

/* While a deque has few entries, a walk may take what is inside one of them for the pile. */
static bool lies_in_bounded(const struct recording *recording, const holdings *list,
                            const struct rec_path *path)
{
    EACH (holding, *list) {
        const struct rec_path *outer = &recording->paths.items[holding->path];
        if (is_bounded(outer) && starts_with(recording_text(recording, path->text),
                                             recording_text(recording, outer->text)))
            return true;
    }
    return false;
}

static const char *bound_text(struct accounting *accounting, const struct rec_path *path)
{
    return accounting_printf(accounting, "%s=%" PRIu64,
                             path->flags & PATH_CACHE ? "an lru_cache with maxsize"
                                                      : "a deque with maxlen",
                             path->bound);
}

static bool is_unused_graph(const struct recording *recording, const struct rec_path *path)
{
    bool is_too_late = recording->state == STATE_EXITED || path->backwards >= MANY_BACKWARDS;
    return path->way == HOLD_GRAPH && path->passes >= MANY_PASSES &&
           (path->flags & PATH_GRAPH_UNUSED || (path->flags & PATH_GRAPH_WATCHED && is_too_late));
}

static const char *waste_text(const struct recording *recording, const struct rec_path *path)
{
    const struct rec_totals *totals = recording_totals(recording);
    uint64_t peak = totals->peak_pool_bytes ? totals->peak_pool_bytes : totals->peak_bytes;
    if (path->most_count < LEAST_WASTED_BLOCKS || path->most_bytes < peak / LEAST_WASTED_SHARE)
        return NULL;
    if (path->way == HOLD_CYCLE)
        return "a reference cycle";
    return is_unused_graph(recording, path) ? "an autograd graph that backward() never used" : NULL;
}

void holders_weigh(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    if (recording->holdings.count <= 1)
        return;
    const holdings *fullest = recorded_holdings(accounting, false);
    EACH_ACCOUNT (account, accounting) {
        const holdings *list = &fullest[account - accounting->accounts.items];
        const struct rec_path *bounded = NULL;
        uint64_t other_bytes = 0;
        bool has_other_pile = false;
        EACH (holding, *list) {
            const struct rec_path *path = &recording->paths.items[holding->path];
            if (is_bounded(path)) {
                bounded = path;
            } else {
                /* A batch that is drawn from the container keeps its size. A leak does not. */
                other_bytes += lies_in_bounded(recording, list, path) ? 0 : holding->amount.bytes;
                has_other_pile |= holding->amount.count > MOST_PASSING &&
                                  path->most_count > 2 * path->first_count;
            }
            if (holding->amount.bytes > bytes_of(list) / 2)
                account->wasted_by = waste_text(recording, path);
        }
        if (bounded && !has_other_pile && other_bytes <= bytes_of(list) / 2)
            account->bounded_by = bound_text(accounting, bounded);
    }
}

/* Words. */

static const char *description_of(struct accounting *accounting, const struct rec_path *path)
{
    static const char *const ways[HOLD_WAYS] = {
        [HOLD_GRAPH] = "through its autograd graph",
        [HOLD_VIEW] = "through a view of a larger block",
        [HOLD_EXCEPTION] = "through an exception's traceback",
        [HOLD_CYCLE] = "a cycle that waits for the garbage collector",
        [HOLD_UNNAMED] = "which only an unfinished expression or native code has",
    };
    const char *way = ways[path->way];
    if (path->way == HOLD_GRAPH && path->passes > 1)
        way = accounting_printf(accounting, "%s (%" PRIu64 " forward passes)", way, path->passes);
    const char *container = path->bound                ? bound_text(accounting, path)
                            : path->flags & PATH_CACHE ? "an lru_cache with no maxsize"
                                                       : NULL;
    return way && container ? accounting_printf(accounting, "%s, %s", container, way)
                            : way ?: container;
}

static const char *graph_hint(struct accounting *accounting, const struct rec_path *path,
                              const struct keep_line *line)
{
    bool is_unused = is_unused_graph(accounting->recording, path);
    if (ends_with(recording_text(accounting->recording, path->text), ".grad"))
        return "backward(create_graph=True) leaves a graph on each gradient; use "
               "torch.autograd.grad, or set the gradients to None";
    if (line->carries_itself && path->passes > 1)
        return "each pass builds on the graph of the one before; call detach() on it in between";
    const char *value = line->value ?: "tensor";
    if (!is_unused && path->passes <= 1)
        return line->site && path->flags & PATH_PILES
                   ? accounting_printf(accounting,
                                       "its graph keeps the model's weights; keep %s.item() or "
                                       "%s.detach() instead",
                                       value, value)
                   : NULL;
    return accounting_printf(accounting, "%s; keep %s.item() or %s.detach() instead",
                             is_unused
                                 ? "it is never used for backward()"
                                 : "the graph stays until backward() uses it or it is dropped",
                             value, value);
}

static const char *hint_of(struct accounting *accounting, const struct rec_path *path,
                           const struct keep_line *line)
{
    switch ((enum hold_way)path->way) {
    case HOLD_GRAPH:
        return graph_hint(accounting, path, line);
    case HOLD_VIEW:
        return line->site ? "a view keeps the whole block alive; keep a clone() or copy() instead"
                          : NULL;
    case HOLD_EXCEPTION:
        if (!line->site)
            return "an exception keeps the locals of every frame that it passed; try again only "
                   "after its except block, and keep only str(error)";
        return accounting_printf(
            accounting,
            "an exception keeps the locals of every frame that it passed; keep "
            "str(%s) instead",
            line->value ?: "error");
    case HOLD_CYCLE:
        return "it is freed only when the garbage collector runs; break the cycle, or use a "
               "weakref";
    default:
        break;
    }
    if (path->bound || !(path->flags & PATH_PILES))
        return NULL;
    if (path->flags & PATH_CACHE)
        return "the cache keeps every result and argument, self too; give it a maxsize";
    if (line->is_endless_iterator)
        return "itertools.cycle keeps all that it has yielded; start the iterable again instead";
    if (strstr(recording_text(accounting->recording, path->text), "_hooks[*]"))
        return "a hook stays until remove() is called on the handle that registering it returned";
    return line->site ? "keep a number or a copy on the host instead, or remove the old entries"
                      : NULL;
}

static struct held_by describe(struct accounting *accounting, const struct rec_path *path,
                               const struct keep_line *line)
{
    return (struct held_by){
        .path = line->path ?: accounting_text(accounting, path->text) ?: "",
        .function = line->path ? line->function : accounting_text(accounting, path->function),
        .through = path->way,
        .site = line->site,
        .passes = path->way == HOLD_GRAPH ? path->passes : 0,
        .bound = is_bounded(path) ? path->bound : 0,
        .description = description_of(accounting, path),
        .hint = hint_of(accounting, path, line),
    };
}

struct held_by holders_describe(struct accounting *accounting, uint32_t path,
                                const struct trace *made)
{
    struct keep_line line = keep_line_find(accounting, path, made);
    return describe(accounting, &accounting->recording->paths.items[path], &line);
}

/* Findings. */

struct explaining {
    struct accounting *accounting;
    const holdings *fullest, *live, *ever;
    struct map accounts; /* by what they share with their finding */
};

/* What a function has piled up and returned has a new name, to which no line adds. So the line is
 * that of the local which an earlier walk found, if just one held most of these blocks alike. */
static struct keep_line line_before_return(struct explaining *explaining,
                                           const struct share_of_path *holding,
                                           const holdings *earlier, const struct trace *made)
{
    const struct rec_path *paths = explaining->accounting->recording->paths.items;
    struct keep_line found = {0};
    EACH (local, *earlier) {
        if (paths[local->path].way != paths[holding->path].way ||
            local->amount.count <= MOST_PASSING ||
            local->amount.bytes < holding->amount.bytes / 2 ||
            local->amount.bytes > holding->amount.bytes)
            continue;
        struct keep_line line = keep_line_find(explaining->accounting, local->path, made);
        if (line.is_returned && found.site && found.site != line.site)
            return (struct keep_line){0};
        found = line.is_returned ? line : found;
    }
    return found;
}

/* `earlier` may be null. */
static void add_holders(struct explaining *explaining, struct finding *finding,
                        const holdings *list, const holdings *earlier, const struct trace *made,
                        bool is_gone)
{
    struct accounting *accounting = explaining->accounting;
    EACH (holding, *list) {
        const struct rec_path *path = &accounting->recording->paths.items[holding->path];
        /* The pointer of a leaked block is lost, which is not to be held by native code. */
        if (path->way == HOLD_NATIVE && finding->kind == KIND_LEAK)
            continue;
        struct keep_line line = keep_line_find(accounting, holding->path, made);
        if (!line.site && earlier)
            line = line_before_return(explaining, holding, earlier, made);
        /* Whichever variable a walk happened to find a temporary in explains nothing. */
        if (is_gone && path->most_count <= MOST_PASSING && !line.site)
            continue;
        struct held_by holder = describe(accounting, path, &line);
        holder.count = holding->amount.count;
        holder.bytes = holding->amount.bytes;
        held_by_add(&accounting->report->arena, &finding->held_by, &holder);
    }
}

typedef LIST(const struct account *) account_list;

/* Equal traces share their frames, so the address of the list tells them apart. */
static account_list *accounts_of(struct map *accounts, const struct trace *trace,
                                 enum resource resource, bool kept)
{
    const uint64_t key[] = {(uintptr_t)trace->stack.items, resource, kept};
    bool is_new;
    return MAP_AT(accounts, key, account_list, &is_new);
}

/* What grew may be gone by now, and is then explained as it was at its fullest. */
static void explain_memory(struct explaining *explaining, struct finding *finding)
{
    EACH (account,
          *accounts_of(&explaining->accounts, &finding->trace, finding->resource, finding->kept)) {
        size_t index = (size_t)(*account - explaining->accounting->accounts.items);
        const holdings *list = &explaining->live[index], *fullest = &explaining->fullest[index];
        bool has_grown = (*account)->leader->growth;
        if (finding->kind == KIND_GROWTH && !has_grown)
            continue;
        if (finding->kind != KIND_GROWTH && finding->kind != (*account)->kind)
            continue;
        bool is_gone = has_grown && bytes_of(list) < bytes_of(fullest) / 2;
        add_holders(explaining, finding, is_gone ? fullest : list, &explaining->ever[index],
                    &finding->trace, is_gone);
    }
}

static void explain_failure(struct explaining *explaining, struct finding *finding,
                            const holdings *of_failures)
{
    struct accounting *accounting = explaining->accounting;
    const struct rec_failure *latest = NULL, *first = accounting->recording->failures.items;
    EACH (failure, accounting->recording->failures)
        if (of_failures[failure - first].count && (!latest || failure->serial > latest->serial) &&
            accounting_trace(accounting, failure->event.where, failure->event.call)->stack.items ==
                finding->trace.stack.items)
            latest = failure;
    if (latest && !finding->held_by.count)
        add_holders(explaining, finding, &of_failures[latest - first], NULL, NULL, false);
}

static bool has_share(const struct finding *finding, size_t process)
{
    return finding->shares.count &&
           finding->shares.items[finding->shares.count - 1].process == process;
}

static void name_listed_blocks(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    struct map paths = {0};
    bool is_new;
    EACH (block, recording->blocks)
        if (path_of_block(recording, block))
            *MAP_AT(&paths, block->serial, uint32_t, &is_new) = path_of_block(recording, block);
    EACH (finding, accounting->report->findings)
        EACH (block, finding->blocks)
            if (block->pid == accounting->process->pid && !block->held_by) {
                uint32_t path = *MAP_AT(&paths, block->serial, uint32_t, &is_new);
                block->held_by = accounting_text(accounting, recording->paths.items[path].text);
            }
    map_free(&paths);
}

void holders_explain(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    if (recording->walks.count > 1) {
        const struct rec_walks *walks = &recording->walks.items[1];
        struct walks *told = ARENA_NEW(&accounting->report->arena, struct walks);
        *told =
            (struct walks){walks->count, walks->time, walks->longest_time, walks->longest_count};
        accounting->process->walks = told;
    }
    if (recording->paths.count <= 1)
        return;
    struct explaining explaining = {accounting,
                                    recorded_holdings(accounting, false),
                                    live_holdings(accounting),
                                    all_holdings(accounting),
                                    {0}};
    const holdings *of_failures = recorded_holdings(accounting, true);
    EACH_ACCOUNT (account, accounting) {
        account_list *list = accounts_of(&explaining.accounts, account->trace,
                                         account->record->resource, account->kept);
        *ARENA_PUSH(&accounting->scratch, *list) = account;
    }
    EACH (finding, accounting->report->findings) {
        if (!has_share(finding, accounting->process_index))
            continue;
        if (finding->kind == KIND_OUT_OF_MEMORY)
            explain_failure(&explaining, finding, of_failures);
        else if (kind_has(finding->kind, HOLDS_MEMORY))
            explain_memory(&explaining, finding);
        held_by_sort(&finding->held_by);
    }
    map_free(&explaining.accounts);
    if (accounting->options->blocks)
        name_listed_blocks(accounting);
}
