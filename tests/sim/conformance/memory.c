#include "topic.h"

#include <stdlib.h>
#include <string.h>

TOPIC(frees)
{
    char *p, *q, *heap = malloc(64);
    SHOW(cudaMalloc((void **)&p, 0));
    SHOW(p == NULL);
    SHOW(cudaFree(NULL));
    SHOW(cudaFreeHost(NULL));
    SHOW(cudaMalloc((void **)&p, (size_t)1 << 46));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc((void **)&p, 1000));
    SHOW(cudaMalloc((void **)&q, 1000));
    SHOW(q - p);
    SHOW(cudaFree(p + 8));
    SHOW(cudaFree(heap));
    SHOW(cudaFreeHost(heap));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFree(q));
    SHOW(cudaFree(p));
    SHOW(cudaFree(p));
    SHOW(cudaMalloc((void **)&q, 300));
    SHOW(p == q);
    SHOW(cudaFree(p));
    SHOW(cudaFree(q));
    SHOW(cudaMallocHost((void **)&q, 300));
    SHOW(p == q);
    SHOW(cudaFree(q));
    SHOW(cudaFreeAsync(q, 0));
    SHOW(cudaFreeHost(q));
    SHOW(cudaMallocHost((void **)&q, 0));
    SHOW(q == NULL);
    SHOW(cudaMallocManaged((void **)&p, 0, cudaMemAttachGlobal));
    SHOW(cudaMallocManaged((void **)&p, 64, cudaMemAttachGlobal));
    SHOW(cudaFreeHost(p));
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaFree(p));
    free(heap);
}

static void show_pointer(const void *p)
{
    struct cudaPointerAttributes is;
    SHOW(cudaPointerGetAttributes(&is, p));
    printf("type %d, device %d, on device %d, on host %d\n", is.type, is.device,
           is.devicePointer == p, is.hostPointer == p);
}

TOPIC(pointers)
{
    static char plain[8192] __attribute__((aligned(4096)));
    void *device, *pinned, *managed;
    cudaMalloc(&device, 64);
    cudaMallocHost(&pinned, 64);
    cudaMallocManaged(&managed, 64, cudaMemAttachGlobal);
    show_pointer((char *)device + 8);
    show_pointer(pinned);
    show_pointer(managed);
    show_pointer(plain);
    SHOW(cudaHostUnregister(plain));
    SHOW(cudaHostRegister(plain, 4096, 0));
    show_pointer(plain);
    SHOW(cudaHostRegister(plain, 4096, 0));
    SHOW(cudaHostRegister(plain + 100, 8000, 0));
    SHOW(cudaHostRegister(pinned, 64, 0));
    SHOW(cudaHostUnregister(pinned));
    SHOW(cudaHostUnregister(device));
    SHOW(cudaFree(plain));
    SHOW(cudaFreeHost(plain));
    SHOW(cudaHostUnregister(plain + 8));
    SHOW(cudaHostUnregister(plain));
    SHOW(cudaHostUnregister(plain));
    SHOW(cudaHostUnregister(NULL));
    SHOW(cudaHostRegister(plain, 4096, 0));
    SHOW(cudaDeviceReset());
    SHOW(cudaHostUnregister(plain));
}

