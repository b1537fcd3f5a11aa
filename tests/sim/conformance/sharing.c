#include "topic.h"

#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

static const CUmemAllocationProp on_device = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                              CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                              {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
static const CUmemAccessDesc read_write = {{CU_MEM_LOCATION_TYPE_DEVICE, 0},
                                           CU_MEM_ACCESS_FLAGS_PROT_READWRITE};

static int peek(CUdeviceptr address)
{
    int value = 0;
    CUresult status = cuMemcpyDtoH(&value, address, sizeof value);
    return status ? -(int)status : value;
}

TOPIC(virtual_memory)
{
    CUmemGenericAllocationHandle first, second, again;
    CUdeviceptr base;
    size_t page;
    cudaFree(NULL);
    SHOW(cuMemGetAllocationGranularity(&page, &on_device, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    SHOW(page);
    SHOW(cuMemCreate(&first, 1000, &on_device, 0));
    SHOW(cuMemCreate(&first, page, &on_device, 0));
    SHOW(cuMemCreate(&second, 2 * page, &on_device, 0));
    SHOW(cuMemAddressReserve(&base, 8 * page, 0, 0, 0));
    SHOW(cuMemMap(base, page, 0, first, 0));
    SHOW(cuMemMap(base, page, 0, first, 0));
    SHOW(cuMemMap(base + page, page, 0, first, 0));
    SHOW(cuMemMap(base + 2 * page, 2 * page, 0, second, 0));
    SHOW(cuMemMap(base + 6 * page, page, 0, second, 0));
    SHOW(cuMemSetAccess(base, 4 * page, &read_write, 1));
    SHOW(cuMemsetD32(base, 7, 1));
    SHOW(peek(base + page));
    SHOW(cuMemsetD8(base, 1, 4 * page));
    SHOW(cuMemRetainAllocationHandle(&again, (void *)(base + 8)));
    SHOW(again == first);
    SHOW(cuMemRelease(again));
    SHOW(cuMemRelease(first));
    SHOW(peek(base));
    SHOW(cuMemRetainAllocationHandle(&again, (void *)base));
    SHOW(again == first);
    SHOW(cuMemRelease(again));
    SHOW(cuMemFree(base));
    SHOW(cuMemUnmap(base + 2 * page, page));
    SHOW(cuMemAddressFree(base, 8 * page));
    SHOW(cuMemUnmap(base, 2 * page));
    SHOW(cuMemUnmap(base, 2 * page));
    SHOW(cudaDeviceReset());
    SHOW(cudaFree(NULL));
    SHOW(peek(base + 2 * page));
    SHOW(cuMemUnmap(base, 8 * page));
    SHOW(cuMemRelease(second));
    SHOW(cuMemAddressFree(base, page));
    SHOW(cuMemAddressFree(base, 8 * page));
    SHOW(cuMemAddressFree(base, 8 * page));
}

TOPIC(exported_memory)
{
    CUmemGenericAllocationHandle own, imported, again;
    CUdeviceptr base;
    int fd;
    cudaFree(NULL);
    SHOW(cuMemCreate(&own, 2 * MIB, &on_device, 0));
    SHOW(cuMemExportToShareableHandle(&fd, own, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    void *shared = (void *)(intptr_t)fd;
    SHOW(cuMemImportFromShareableHandle(&imported, shared, on_device.requestedHandleTypes));
    SHOW(cuMemImportFromShareableHandle(&again, shared, on_device.requestedHandleTypes));
    SHOW(imported == own);
    SHOW(imported == again);
    SHOW(cuMemAddressReserve(&base, 4 * MIB, 0, 0, 0));
    SHOW(cuMemMap(base, 2 * MIB, 0, own, 0));
    SHOW(cuMemMap(base + 2 * MIB, 2 * MIB, 0, imported, 0));
    SHOW(cuMemSetAccess(base, 4 * MIB, &read_write, 1));
    SHOW(cuMemsetD32(base, 7, 1));
    SHOW(peek(base + 2 * MIB));
    SHOW(cuMemRelease(imported));
    SHOW(cuMemRelease(again));

    struct cudaExternalMemoryHandleDesc source = {cudaExternalMemoryHandleTypeOpaqueFd,
                                                  .handle.fd = fd, .size = 2 * MIB};
    struct cudaExternalMemoryBufferDesc buffer = {.size = 2 * MIB};
    cudaExternalMemory_t external = NULL;
    void *p = NULL;
    SHOW(cudaImportExternalMemory(&external, &source));
    SHOW(cudaExternalMemoryGetMappedBuffer(&p, external, &buffer));
    SHOW(peek((CUdeviceptr)p));
    SHOW(cudaDestroyExternalMemory(external));
    SHOW(cudaFree(p));
}

static void open_in_child(int from_parent)
{
    cudaIpcMemHandle_t handles[2];
    void *p, *again, *q;
    if (read(from_parent, handles, sizeof handles) != sizeof handles)
        return;
    SHOW(cudaIpcOpenMemHandle(&p, handles[0], cudaIpcMemLazyEnablePeerAccess));
    SHOW(cudaIpcOpenMemHandle(&again, handles[0], cudaIpcMemLazyEnablePeerAccess));
    SHOW(cudaIpcOpenMemHandle(&q, handles[1], cudaIpcMemLazyEnablePeerAccess));
    SHOW(p == again);
    size_t size = 0;
    SHOW(cuMemGetAddressRange(NULL, &size, (CUdeviceptr)q));
    SHOW(size);
    SHOW(peek((CUdeviceptr)q));
    SHOW(cudaMemset(q, 2, 1));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaIpcCloseMemHandle(p));
    SHOW(cudaIpcCloseMemHandle(p));
    SHOW(cudaIpcCloseMemHandle(p));
    SHOW(cudaFree(q));
    SHOW(cudaIpcCloseMemHandle(q));
}

TOPIC(ipc)
{
    int channel[2];
    if (pipe(channel) != 0)
        return;
    if (fork() == 0) {
        close(channel[1]);
        open_in_child(channel[0]);
        return;
    }
    cudaIpcMemHandle_t handles[2];
    void *p, *q, *own;
    cudaMalloc(&p, 4 * MIB);
    cudaMalloc(&own, 1000);
    cudaMalloc(&q, 1000);
    cuMemsetD32((CUdeviceptr)q, 7, 1);
    cudaDeviceSynchronize();
    SHOW(cudaIpcGetMemHandle(&handles[0], p));
    SHOW(cudaIpcGetMemHandle(&handles[1], q));
    SHOW(cudaIpcOpenMemHandle(&own, handles[0], cudaIpcMemLazyEnablePeerAccess));
    SHOW(cudaIpcCloseMemHandle(p));
    if (write(channel[1], handles, sizeof handles) == sizeof handles)
        wait(NULL);
    SHOW(peek((CUdeviceptr)q));
}
