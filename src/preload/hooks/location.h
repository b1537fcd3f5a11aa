/* Where memory lies: on a device, or on the host. */
#ifndef CMT_LOCATION_H
#define CMT_LOCATION_H

#include "preload/hooks/cuda_abi.h"

/* CUmemorytype */
enum {
    MEMORY_HOST = 1,
    MEMORY_DEVICE,
    MEMORY_ARRAY
};

/* CUmemLocation. The driver has further types, all of which mean the host. */
struct location {
    enum {
        LOCATION_UNKNOWN,
        LOCATION_DEVICE,
        LOCATION_HOST
    } type;
    int id;
};

/* Asks the driver, which breaks no capture. The id is NO_DEVICE unless the type is a device. */
struct location pointer_location(CUdeviceptr address);

#endif
