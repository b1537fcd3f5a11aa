/* PyTorch's cache of pinned memory, which reports nothing to its profiler. The allocator's virtual
 * function is replaced, and puts the tracer's deleter in front of PyTorch's. The virtual function
 * that frees would not do, since some builds call it directly. */
#include "preload/driver/side_table.h"
#include "preload/pools/adapter.h"
#include "preload/pools/lent_stacks.h"
#include "preload/pools/torch_loader.h"
#include "preload/pools/vtable.h"
#include "preload/process/tracer.h"
#include "preload/system/loader.h"

typedef void deleter(void *context);

/* c10::DataPtr */
struct data_pointer {
    void *data;
    deleter *release;
    void *context;
    int16_t device;
};

/* PyTorch frees a block by its context, and not by its address. It uses the two again and again, so
 * an entry stays after the free. */
struct known_context {
    struct side_entry entry;
    void *data;
    size_t segment_size;
};

SIDE_TABLE(contexts);

static struct pool_ref *const pool = &known_pools[POOL_TORCH_PINNED];

/* Of the segment that begins there, or 0. */
SELDOM static size_t segment_size(const void *data)
{
    static const enum resource kinds[] = {RESOURCE_PINNED, RESOURCE_REGISTERED};
    struct rec_block segment;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (ledger_find(tracer.ledger, (struct block_key){(uintptr_t)data, kinds[i], 0}, &segment,
                        NULL))
            return segment.size;
    return 0;
}

/* PyTorch rounds a request up, and mostly gives the block a segment of that size for itself. */
static bool is_rounded_to(size_t size, size_t segment)
{
    return segment >= size && segment / 2 < size;
}

static uintptr_t library_base;
static deleter *_Atomic torchs_deleter;

EVERY_CALL static void on_delete(void *context)
{
    side_lock(&contexts);
    const struct known_context *known = side_find(&contexts, (uintptr_t)context);
    side_unlock(&contexts);
    if (known)
        pool_on_free(pool, (uintptr_t)known->data);
    torchs_deleter(context);
}

/* A context lies on the heap, so an address in the library proves that the layout is the known one.
 */
SELDOM static void learn_deleter(deleter *function)
{
    struct dl_phdr_info module;
    if (loader_find((uintptr_t)function, &module) && module.dlpi_addr == library_base)
        torchs_deleter = function;
}

static bool is_torchs_deleter(deleter *function)
{
    if (!torchs_deleter)
        learn_deleter(function);
    return function && function == torchs_deleter;
}

/* Null if there was no memory. Only the thread that has the block uses its entry. */
static struct known_context *entry_for(const void *context)
{
    side_lock(&contexts);
    struct known_context *known = side_find(&contexts, (uintptr_t)context)
                                      ?: side_add(&contexts, (uintptr_t)context, sizeof *known);
    side_unlock(&contexts);
    return known;
}

EVERY_CALL static struct data_pointer on_allocate(void *allocator, size_t size)
{
    __typeof__(on_allocate) *allocate = vtable_of(allocator)->originals[0];
    struct data_pointer block = allocate(allocator, size);
    struct known_context *known = block.data && tracer_ledger() && is_torchs_deleter(block.release)
                                      ? entry_for(block.context)
                                      : NULL;
    if (!known)
        return block;
    if (known->data != block.data || !is_rounded_to(size, known->segment_size))
        known->segment_size = segment_size(block.data);
    known->data = block.data;
    pool_on_alloc(pool, (uintptr_t)block.data,
                  is_rounded_to(size, known->segment_size) ? known->segment_size : size, NO_DEVICE);
    block.release = on_delete;
    return block;
}

static _Atomic bool is_bound;

/* Batches are often pinned on a thread that runs no line of the user's. */
static void bind(const struct dl_phdr_info *module)
{
    const struct method_hook method = {"_ZN2at*CachingHostAllocator*8allocateEm",
                                       .replacement = on_allocate};
    library_base = module->dlpi_addr;
    if (vtable_patch(module, pool_rows[POOL_TORCH_PINNED].symbol, &method, 1, pool)) {
        is_bound = true;
        lend_stacks_to_new_threads();
    }
}

static void follow_loaders(void)
{
    if (is_bound)
        torch_loader_follow_soon();
}

POOL_ADAPTER(TORCH_PINNED, .on_file = bind, .on_cuda_start = follow_loaders);
