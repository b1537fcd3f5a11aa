#include "preload/intercept/quarantine.h"

#include "common/lock.h"
#include "preload/device_use/held_blocks.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/events.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* --quarantine-sync holds blocks only while this part of the device's memory is free. Kernel
     * launches and other processes need memory too, and cannot make the quarantine give way. */
    SPARE_SHARE = 4,
    BYTES_BETWEEN_LOOKS = 16 << 20,
    LEAST_UNMAPPED = 32 << 20, /* Smaller blocks lie in ranges that the driver keeps. */
    MOST_BLOCKED = 64,
};

/* Threads that may have taken a block out of the quarantine, and not yet have freed it. */
static _Atomic int handing_back;
static _Atomic bool has_stood_down;

static CUresult wait_for(CUcontext context)
{
    CUresult status = DRIVER(cuCtxPushCurrent_v2, (CUcontext), context);
    if (status != CUDA_SUCCESS)
        return status;
    status = DRIVER(cuCtxSynchronize, (void));
    DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &context);
    return status;
}

/* In the relaxed mode, a free does not break a capture. */
static void hand_back(const struct held_block *block)
{
    if (block->may_be_in_use)
        wait_for(block->context);
    int mode = driver_relax_capture();
    if (block->resource == RESOURCE_PINNED)
        DRIVER(cuMemFreeHost, (uint64_t), block->address);
    else
        DRIVER(cuMemFree_v2, (CUdeviceptr), block->address);
    driver_restore_capture(mode);
}

static void hand_back_all(bool (*wanted)(const struct held_block *block))
{
    handing_back++;
    for (struct held_block block; held_take(wanted, &block);)
        hand_back(&block);
    handing_back--;
}

static void hand_back_excess(CUcontext context, uint64_t budget)
{
    handing_back++;
    for (struct held_block block; held_take_excess(context, budget, &block);)
        hand_back(&block);
    handing_back--;
}

/* False too if the driver would not listen, as in a stream callback. */
static bool has_memory_to_spare(CUcontext context)
{
    size_t free_bytes = 0, total_bytes = 1;
    if (DRIVER(cuCtxPushCurrent_v2, (CUcontext), context) != CUDA_SUCCESS)
        return false;
    CUresult status = DRIVER(cuMemGetInfo_v2, (size_t *, size_t *), &free_bytes, &total_bytes);
    DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &context);
    return status == CUDA_SUCCESS &&
           (tracer.options->quarantine || free_bytes >= total_bytes / SPARE_SHARE);
}

/* Wherever the driver might refuse the free or needs the address back, the free is forwarded. */
static bool may_hold(const struct pending_free *pending, bool synchronises)
{
    if (!pending->booked || !pending->size || pending->account_flags & ACCOUNT_GRAPH ||
        pending->resource == RESOURCE_EXTERNAL)
        return false;
    if (tracer.options->quarantine)
        return synchronises || pending->resource != RESOURCE_MANAGED;
    /* A stream-ordered pool would count the block as in use, and the program can ask it. A pool's
     * segment has one owner, who has no stale pointers. */
    return synchronises && !(pending->account_flags & ACCOUNT_ASYNC) && !pending->is_segment &&
           !has_stood_down;
}

/* The program may count on a synchronous free to wait for the work before it. */
static bool hold(const struct pending_free *pending, bool synchronises)
{
    uint64_t budget = tracer.options->quarantine ?: tracer.options->quarantine_sync;
    CUcontext current = driver_current().context;
    struct held_block block = {
        .address = pending->key.address,
        .size = pending->size,
        .context = pending->context ? (CUcontext)(uintptr_t)pending->context : current,
        .device = pending->device,
        .resource = pending->resource,
        .outlives_context = !pending->context,
        .may_be_in_use = !synchronises,
    };
    if (!current || block.size > budget || !has_memory_to_spare(block.context) ||
        (synchronises && wait_for(block.context) != CUDA_SUCCESS) || !held_add(&block))
        return false;
    hand_back_excess(block.context, budget);
    return true;
}

/* Waiting for a context would break a capture, so none may be under way or begin meanwhile. */
static bool hold_outside_captures(const struct pending_free *pending, bool synchronises)
{
    bool is_held = capture_hold_off() && hold(pending, synchronises);
    capture_let_go();
    return is_held;
}

