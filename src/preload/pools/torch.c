/* PyTorch, through three functions that its libraries call across their boundaries, and that have
 * kept their signatures since 2.4. Its async backend calls neither of the allocator's: there the
 * driver sees each tensor. The loader binds them, so there is nothing to do as PyTorch is loaded.
 */
#include "preload/pools/torch.h"

#include "preload/holders/holders.h"
#include "preload/holders/kinds/looks.h"
#include "preload/pools/pool.h"
#include "preload/process/tracer.h"
#include "preload/python/stack.h"
#include "preload/system/exports.h"

/* Python loads PyTorch with RTLD_LOCAL, where RTLD_NEXT does not reach. It is never unloaded. */
static void *from_torch(void *_Atomic *known, const char *name)
{
    void *function = *known;
    if (!function)
        *known = function = exports_find_next(name);
    return function;
}

/* This and the next run under the allocator's lock, so they must never take the GIL. The reserve
 * is not taken from here, since empty_cache changes it without a call. */
EVERY_CALL void report_usage(void *block, int64_t change, size_t allocated, size_t reserved,
                             struct device device)
{
    static void *_Atomic known;
    if (device.type == DEVICE_CUDA)
        torch_book_usage(block, change, allocated, device.index, pool_on_free);
    __typeof__(report_usage) *next = from_torch(&known, REPORT_USAGE);
    if (next)
        next(block, change, allocated, reserved, device);
}

void report_out_of_memory(int64_t size, size_t allocated, size_t reserved, struct device device)
{
    static void *_Atomic known;
    if (device.type == DEVICE_CUDA)
        pool_on_failure(&known_pools[POOL_TORCH], (uint64_t)size, device.index);
    __typeof__(report_out_of_memory) *next = from_torch(&known, REPORT_OUT_OF_MEMORY);
    if (next)
        next(size, allocated, reserved, device);
}

/* Each backward() calls this on its own thread with its new task, before any work is handed out.
 * A thread that works on a task can get the address of one of the task's members. */
void compute_dependencies(void *engine, void *root, void *task, uint64_t lowest)
{
    static void *_Atomic known, *_Atomic known_finder;
    python_task_finder *finder = from_torch(&known_finder, CURRENT_TASK_EXEC_INFO);
    int saved;
    if (finder && tracer_ledger() && tracer_enter(&saved)) {
        python_stack_lend(task, finder);
        holders_before_backward();
        tracer_leave(saved);
        looks_before_backward();
    }
    __typeof__(compute_dependencies) *next = from_torch(&known, COMPUTE_DEPENDENCIES);
    if (next)
        next(engine, root, task, lowest);
}
