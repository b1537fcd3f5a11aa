#include "preload/cuda/graph_plan.h"

#include "common/util.h"
#include "preload/device_use/async_pool.h"
#include "preload/driver/side_table.h"
#include "preload/intercept/booking.h"

#include <stdlib.h>

struct step {
    bool frees;
    struct call_facts call;
    struct new_block block;
};

struct plan {
    struct side_entry entry;
    LIST(struct step) steps;
    size_t capacity;
};

SIDE_TABLE(plans);

static void append(void *graph, const struct step *step)
{
    struct plan *plan = side_find(&plans, (uintptr_t)graph);
    if (!plan && !(plan = side_add(&plans, (uintptr_t)graph, sizeof *plan)))
        return;
    if (plan->steps.count == plan->capacity) {
        size_t capacity = MAX(2 * plan->capacity, 4);
        struct step *items = side_resize(plan->steps.items, capacity * sizeof *items);
        if (!items)
            return;
        plan->steps.items = items;
        plan->capacity = capacity;
    }
    plan->steps.items[plan->steps.count++] = *step;
}

static void add_step(void *graph, const struct call *call, struct step step)
{
    if (!graph || !step.block.key.address || !tracer_ledger())
        return;
    int saved = errno;
    step.call = tracer_facts(call->hook->symbol, BOTH_STACKS);
    step.block.key.resource = RESOURCE_DEVICE;
    step.block.flags =
        (uint16_t)(ACCOUNT_GRAPH | tracer_account_flags() | (call->is_linked ? ACCOUNT_LINKED : 0));
    side_lock(&plans);
    append(graph, &step);
    side_unlock(&plans);
    errno = saved;
}

void plan_alloc(void *graph, const struct call *call, CUdeviceptr address, uint64_t size,
                int device)
{
    add_step(graph, call,
             (struct step){.block = {.key.address = address, .size = size, .device = device}});
}

void plan_free(void *graph, const struct call *call, CUdeviceptr address)
{
    add_step(graph, call, (struct step){.frees = true, .block.key.address = address});
}

/* Locks the table and finds the plan. With none, which is usual, nothing is left locked. */
static struct plan *lock_plan(void *graph)
{
    if (side_is_empty(&plans))
        return NULL;
    side_lock(&plans);
    struct plan *plan = side_find(&plans, (uintptr_t)graph);
    if (!plan)
        side_unlock(&plans);
    return plan;
}

void plan_extend(void *graph, void *from)
{
    const struct plan *plan = graph == from ? NULL : lock_plan(from);
    if (!plan)
        return;
    EACH (step, plan->steps)
        append(graph, step);
    side_unlock(&plans);
}

void plan_forget(void *graph)
{
    struct plan *plan = lock_plan(graph);
    if (!plan)
        return;
    side_detach(&plans, plan);
    side_unlock(&plans);
    free(plan->steps.items);
    free(plan);
}

/* An allocation whose block is still live replaces it, as a graph that frees on relaunch does. */
static void run_step(const struct step *step, uint64_t time)
{
    struct call_facts call = step->call;
    call.time = time;
    if (!step->frees) {
        async_pool_drawn_on(step->block.device, NULL);
        async_pool_before_booking(&step->block);
        book_alloc(tracer.ledger, &call, &step->block);
        return;
    }
    struct release release = {tracer.ledger, .pending = {.call = call, .key = step->block.key}};
    ledger_free(tracer.ledger, &release.pending);
    free_end_as(&release, release.pending.booked ? FREE_DONE : FREE_REJECTED, CUDA_SUCCESS);
}

void plan_run(void *exec)
{
    const struct plan *plan = lock_plan(exec);
    if (!plan)
        return;
    int saved = errno;
    uint64_t time = tracer_time();
    EACH (step, plan->steps)
        run_step(step, time);
    side_unlock(&plans);
    errno = saved;
}
