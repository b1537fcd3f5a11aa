/* The runtime's structures that differ from the driver's. CUDASIM_RUNTIME is the major version. */
#ifndef CUDASIM_RUNTIME_TYPES_H
#define CUDASIM_RUNTIME_TYPES_H

#include "sim/abi.h"

#if CUDASIM_RUNTIME >= 13
#define IN_12(...)
#define IN_13(...) __VA_ARGS__
#else
#define IN_12(...) __VA_ARGS__
#define IN_13(...)
#endif

#define PROPERTY_12(...) IN_12(PROPERTY(__VA_ARGS__))
#define PROPERTY_13(...) IN_13(PROPERTY(__VA_ARGS__))

enum {
    HOST_TO_HOST,
    HOST_TO_DEVICE,
    DEVICE_TO_HOST,
    DEVICE_TO_DEVICE,
    ANY_DIRECTION
};

struct device_properties {
    char name[256];
    char uuid[16];
    char luid[8];
    unsigned luid_mask;
    size_t total_memory;
#define PROPERTY(type, name, attribute, value) type name;
#include "sim/properties.def"
#undef PROPERTY
    int reserved[IN_12(63) IN_13(56)];
};

struct pointer_attributes {
    int type;
    int device;
    void *device_pointer;
    void *host_pointer;
    IN_13(long reserved[8];)
};

/* Newer members follow, which the simulator leaves alone: not every version has them. */
struct function_attributes {
    size_t shared_bytes, constant_bytes, local_bytes;
    int max_threads, registers, ptx_version, binary_version, cache_mode;
    int max_dynamic_shared_bytes, carveout;
};

struct runtime_launch_config {
    struct dim3_value grid, block;
    size_t shared_bytes;
    struct stream *stream;
    void *attributes;
    unsigned attribute_count;
};

struct extent_3d {
    size_t width, height, depth;
};

struct pitched_pointer {
    void *start;
    size_t pitch, width, height;
};

enum {
    CHANNEL_SIGNED,
    CHANNEL_UNSIGNED,
    CHANNEL_FLOAT,
    CHANNEL_NONE
};

struct channels {
    int bits[4];
    int kind;
};

struct runtime_copy_side {
    struct array *array;
    size_t x, y, z;
    struct pitched_pointer pointer;
};

struct runtime_copy_3d {
    struct runtime_copy_side from, to;
    struct extent_3d extent;
    int direction;
};

#endif
