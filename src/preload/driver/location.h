/* Where memory lies: on a device, or on the host. */
#ifndef CMT_LOCATION_H
#define CMT_LOCATION_H

#include "preload/driver/cuda_abi.h"

/* CUmemorytype */
enum {
    MEMORY_HOST = 1,
    MEMORY_DEVICE,
    MEMORY_ARRAY
};

/* CUmemLocation. The driver's types that are not named here mean the host. */
struct location {
    enum {
        LOCATION_UNKNOWN,
        LOCATION_DEVICE,
        LOCATION_HOST,
        LOCATION_PART_OF_DEVICE = 6, /* a locality domain; the id's low byte is the device */
    } type;
    int id;
};

/* The device of a location that the program has given, or NO_DEVICE. */
int location_device(struct location location);

/* Asks the driver, which breaks no capture. The id is NO_DEVICE unless the type is a device. */
struct location pointer_location(CUdeviceptr address);

#endif
