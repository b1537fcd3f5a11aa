/* Memory that CUDA did not allocate for this process: the program's own, registered; another
 * process's; and a graphics API's. */
#include "preload/cuda/handle.h"
#include "preload/driver/driver.h"
#include "preload/driver/side_table.h"

#include <stdlib.h>

static CUresult on_register(const struct call *call, void *address, size_t size, unsigned flags)
{
    struct allocation a = {.call = call, .resource = RESOURCE_REGISTERED, .size = size};
    while (alloc_attempt(&a))
        a.status = REAL(call, (void *, size_t, unsigned))(address, size, flags);
    return alloc_end(&a, (uintptr_t)address);
}

/* IPC. Opening a handle again gives the same address and needs one more close, so each further
 * opening is a block of no size under a key of its own. */

struct reopened {
    struct side_entry entry;
    uint64_t keys;
    uint32_t count;
};

SIDE_TABLE(reopenings);

static uint64_t size_at(CUdeviceptr address)
{
    CUdeviceptr start;
    size_t size = 0;
    DRIVER(cuMemGetAddressRange_v2, (CUdeviceptr *, size_t *, CUdeviceptr), &start, &size, address);
    return size;
}

static void forget(struct reopened *reopened)
{
    side_detach(&reopenings, reopened);
    free(reopened);
}

/* Returns the opening's key, or 0 if there was no room. `keys` serves if the address has none. */
static uint64_t push_opening(CUdeviceptr address, uint64_t keys)
{
    struct reopened *reopened = side_find(&reopenings, address);
    if (!reopened && (reopened = side_add(&reopenings, address, sizeof *reopened)))
        reopened->keys = keys;
    return reopened ? reopened->keys + ++reopened->count : 0;
}

static bool is_open(uint64_t key)
{
    return tracer_ledger() &&
           ledger_find(tracer.ledger, (struct block_key){key, RESOURCE_IPC, 0}, NULL, NULL);
}

static CUresult on_open(const struct call *call, CUdeviceptr *address, struct ipc_handle handle,
                        unsigned flags)
{
    struct allocation a = {.call = call, .resource = RESOURCE_IPC};
    a.status = REAL(call, (CUdeviceptr *, struct ipc_handle, unsigned))(address, handle, flags);
    if (a.status)
        return alloc_end(&a, 0);
    uint64_t key = *address;
    a.size = size_at(key);
    side_lock(&reopenings);
    struct reopened *stale;
    if (is_open(key)) {
        key = push_opening(key, side_unique_key());
        a.size = 0;
    } else if ((stale = side_find(&reopenings, key))) {
        forget(stale); /* its openings ended with their context */
    }
    alloc_end(&a, key);
    side_unlock(&reopenings);
    return a.status;
}

static CUresult on_close(const struct call *call, void *pointer)
{
    uint64_t address = (uintptr_t)pointer;
    side_lock(&reopenings);
    struct reopened *reopened = side_find(&reopenings, address);
    struct reopened before = reopened ? *reopened : (struct reopened){0};
    if (reopened && --reopened->count == 0)
        forget(reopened);
    side_unlock(&reopenings);

    uint64_t key = before.count ? before.keys + before.count : address;
    struct release release;
    free_begin(&release, call, RESOURCE_IPC, key);
    CUresult status = free_end(&release, REAL(call, (void *))(pointer));
    if (before.count && is_open(key)) { /* the driver refused */
        side_lock(&reopenings);
        push_opening(address, before.keys);
        side_unlock(&reopenings);
    }
    return status;
}

/* External memory. The start of CUDA_EXTERNAL_MEMORY_HANDLE_DESC, and of ..._BUFFER_DESC. */

struct external_source {
    int type;
    void *handle[2];
    uint64_t size;
};

struct external_part {
    uint64_t offset, size;
};

static CUresult on_import(const struct call *call, void **made,
                          const struct external_source *source)
{
    struct allocation a = {.call = call, .resource = RESOURCE_EXTERNAL};
    a.status = REAL(call, (void **, const struct external_source *))(made, source);
    a.size = a.status ? 0 : source->size;
    return alloc_end(&a, a.status ? 0 : (uintptr_t)*made);
}

/* This and the next give addresses that the program must pass to cuMemFree. */
static CUresult on_map_buffer(const struct call *call, CUdeviceptr *address, void *memory,
                              const struct external_part *part)
{
    struct allocation a = {.call = call, .resource = RESOURCE_EXTERNAL};
    a.status =
        REAL(call, (CUdeviceptr *, void *, const struct external_part *))(address, memory, part);
    a.size = a.status ? 0 : part->size;
    return alloc_end(&a, a.status ? 0 : *address);
}

static CUresult on_import_pointer(const struct call *call, CUdeviceptr *address, void *pool,
                                  void *shared)
{
    struct allocation a = {.call = call, .resource = RESOURCE_EXTERNAL, .outlives_context = true};
    a.status = REAL(call, (CUdeviceptr *, void *, void *))(address, pool, shared);
    a.size = a.status ? 0 : size_at(*address);
    return alloc_end(&a, a.status ? 0 : *address);
}

/* clang-format off */
HOOK(cuMemHostRegister, 0, on_register, (void *address, size_t size, unsigned flags), (address, size, flags))
HOOK(cuMemHostRegister_v2, 0, on_register, (void *address, size_t size, unsigned flags), (address, size, flags))
HOOK_DESTROYS(cuMemHostUnregister, REGISTERED)

HOOK(cuIpcOpenMemHandle, 0, on_open, (CUdeviceptr *address, struct ipc_handle handle, unsigned flags),
     (address, handle, flags))
HOOK(cuIpcOpenMemHandle_v2, 0, on_open, (CUdeviceptr *address, struct ipc_handle handle, unsigned flags),
     (address, handle, flags))
HOOK(cuIpcCloseMemHandle, 0, on_close, (void *pointer), (pointer))

HOOK(cuImportExternalMemory, 0, on_import, (void **made, const struct external_source *source), (made, source))
HOOK(cuExternalMemoryGetMappedBuffer, 0, on_map_buffer,
     (CUdeviceptr *address, void *memory, const struct external_part *part), (address, memory, part))
HOOK(cuMemPoolImportPointer, 0, on_import_pointer, (CUdeviceptr *address, void *pool, void *shared),
     (address, pool, shared))
HOOK_DESTROYS(cuDestroyExternalMemory, EXTERNAL)