bool quarantine_consider(struct release *release, bool synchronises, CUresult *status)
{
    int saved = errno;
    const struct pending_free *pending = &release->pending;
    struct held_block block;
    bool is_stale = !pending->serial && held_find(pending->key.address, &block) &&
                    block.address == pending->key.address;
    if (is_stale)
        release->flags |= BAD_FREE_QUARANTINED;
    *status = is_stale ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    bool taken = is_stale ||
                 (may_hold(pending, synchronises) && hold_outside_captures(pending, synchronises));
    errno = saved;
    return taken;
}

/* The driver unmaps the addresses of a large block as it frees it. A page that is mapped at the
 * block's start keeps the address from being handed out again, and costs no GPU memory. */
void quarantine_block_address(const struct pending_free *pending)
{
    static void *_Atomic blocked[MOST_BLOCKED];
    static atomic_uint count;
    if (pending->size < LEAST_UNMAPPED || !may_hold(pending, true))
        return;
    int saved = errno;
    size_t page = (size_t)getpagesize();
    void *start = (void *)(uintptr_t)pending->key.address;
    void *mapped = mmap(start, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == start)
        mapped = atomic_exchange(&blocked[count++ % MOST_BLOCKED], mapped);
    if (mapped && mapped != MAP_FAILED)
        munmap(mapped, page);
    errno = saved;
}

static bool can_go_now(const struct held_block *block)
{
    return !block->may_be_in_use || !capture_is_under_way();
}

/* Another thread may have emptied the quarantine since the call failed, or may be doing so now. */
bool quarantine_give_way(void)
{
    enum {
        PATIENCE_MS = 5000
    };
    if (!held_ever())
        return false;
    int saved = errno;
    hand_back_all(can_go_now);
    for (int waited = 0; handing_back && waited < PATIENCE_MS; waited++)
        lock_pause(NS_PER_SECOND / 1000);
    errno = saved;
    return true;
}

static __thread CUcontext context_to_clear;

static bool is_of_context(const struct held_block *block)
{
    return block->context == context_to_clear;
}

static bool is_managed_of_context(const struct held_block *block)
{
    return is_of_context(block) && block->resource == RESOURCE_MANAGED;
}

/* A free waits for running kernels, which may themselves be waiting for this thread. */
static void hand_back_if_idle(bool (*wanted)(const struct held_block *block))
{
    context_to_clear = driver_current().context;
    if (capture_hold_off() && driver_is_idle_by(context_to_clear, 0))
        hand_back_all(wanted);
    capture_let_go();
}

void quarantine_after_alloc(uint64_t size)
{
    static _Atomic uint64_t since_last_look;
    if (!held_any() || atomic_fetch_add(&since_last_look, size) + size < BYTES_BETWEEN_LOOKS)
        return;
    since_last_look = 0;
    CUcontext context = driver_current().context;
    if (context && !has_memory_to_spare(context))
        hand_back_if_idle(is_of_context);
}

void quarantine_drop_managed(void)
{
    int saved = errno;
    if (held_any_managed())
        hand_back_if_idle(is_managed_of_context);
    errno = saved;
}

static const char *const nvml_memory_functions[] = {
    "nvmlDeviceGetMemoryInfo", "nvmlDeviceGetMemoryInfo_v2",
    "nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetComputeRunningProcesses_v3"};

void quarantine_before_lookup(const char *nvml_function)
{
    for (size_t i = 0; i < COUNT_OF(nvml_memory_functions); i++)
        if (strcmp(nvml_function, nvml_memory_functions[i]) == 0)
            has_stood_down = true;
    if (has_stood_down && held_any() && !tracer.options->quarantine)
        hand_back_if_idle(is_of_context);
}

/* Only the first module, the program itself, is looked at. Frameworks import these for messages. */
static int check_program(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < COUNT_OF(nvml_memory_functions); i++)
        if (dynamic_slot(program, nvml_memory_functions[i]))
            has_stood_down = true;
    return 1;
}

void quarantine_check_imports(void)
{
    if (tracer.options->quarantine_sync)
        dl_iterate_phdr(check_program, NULL);
}

static void forget_other_threads(void)
{
    handing_back = 0;
}
ON_EVENT(PROCESS_FORKED, forget_other_threads);
