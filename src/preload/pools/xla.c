/* JAX and TensorFlow, which share one allocator class, tsl::BFCAllocator. Its two virtual functions
 * that allocate and free are replaced, in the class and in those derived from it. */
#include "common/text.h"
#include "preload/driver/location.h"
#include "preload/pools/adapter.h"
#include "preload/pools/lent_stacks.h"
#include "preload/pools/pjrt.h"
#include "preload/pools/vtable.h"
#include "preload/process/tracer.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/exports.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

enum {
    DEALLOCATE,
    ALLOCATE,
    ALLOCATED_SIZE,
    STATISTICS
};

enum {
    MOST_ALLOCATORS = 64
};

/* A request that fails names no device, so each allocator's first block is kept to ask about. */
static struct {
    const void *_Atomic allocator;
    const void *_Atomic block;
} first_blocks[MOST_ALLOCATORS];

/* The class also serves ordinary host memory, which is no concern of CUDA's. A TensorFlow that is
 * told to use it for all CPU tensors is traced all the same, so that it can be tried with no GPU.
 */
static bool traces_host_memory;

/* How std::optional<tsl::AllocatorStats> begins. The rest differs between versions. */
struct statistics {
    uint64_t allocations, in_use, peak, largest, limit;
    uint8_t has_limit;
    uint64_t rest[128];
};

/* The most that the allocator may reserve, or 0. The figures must fit together, which shows that
 * the layout is the known one. */
static uint64_t limit_of(void *allocator)
{
    struct statistics (*ask)(void *) = vtable_of(allocator)->originals[STATISTICS];
    if (!ask)
        return 0;
    struct statistics told = ask(allocator);
    bool is_known = told.allocations && told.largest && told.largest <= told.peak &&
                    told.in_use <= told.peak && told.has_limit == 1 && told.peak <= told.limit;
    return is_known ? told.limit : 0;
}

/* A device's first allocator is the one for arrays. A later one serves collectives. */
SELDOM static void meet_allocator(void *allocator, const void *block)
{
    static _Atomic uint64_t noted_devices;
    int saved = errno;
    int device = tracer_ledger() ? pointer_location((uintptr_t)block).id : NO_DEVICE;
    uint64_t bit = device == NO_DEVICE ? 0 : UINT64_C(1) << device % 64;
    if (bit & ~atomic_fetch_or(&noted_devices, bit))
        pool_on_limit(vtable_of(allocator)->owner, (uintptr_t)block, limit_of(allocator));
    pjrt_watch_calls();
    errno = saved;
}

static const void *first_block_of(void *allocator, const void *block)
{
    for (size_t i = 0; i < MOST_ALLOCATORS; i++) {
        const void *owner = first_blocks[i].allocator;
        if (!owner && block &&
            __atomic_compare_exchange_n((const void **)&first_blocks[i].allocator, &owner,
                                        allocator, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
            first_blocks[i].block = block;
            meet_allocator(allocator, block);
        }
        if (!owner || owner == allocator)
            return first_blocks[i].block;
    }
    return NULL;
}

static bool is_traced(const void *block)
{
    return traces_host_memory ||
           (tracer_ledger() && ledger_has_block_in(tracer.ledger, (uintptr_t)block, 1));
}

static void note_failure(struct pool_ref *pool, void *allocator, size_t size)
{
    int saved = errno;
    const void *block = first_block_of(allocator, NULL);
    if (block)
        pool_on_failure(pool, size, pointer_location((uintptr_t)block).id);
    errno = saved;
}

static void *on_allocate(void *allocator, size_t alignment, size_t size, const void *attributes)
{
    const struct patched_vtable *vtable = vtable_of(allocator);
    __typeof__(on_allocate) *allocate = vtable->originals[ALLOCATE];
    size_t (*allocated_size)(void *, void *) = vtable->originals[ALLOCATED_SIZE];
    void *block = allocate(allocator, alignment, size, attributes);
    if (block && is_traced(block)) {
        pool_on_alloc(vtable->owner, (uintptr_t)block, allocated_size(allocator, block), NO_DEVICE);
        first_block_of(allocator, block);
    } else if (!block && size) {
        note_failure(vtable->owner, allocator, size);
    }
    return block;
}

static void on_deallocate(void *allocator, void *block)
{
    const struct patched_vtable *vtable = vtable_of(allocator);
    __typeof__(on_deallocate) *deallocate = vtable->originals[DEALLOCATE];
    pool_on_free(vtable->owner, (uintptr_t)block);
    deallocate(allocator, block);
}

static bool patch_allocators(const struct dl_phdr_info *module, enum known_pool pool)
{
    const struct method_hook methods[] = {
        [DEALLOCATE] = {"_ZN*12BFCAllocator13DeallocateRawEPv", .replacement = on_deallocate},
        [ALLOCATE] = {"_ZN*12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE",
                      .replacement = on_allocate},
        [ALLOCATED_SIZE] = {"_ZNK*12BFCAllocator13AllocatedSizeEPKv", .replacement = NULL},
        [STATISTICS] = {"_ZN*12BFCAllocator8GetStatsEv", .is_optional = true},
    };
    return vtable_patch(module, pool_rows[pool].symbol, methods, COUNT_OF(methods),
                        &known_pools[pool]);
}

static void bind_jax(const struct dl_phdr_info *module)
{
    const char *allocator = getenv("XLA_PYTHON_CLIENT_ALLOCATOR") ?: "";
    bool has_no_pool = !strcasecmp(allocator, "platform") || !strcasecmp(allocator, "cuda_async");
    pjrt_notice_plugin(module);
    if (patch_allocators(module, POOL_XLA) || has_no_pool)
        adapter_vouch_for(POOL_XLA);
}

POOL_ADAPTER(XLA, .on_file = bind_jax);

static void (*execute_operation)(void *operation, void *results, int *count, void *status);

/* Every eager operation and every call of a tf.function passes here, and returns once TensorFlow's
 * own threads have allocated its results. */
static void on_execute(void *operation, void *results, int *count, void *status)
{
    int loan = lend_stack_to_workers();
    execute_operation(operation, results, count, status);
    lend_stack_no_more(loan);
}

static void bind_tensorflow(const struct dl_phdr_info *module)
{
    const char *setting = getenv("TF_CPU_ALLOCATOR_USE_BFC") ?: "";
    traces_host_memory = !strcasecmp(setting, "true") || same_text(setting, "1");
    patch_allocators(module, POOL_TENSORFLOW);
}

static void watch_operations(const struct dl_phdr_info *module)
{
    if (execute_operation || (execute_operation = exports_find("TFE_Execute")))
        dynamic_redirect(module, "TFE_Execute", on_execute);
}

POOL_ADAPTER(TENSORFLOW, .on_file = bind_tensorflow, .on_caller = watch_operations);
