#include "preload/holders/walk.h"

#include "common/clock.h"
#include "preload/holders/buffers.h"
#include "preload/holders/kinds/labels.h"
#include "preload/holders/paths.h"
#include "preload/holders/roots.h"
#include "preload/holders/torch.h"
#include "preload/holders/unreached.h"

#include <stdlib.h>

enum {
    /* An expression that is being evaluated holds a few blocks that have no name yet. */
    MOST_IN_FLIGHT = 2
};

struct walk {
    struct heap heap;
    struct torch torch;
};

static void spread(void *heap)
{
    heap_spread(heap);
}

/* A tensor leads to more objects, which may lead to more tensors. */
static void settle(void *argument)
{
    struct walk *walk = argument;
    struct heap *heap = &walk->heap;
    while (!heap->has_failed && (heap->to_ask.count || heap->spread < heap->nodes.count)) {
        buffers_ask(heap, &walk->torch);
        with_threads_still(spread, heap);
    }
}

static void search_names(struct walk *walk)
{
    roots_add_users_globals(&walk->heap);
    settle(walk);
    roots_add_users_locals(&walk->heap);
    settle(walk);
    roots_add_libraries_locals(&walk->heap);
    settle(walk);
    heap_end_waiting(&walk->heap);
    settle(walk);
}

/* A walk mostly comes just as the call that allocated returns, and its results have no names yet.
 * They may be many, as in an optimizer's step, so a pile's blocks count from the second walk on. */
static bool must_go_on(const struct heap *heap, enum walk_reach reach)
{
    size_t unexplained = 0;
    for (size_t i = 0; i < heap->block_count; i++) {
        const struct live_block *block = &heap->blocks[i];
        unexplained += !heap->claims[i].node && !block->was_native &&
                       (reach == REACH_EVERYTHING || (block->is_piling && block->is_settled));
    }
    return reach != REACH_NAMES && !heap->has_failed && !heap->backward_runs &&
           unexplained > (reach == REACH_EVERYTHING ? 0 : MOST_IN_FLIGHT);
}

/* Says whether all objects have been searched. */
static bool search_rest(struct walk *walk, enum walk_reach reach)
{
    roots_add_libraries_globals(&walk->heap);
    settle(walk);
    if (!must_go_on(&walk->heap, reach))
        return false;
    /* Before the unreached, among which the leaf tensors of spent graphs would be found. */
    torch_follow_spent(&walk->torch, &walk->heap);
    settle(walk);
    unreached_add(&walk->heap, settle, walk);
    settle(walk);
    return !walk->heap.is_partial && !walk->heap.has_failed;
}

/* While memory piles up, the latest blocks are on their way to a name. */
static void spare_latest(struct heap *heap, struct ledger *ledger, uint64_t latest)
{
    for (size_t i = 0; i < heap->block_count; i++) {
        struct live_block *block = &heap->blocks[i];
        if (block->serial + MOST_IN_FLIGHT > latest && block->path == paths_native(ledger))
            block->path = 0;
    }
}

static void leave_to_native_code(struct heap *heap, struct ledger *ledger, bool saw_everything)
{
    uint32_t native = 0;
    for (size_t i = 0; i < heap->block_count; i++)
        if (!heap->claims[i].node && (saw_everything || heap->blocks[i].was_native))
            heap->blocks[i].path = native = native ? native : paths_native(ledger);
}

static void write_holders(struct heap *heap, struct ledger *ledger, struct walk_order order,
                          bool saw_everything, uint64_t began)
{
    path_shapes shapes = paths_write(heap, ledger);
    leave_to_native_code(heap, ledger, saw_everything);
    if (order.reach == REACH_FOR_PILES && saw_everything)
        spare_latest(heap, ledger, ledger_serial(ledger));
    ledger_put_walk(
        ledger, &(struct walk_result){heap->blocks, heap->block_count, shapes.items, shapes.count,
                                      order.is_at_failure, clock_ns(CLOCK_MONOTONIC) - began,
                                      heap->nodes.count, !order.is_inside_call, order.is_at_exit});
    free(shapes.items);
}

struct walk_outcome walk_heap(struct ledger *ledger, struct walk_order order)
{
    uint64_t began = clock_ns(CLOCK_MONOTONIC), work_began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct walk_outcome outcome = {0};
    struct walk walk = {.torch = {0}};
    struct heap *heap = &walk.heap;
    bool was_paused = collector_pause();
    if (heap_open(heap, ledger)) {
        heap->is_inside_call = order.is_inside_call;
        heap->skips_classes = order.only_labels;
        search_names(&walk);
        bool saw_everything = false;
        if (must_go_on(heap, order.reach)) {
            uint64_t rest_began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
            saw_everything = search_rest(&walk, order.reach);
            outcome.rest_time = clock_ns(CLOCK_THREAD_CPUTIME_ID) - rest_began;
        }
        labels_write(heap, &walk.torch, ledger);
        if (!order.only_labels)
            write_holders(heap, ledger, order, saw_everything, began);
    }
    outcome.met_backward = heap->backward_runs || walk.torch.was_busy;
    torch_close(&walk.torch);
    heap_close(heap);
    collector_resume(was_paused);
    outcome.names_time =
        clock_ns(CLOCK_THREAD_CPUTIME_ID) - work_began - outcome.rest_time + walk.torch.waited;
    return outcome;
}
