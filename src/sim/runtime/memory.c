/* The allocation calls that differ from the driver's. An empty request never reaches the driver. */
#include "sim/runtime/runtime.h"

enum {
    TYPE_MANAGED = 3,
    PITCHED_ELEMENT_BYTES = 4
};

cu_status memory_alloc(void **address, size_t size)
{
    return size ? cu->cuMemAlloc_v2(address, size) : ANSWER(address, NULL);
}

cu_status memory_alloc_managed(void **address, size_t size, unsigned flags)
{
    return size ? cu->cuMemAllocManaged(address, size, flags) : ANSWER(address, NULL);
}

cu_status memory_alloc_host(void **address, size_t size)
{
    return cu->cuMemHostAlloc(address, size, 0);
}

cu_status memory_alloc_pitched(void **address, size_t *pitch, size_t width, size_t height)
{
    if (width && height)
        return cu->cuMemAllocPitch_v2(address, pitch, width, height, PITCHED_ELEMENT_BYTES);
    cu_status status = ANSWER(pitch, 0);
    return status ? status : ANSWER(address, NULL);
}

cu_status memory_alloc_3d(struct pitched_pointer *pointer, struct extent_3d extent)
{
    if (!pointer)
        return CU_INVALID_VALUE;
    pointer->width = extent.width;
    pointer->height = extent.height;
    return memory_alloc_pitched(&pointer->start, &pointer->pitch, extent.width,
                                extent.height * extent.depth);
}

cu_status memory_attributes(struct pointer_attributes *answer, const void *address)
{
    if (!answer)
        return CU_INVALID_VALUE;
    int managed = 0;
    int attributes[] = {POINTER_MEMORY_TYPE, POINTER_DEVICE_ORDINAL, POINTER_DEVICE_POINTER,
                        POINTER_HOST_POINTER, POINTER_IS_MANAGED};
    void *values[] = {&answer->type, &answer->device, &answer->device_pointer,
                      &answer->host_pointer, &managed};
    cu_status status = cu->cuPointerGetAttributes(SIM_COUNT(values), attributes, values, address);
    if (managed)
        answer->type = TYPE_MANAGED;
    return status;
}