TOPIC(copies)
{
    char text[32] = "0123456789abcdefghijklmnopqrstu", back[32] = "";
    char *p, *q;
    size_t pitch;
    SHOW(cudaMalloc((void **)&p, 32));
    SHOW(cudaMallocPitch((void **)&q, &pitch, 8, 4));
    SHOW(pitch);
    SHOW(cudaMemcpy(p, text, 32, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(p + 2, '-', 3));
    SHOW(cudaMemcpy2D(q, pitch, p, 8, 8, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemset2DAsync(q + 6, pitch, '+', 1, 3, 0));
    SHOW(cudaMemcpy2D(back, 8, q, pitch, 8, 4, cudaMemcpyDefault));
    puts(back);
    SHOW(cudaMemcpy2D(back, 4, q, pitch, 8, 4, cudaMemcpyDefault));
    SHOW(cudaMemcpy(p + 8, text, 32, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(back, text, 32, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(back, text, 32, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(p, text, 32, (enum cudaMemcpyKind)9));
    SHOW(cudaMemcpy(NULL, NULL, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(p, 0, 33));
    SHOW(cudaMemset(back, 0, 1));
    SHOW(cudaMemcpyPeer(q, 0, p, 0, 8));
    SHOW(cudaFree(p));
    SHOW(cudaMemcpy(back, p, 32, cudaMemcpyDeviceToHost));
}

TOPIC(arrays)
{
    struct cudaChannelFormatDesc pair = {8, 8, 0, 0, cudaChannelFormatKindUnsigned};
    struct cudaChannelFormatDesc triple = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    char text[17] = "0123456789abcdef", back[17] = "";
    struct cudaExtent extent = {2, 2, 2};
    struct cudaPitchedPtr volume;
    cudaArray_t array;
    SHOW(cudaMallocArray(&array, &triple, 4, 4, 0));
    SHOW(cudaMalloc3DArray(&array, &pair, extent, cudaArraySurfaceLoadStore));
    struct cudaMemcpy3DParms in = {
        .srcPtr = {text, 4, 4, 2}, .dstArray = array, .extent = extent, .kind = cudaMemcpyDefault};
    SHOW(cudaMemcpy3D(&in));
    SHOW(cudaMalloc3D(&volume, (struct cudaExtent){4, 2, 2}));
    printf("pitch %zu, %zu by %zu\n", volume.pitch, volume.xsize, volume.ysize);
    struct cudaMemcpy3DParms across = {
        .srcArray = array, .dstPtr = volume, .extent = extent, .kind = cudaMemcpyDeviceToDevice};
    SHOW(cudaMemcpy3D(&across));
    SHOW(cudaMemset3D(volume, '-', (struct cudaExtent){1, 1, 2}));
    SHOW(cudaMemcpy2D(back, 4, volume.ptr, volume.pitch, 4, 4, cudaMemcpyDeviceToHost));
    puts(back);

    struct cudaResourceDesc resource = {cudaResourceTypeArray, .res.array = {array}};
    struct cudaTextureDesc sampling = {0};
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    SHOW(cudaDestroySurfaceObject(surface));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaFree(array));
    SHOW(cudaFreeArray(array));
    SHOW(cudaFreeArray(NULL));

    cudaMipmappedArray_t mipmap;
    SHOW(cudaMallocMipmappedArray(&mipmap, &pair, (struct cudaExtent){16, 4, 0}, 9, 0));
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 5));
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 3));
    SHOW(cudaArrayGetInfo(&triple, &extent, NULL, array));
    printf("%zu by %zu by %zu of %d, %d, %d bits\n", extent.width, extent.height, extent.depth,
           triple.x, triple.y, triple.z);
    SHOW(cudaFreeArray(array));
    SHOW(cudaFreeMipmappedArray(mipmap));
    SHOW(cudaFreeMipmappedArray(NULL));
}

static long long pool_figure(cudaMemPool_t pool, enum cudaMemPoolAttr attribute)
{
    unsigned long long value = 0;
    cudaError_t status = cudaMemPoolGetAttribute(pool, attribute, &value);
    return status ? -(long long)status : (long long)value;
}

TOPIC(pools)
{
    struct cudaMemPoolProps properties = {cudaMemAllocationTypePinned,
                                          .location = {cudaMemLocationTypeDevice, 0}};
    unsigned long long all = -1ULL;
    cudaMemPool_t pool, other;
    void *p, *q;
    SHOW(cudaMallocAsync(&p, 0, 0));
    SHOW(p == NULL);
    SHOW(cudaFreeAsync(NULL, 0));
    SHOW(cudaMallocAsync(&p, 1000, 0));
    SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
    SHOW(pool_figure(pool, cudaMemPoolAttrUsedMemCurrent));
    SHOW(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent));
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaFreeAsync(p, 0));
    SHOW(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent));
    SHOW(cudaDeviceSynchronize());
    SHOW(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent));
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaMallocAsync(&p, 1000, 0));
    SHOW(cudaFree(p));
    SHOW(cudaMalloc(&p, 1000));
    SHOW(cudaFreeAsync(p, 0));

    SHOW(cudaMemPoolCreate(&pool, &properties));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
    SHOW(cudaMallocFromPoolAsync(&p, 40 * MIB, pool, 0));
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaStreamSynchronize(0));
    SHOW(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent));
    SHOW(cudaMemPoolTrimTo(pool, 0));
    SHOW(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent));
    SHOW(cudaDeviceSetMemPool(0, pool));
    SHOW(cudaMallocAsync(&p, 1000, 0));
    SHOW(pool_figure(pool, cudaMemPoolAttrUsedMemCurrent));
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaDeviceGetMemPool(&other, 0));
    SHOW(other == pool);
    SHOW(cudaFreeAsync(p, 0));

    SHOW(cudaMemPoolCreate(&pool, &properties));
    SHOW(cudaMallocFromPoolAsync(&p, 1000, pool, 0));
    SHOW(cudaMallocAsync(&q, 1000, 0));
    SHOW(cudaDeviceReset());
    SHOW(cudaFreeAsync(p, 0));
    SHOW(cudaFree(q));
    SHOW(cudaMemPoolDestroy(pool));
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
TOPIC(array_runs)
{
    struct cudaChannelFormatDesc byte = {8, 0, 0, 0, cudaChannelFormatKindUnsigned};
    cudaArray_t array;
    char back[17] = "";
    SHOW(cudaMallocArray(&array, &byte, 4, 4, 0));
    SHOW(cudaMemcpyToArray(array, 0, 0, "................", 16, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyToArrayAsync(array, 3, 0, "abcdefghij", 10, cudaMemcpyHostToDevice, 0));
    SHOW(cudaMemcpyFromArray(back, array, 0, 0, 16, cudaMemcpyDeviceToHost));
    puts(back);
    SHOW(cudaMemcpyFromArrayAsync(back, array, 2, 1, 3, cudaMemcpyDeviceToHost, 0));
    SHOW(cudaDeviceSynchronize());
    puts(back);
    SHOW(cudaMemcpyToArray(array, 0, 3, "abcde", 5, cudaMemcpyHostToDevice));
    SHOW(cudaFreeArray(array));
}
