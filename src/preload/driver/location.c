#include "preload/driver/location.h"

#include "common/util.h"
#include "common/vocabulary.h"
#include "preload/driver/driver.h"

enum {
    POINTER_MEMORY_TYPE = 2
};

int location_device(struct location location)
{
    if (location.type == LOCATION_PART_OF_DEVICE)
        return location.id & UINT8_MAX;
    return location.type == LOCATION_DEVICE ? location.id : NO_DEVICE;
}

/* Unlike the call for one attribute, this one does not fail on ordinary host memory. */
struct location pointer_location(CUdeviceptr address)
{
    unsigned type = 0;
    int device = NO_DEVICE;
    int attributes[] = {POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&type, &device};
    DRIVER(cuPointerGetAttributes, (unsigned, int *, void **, CUdeviceptr), COUNT_OF(values),
           attributes, values, address);
    if (type == MEMORY_DEVICE)
        return (struct location){LOCATION_DEVICE, device};
    return (struct location){type == MEMORY_HOST ? LOCATION_HOST : LOCATION_UNKNOWN, NO_DEVICE};
}
