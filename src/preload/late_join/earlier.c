#include "preload/late_join/earlier.h"

#include "preload/cuda/context.h"
#include "preload/device_use/balance.h"
#include "preload/device_use/sampling.h"
#include "preload/driver/driver.h"
#include "preload/driver/side_table.h"
#include "preload/holders/holders.h"
#include "preload/late_join/instances.h"
#include "preload/late_join/slices.h"
#include "preload/pools/python_api.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/exports.h"

#include <stdlib.h>

__asm__(".section .rodata\n"
        "earlier_blocks_script: .incbin \"" CMT_EARLIER_BLOCKS_FILE "\"\n"
        ".byte 0\n"
        ".previous");
extern const char earlier_blocks_script[] __attribute__((visibility("hidden")));

/* Contexts. */

/* Asking for a primary context that is not active would make one. */
static bool with_each_context(void (*visit)(int device, CUcontext context))
{
    int devices = 0;
    bool has_any = false;
    DRIVER(cuDeviceGetCount, (int *), &devices);
    for (int device = 0; device < MIN(devices, REC_MAX_DEVICES); device++) {
        unsigned flags;
        int is_active = 0;
        CUcontext context;
        DRIVER(cuDevicePrimaryCtxGetState, (CUdevice, unsigned *, int *), device, &flags,
               &is_active);
        if (!is_active ||
            DRIVER(cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice), &context, device))
            continue;
        has_any = true;
        if (visit)
            visit(device, context);
        DRIVER(cuDevicePrimaryCtxRelease_v2, (CUdevice), device);
    }
    return has_any;
}

bool earlier_meet_contexts(void)
{
    return with_each_context(NULL);
}

/* All that is charged beyond the blocks on record counts as the context's cost. */
static void take_balance(int device, CUcontext context)
{
    int saved;
    struct census census;
    if (!ledger_census(tracer.ledger, device, &census) || !tracer_enter(&saved))
        return;
    balance_after_context(device, context, census.bytes + census.rounding);
    if (DRIVER(cuCtxPushCurrent_v2, (CUcontext), context) == CUDA_SUCCESS) {
        sampling_after_alloc(device, tracer_time());
        balance_sample(device);
        DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &context);
    }
    tracer_leave(saved);
}

void earlier_take_balance(void)
{
    with_each_context(take_balance);
}

/* Blocks. */

/* These are the blocks and segments that were freed since the pools were asked. */
SIDE_TABLE(freed);
static _Atomic bool is_listing;

/* A segment has the address of its first block, which is even. */
static uint64_t freed_key(uint64_t address, bool is_segment)
{
    return address + is_segment;
}

SELDOM static void note_while_listing(uint64_t key)
{
    side_lock(&freed);
    if (is_listing && !side_find(&freed, key))
        side_add(&freed, key, sizeof(struct side_entry));
    side_unlock(&freed);
}

SELDOM static void count_earlier_free(void)
{
    if (tracer_ledger() && !this_thread.inside)
        rec_earlier_frees_count(tracer.writer.header, tracer_time());
}

EVERY_CALL bool earlier_on_pool_free(struct pool_ref *pool, uint64_t address)
{
    if (is_listing)
        note_while_listing(freed_key(address, false));
    bool was_seen = pool_on_free(pool, address);
    if (!was_seen)
        count_earlier_free();
    return was_seen;
}

void earlier_note_driver_free(uint64_t address)
{
    if (is_listing)
        note_while_listing(freed_key(address, true));
}

static void end_listing(void)
{
    side_lock(&freed);
    is_listing = false;
    for (struct side_entry *entry; (entry = freed.entries);) {
        side_detach(&freed, entry);
        free(entry);
    }
    side_unlock(&freed);
}

/* A block that is on record already has been allocated since the hooks were put in. */
static void book(const struct new_block *block)
{
    struct call_facts facts = {EARLIER_CALL, .time = tracer_time()};
    side_lock(&freed);
    if (!side_find(&freed, freed_key(block->key.address, !block->key.pool)) &&
        !ledger_find(tracer.ledger, block->key, NULL, NULL))
        ledger_alloc(tracer.ledger, &facts, block);
    side_unlock(&freed);
}

/* CuPy does not list its segments, so the driver is asked what the block lies in. */
static void book_segment_around(const struct new_block *block)
{
    enum {
        RANGE_START = 11,
        RANGE_SIZE = 12
    };
    struct new_block segment = {.key.resource = RESOURCE_DEVICE,
                                .context = (uintptr_t)context_primary(block->device),
                                .device = block->device,
                                .flags = ACCOUNT_EARLIER};
    int attributes[] = {RANGE_START, RANGE_SIZE};
    void *values[] = {&segment.key.address, &segment.size};
    DRIVER(cuPointerGetAttributes, (unsigned, int *, void **, CUdeviceptr), COUNT_OF(values),
           attributes, values, block->key.address);
    if (segment.size)
        book(&segment);
}

/* The script says what a line holds. */
static void book_lines(const char *text)
{
    uint32_t pools[POOL_COUNT] = {0};
    for (char *rest; *text; text = rest + 1) {
        enum known_pool pool = *text == 'C' ? POOL_CUPY : POOL_TORCH;
        struct new_block block = {.key.resource = RESOURCE_DEVICE, .flags = ACCOUNT_EARLIER};
        block.device = (int)strtol(text + 1, &rest, 10);
        block.key.address = strtoull(rest, &rest, 10);
        block.size = strtoull(rest, &rest, 10);
        if (*text == 'S') {
            block.context = (uintptr_t)context_primary(block.device);
        } else {
            if (!pools[pool])
                holders_notice_pool(pool_rows[pool].name);
            pools[pool] = pools[pool] ?: ledger_pool(tracer.ledger, pool_rows[pool].name, true);
            block.key = (struct block_key){block.key.address, RESOURCE_POOL_BLOCK, pools[pool]};
        }
        if (*text == 'C' && !ledger_has_block_in(tracer.ledger, block.key.address, 1))
            book_segment_around(&block);
        if (*text == 'S' || block.key.pool)
            book(&block);
    }
}

void earlier_book_blocks(void)
{
    enum {
        FILE_INPUT = 257
    };
    object *(*run)(const char *, int, object *, object *, void *) =
        exports_find("PyRun_StringFlags");
    const char *(*text_of)(object *) = exports_find("PyUnicode_AsUTF8");
    if (!run || !text_of || !python_api_find())
        return;
    is_listing = true;
    object *names = py.Py_BuildValue("{sN}", "instances_of", instances_finder());
    py.Py_DecRef(names ? run(earlier_blocks_script, FILE_INPUT, names, names, NULL) : NULL);
    py.PyErr_Clear();
    object *lister = names ? py.PyDict_GetItemString(names, "list_pools") : NULL;
    object *listing =
        lister ? slices_call(lister, py.PyDict_GetItemString(names, "give_way")) : NULL;
    py.PyErr_Clear();
    const char *text = listing ? text_of(listing) : NULL;
    void *thread = py.PyEval_SaveThread();
    if (text)
        book_lines(text);
    else
        ledger_note(tracer.ledger, NOTE_REMARK,
                    "the frameworks' blocks from before tracing began could not be listed");
    end_listing();
    py.PyEval_RestoreThread(thread);
    py.Py_DecRef(listing);
    /* The script's functions refer to its names, so they would wait for the collector. */
    py.Py_DecRef(names ? py.PyObject_CallMethod(names, "clear", NULL) : NULL);
    py.Py_DecRef(names);
    py.PyErr_Clear();
}
