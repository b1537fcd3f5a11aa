/* Virtual memory. The block is the physical memory of cuMemCreate, which lasts until its last
 * handle is released and its last mapping is gone, in either order, and through a reset. */
#include "preload/driver/driver.h"
#include "preload/driver/location.h"
#include "preload/driver/side_table.h"
#include "preload/intercept/booking.h"
#include "preload/intercept/quarantine.h"

#include <stdlib.h>

/* The start of CUmemAllocationProp. */
struct properties {
    int type, handle_types;
    struct location location;
};

struct physical {
    struct side_entry entry; /* by handle, until the driver gives that value to other memory */
    bool is_listed;
    struct block_key key; /* the address is 0 for what holds no memory and is not booked */
    bool has_ended;       /* in the ledger, at a release too many */
    struct call_facts last_release; /* of the last handle, while mappings remain */
    uint64_t handles;
    uint64_t holds; /* handles, mappings, and calls in flight that will give one of those up */
};

struct mapping {
    struct side_entry entry; /* by address */
    uint64_t size;
    struct physical *physical;
    struct mapping *next_taken;
};

/* The lock of the first guards both. */
SIDE_TABLE(physicals);
SIDE_TABLE(mappings);

static void unlist(struct physical *physical)
{
    if (physical->is_listed)
        side_detach(&physicals, physical);
    physical->is_listed = false;
}

/* Memory ends in the ledger only after the driver has answered, by when another thread may have
 * been given the same handle. The newcomer then takes another key. */
static struct physical *enlist(uint64_t handle, enum resource resource)
{
    struct physical *previous = side_find(&physicals, handle);
    if (previous)
        unlist(previous);
    struct physical *physical = side_add(&physicals, handle, sizeof *physical);
    if (physical) {
        physical->is_listed = true;
        physical->key = (struct block_key){previous ? side_unique_key() : handle, resource, 0};
        physical->handles = physical->holds = 1;
    }
    return physical;
}

static CUresult book(struct allocation *a, const uint64_t *handle)
{
    if (a->status)
        return alloc_end(a, 0);
    side_lock(&physicals);
    const struct physical *physical = enlist(*handle, a->resource);
    uint64_t key = physical ? physical->key.address : 0;
    side_unlock(&physicals);
    return alloc_end(a, key);
}

static void drop_hold(struct physical *physical, const struct call *call, CUresult status)
{
    if (--physical->holds)
        return;
    if (!physical->has_ended) {
        struct release release;
        free_begin(&release, call, physical->key.resource, physical->key.address);
        free_end(&release, status);
    }
    unlist(physical);
    free(physical);
}

/* A call that came too late, or after a fault, counts as done; the ledger says why it was not. */
static bool has_let_go(CUresult status)
{
    return status == CUDA_SUCCESS || status == CUDA_ERROR_DEINITIALIZED ||
           driver_status_is_sticky(status);
}

static CUresult on_create(const struct call *call, uint64_t *handle, size_t size,
                          const struct properties *properties, uint64_t flags)
{
    int device = properties ? location_device(properties->location) : NO_DEVICE;
    struct allocation a = {.call = call,
                           .resource = device != NO_DEVICE ? RESOURCE_MAPPED : RESOURCE_PINNED,
                           .size = size,
                           .outlives_context = true,
                           .has_device = true,
                           .device = device};
    while (alloc_attempt(&a))
        a.status = REAL(call, (uint64_t *, size_t, const struct properties *, uint64_t))(
            handle, size, properties, flags);
    return book(&a, handle);
}

/* False if the handle is not known, or with `only_if_held` has been released. */
static bool retain(uint64_t handle, bool only_if_held)
{
    side_lock(&physicals);
    struct physical *physical = side_find(&physicals, handle);
    bool found = physical && (physical->handles || !only_if_held);
    if (found) {
        physical->handles++;
        physical->holds++;
    }
    side_unlock(&physicals);
    return found;
}

static CUresult on_retain(const struct call *call, uint64_t *handle, void *address)
{
    CUresult status = REAL(call, (uint64_t *, void *))(handle, address);
    if (status == CUDA_SUCCESS)
        retain(*handle, false);
    return watch_refusal(call, RESOURCE_MAPPED, 0, 0, status);
}

/* The driver does not tell the size of what is imported. */
static CUresult on_import(const struct call *call, uint64_t *handle, void *shared, int type)
{
    struct allocation a = {.call = call, .resource = RESOURCE_IPC, .outlives_context = true};
    a.status = REAL(call, (uint64_t *, void *, int))(handle, shared, type);
    return !a.status && retain(*handle, true) ? a.status : book(&a, handle);
}

/* A multicast object is mapped and released like memory, but only refers to that of other handles.
 */
static CUresult on_multicast(const struct call *call, uint64_t *handle, void *properties)
{
    CUresult status = REAL(call, (uint64_t *, void *))(handle, properties);
    side_lock(&physicals);
    struct physical *physical = status ? NULL : enlist(*handle, RESOURCE_MAPPED);
    if (physical)
        physical->key.address = 0;
    side_unlock(&physicals);
    return status;
}

/* A release of a handle that the program does not hold. If mappings keep its memory, the block
 * now ends at the release before, so that the ledger can judge this one. Releases the lock. */
static CUresult release_unheld(const struct call *call, uint64_t handle, struct physical *physical)
{
    struct block_key key =
        physical ? physical->key : (struct block_key){handle, RESOURCE_MAPPED, 0};
    if (physical && physical->last_release.name && !physical->has_ended) {
        ledger_free(tracer.ledger,
                    &(struct pending_free){.call = physical->last_release, .key = key});
        physical->has_ended = true;
    }
    side_unlock(&physicals);
    struct release release;
    free_begin(&release, call, key.resource, key.address);
    return free_end(&release, REAL(call, (uint64_t))(handle));
}

static CUresult on_release(const struct call *call, uint64_t handle)
{
    side_lock(&physicals);
    struct physical *physical = side_find(&physicals, handle);
    if (!physical || !physical->handles)
        return release_unheld(call, handle, physical);
    if (--physical->handles == 0 && physical->holds > 1 && tracer_ledger()) {
        int saved = errno;
        physical->last_release = tracer_facts(call->hook->symbol, BOTH_STACKS);
        errno = saved;
    }
    side_unlock(&physicals);
    CUresult status = REAL(call, (uint64_t))(handle);
    side_lock(&physicals);
    if (has_let_go(status))
        drop_hold(physical, call, status);
    else
        physical->handles++;
    side_unlock(&physicals);
    return watch_refusal(call, RESOURCE_MAPPED, 0, 0, status);
}

static bool add_mapping(CUdeviceptr address, uint64_t size, struct physical *physical)
{
    struct mapping *mapping = side_add(&mappings, address, sizeof *mapping);
    if (mapping) {
        mapping->size = size;
        mapping->physical = physical;
    }
    return mapping != NULL;
}

static CUresult on_map(const struct call *call, CUdeviceptr address, size_t size, size_t offset,
                       uint64_t handle, uint64_t flags)
{
    CUresult status = WITH_ROOM(REAL(call, (CUdeviceptr, size_t, size_t, uint64_t, uint64_t))(
        address, size, offset, handle, flags));
    side_lock(&physicals);
    struct physical *physical = status ? NULL : side_find(&physicals, handle);
    if (physical && add_mapping(address, size, physical)) {
        physical->holds++;
        if (tracer_ledger())
            ledger_note_mapping(tracer.ledger, physical->key, address - offset);
    }
    side_unlock(&physicals);
    return watch_refusal(call, RESOURCE_MAPPED, address, size, status);
}

static void take(struct mapping *mapping, struct mapping **taken)
{
    side_detach(&mappings, mapping);
    mapping->next_taken = *taken;
    *taken = mapping;
}

/* Takes a range's mappings out of the table. Only a range with holes needs a search. */
static struct mapping *take_range(CUdeviceptr start, uint64_t size)
{
    struct mapping *taken = NULL;
    uint64_t done = 0;
    for (struct mapping *it; done < size && (it = side_find(&mappings, start + done));) {
        done += it->size;
        take(it, &taken);
    }
    for (struct side_entry *it = mappings.entries, *next; done < size && it; it = next) {
        next = it->hh.next;
        if (it->key - start < size)
            take((struct mapping *)it, &taken);
    }
    return taken;
}

/* The mappings leave the table first, since another thread may map the addresses again at once. */
static CUresult on_unmap(const struct call *call, CUdeviceptr address, size_t size)
{
    side_lock(&physicals);
    struct mapping *taken = take_range(address, size);
    side_unlock(&physicals);
    CUresult status = REAL(call, (CUdeviceptr, size_t))(address, size);
    side_lock(&physicals);
    for (struct mapping *next; taken; taken = next) {
        next = taken->next_taken;
        if (has_let_go(status))
            drop_hold(taken->physical, call, status);
        else
            add_mapping(taken->entry.key, taken->size, taken->physical);
        free(taken);
    }
    side_unlock(&physicals);
    return watch_refusal(call, RESOURCE_MAPPED, address, size, status);
}

static CUresult on_reserve(const struct call *call, CUdeviceptr *address, size_t size,
                           size_t alignment, CUdeviceptr wish, uint64_t flags)
{
    struct allocation a = {
        .call = call, .resource = RESOURCE_ADDRESS_RANGE, .size = size, .outlives_context = true};
    a.status = REAL(call, (CUdeviceptr *, size_t, size_t, CUdeviceptr, uint64_t))(
        address, size, alignment, wish, flags);
    return alloc_end(&a, a.status ? 0 : *address);
}

static CUresult on_unreserve(const struct call *call, CUdeviceptr address, size_t size)
{
    struct release release;
    free_begin(&release, call, RESOURCE_ADDRESS_RANGE, address);
    return free_end(&release, REAL(call, (CUdeviceptr, size_t))(address, size));
}

/* clang-format off */
HOOK(cuMemCreate, 0, on_create,
     (uint64_t *handle, size_t size, const struct properties *properties, uint64_t flags),
     (handle, size, properties, flags))
HOOK(cuMemRetainAllocationHandle, 0, on_retain, (uint64_t *handle, void *address), (handle, address))
HOOK(cuMemImportFromShareableHandle, 0, on_import, (uint64_t *handle, void *shared, int type),
     (handle, shared, type))
HOOK(cuMulticastCreate, 0, on_multicast, (uint64_t *handle, void *properties), (handle, properties))
HOOK(cuMemRelease, 0, on_release, (uint64_t handle), (handle))
HOOK(cuMemMap, 0, on_map,
     (CUdeviceptr address, size_t size, size_t offset, uint64_t handle, uint64_t flags),
     (address, size, offset, handle, flags))
HOOK(cuMemUnmap, 0, on_unmap, (CUdeviceptr address, size_t size), (address, size))
HOOK(cuMemAddressReserve, 0, on_reserve,
     (CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wish, uint64_t flags),
     (address, size, alignment, wish, flags))
HOOK(cuMemAddressFree, 0, on_unreserve, (CUdeviceptr address, size_t size), (address, size))
