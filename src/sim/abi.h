/* The part of CUDA's binary interface that the simulator speaks, so that it builds without a
 * toolkit. Device addresses are plain pointers here. tests/sim/abi.cpp compares every layout and
 * signature with the toolkit's headers. */
#ifndef CUDASIM_ABI_H
#define CUDASIM_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SIM_EXPORT __attribute__((visibility("default")))
#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SIM_BUS_ID_FORMAT "0000:%02X:00.0" /* the bus is the ordinal plus one */

enum {
    SIM_DRIVER_VERSION = 13000,
    SIM_MAX_DEVICES = 64,
};

/* The driver and the runtime use the same numbers. */
typedef int cu_status;
enum {
#define STATUS(name, number, driver_name, runtime_name, text) name = (number),
#include "sim/statuses.def"
#undef STATUS
};

/* Stores a call's result, or refuses a null destination. */
#define ANSWER(out, value) ((out) ? (*(out) = (value), CU_OK) : CU_INVALID_VALUE)

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

struct array;
struct context;
struct event;
struct external_memory;
struct function;
struct graph;
struct graph_exec;
struct mipmap;
struct module;
struct node;
struct physical;
struct pool;
struct stream;

#define STREAM_LEGACY ((struct stream *)1)
#define STREAM_PER_THREAD ((struct stream *)2)

enum {
    PROC_PER_THREAD = 2
};
enum {
    STREAM_NON_BLOCKING = 1
};
enum {
    EVENT_DISABLE_TIMING = 2
};
enum {
    LOCATION_DEVICE = 1,
    LOCATION_HOST = 2
};
enum {
    SHARE_BY_FD = 1
};
enum {
    ARRAY_LAYERED = 1,
    ARRAY_CUBEMAP = 4
};
enum {
    MEMORY_HOST = 1,
    MEMORY_DEVICE,
    MEMORY_ARRAY,
    MEMORY_UNIFIED
};
enum {
    CAPTURE_GLOBAL,
    CAPTURE_THREAD_LOCAL,
    CAPTURE_RELAXED
};
enum {
    RESOURCE_ARRAY,
    RESOURCE_MIPMAP,
    RESOURCE_LINEAR,
    RESOURCE_PITCHED
};

enum {
    POINTER_CONTEXT = 1,
    POINTER_MEMORY_TYPE = 2,
    POINTER_DEVICE_POINTER = 3,
    POINTER_HOST_POINTER = 4,
    POINTER_BUFFER_ID = 7,
    POINTER_IS_MANAGED = 8,
    POINTER_DEVICE_ORDINAL = 9,
    POINTER_RANGE_START = 11,
    POINTER_RANGE_SIZE = 12,
    POINTER_MAPPED = 13,
    POINTER_POOL = 17,
};

enum {
    FORMAT_U8 = 0x01,
    FORMAT_U16 = 0x02,
    FORMAT_U32 = 0x03,
    FORMAT_S8 = 0x08,
    FORMAT_S16 = 0x09,
    FORMAT_S32 = 0x0a,
    FORMAT_HALF = 0x10,
    FORMAT_FLOAT = 0x20,
};

/* The size of one channel; 0 for a format that the simulator lacks. */
static inline unsigned format_bytes(int format)
{
    if (format == FORMAT_U8 || format == FORMAT_S8)
        return 1;
    if (format == FORMAT_U16 || format == FORMAT_S16 || format == FORMAT_HALF)
        return 2;
    return format == FORMAT_U32 || format == FORMAT_S32 || format == FORMAT_FLOAT ? 4 : 0;
}

typedef void (*host_function)(void *data);
typedef void (*stream_callback)(struct stream *stream, cu_status status, void *data);

struct dim3_value {
    unsigned x, y, z;
};

struct location {
    int type;
    int id;
};

struct access {
    struct location location;
    int flags;
};

struct ipc_handle {
    char bytes[64];
};

struct copy_side_2d {
    size_t x, y;
    int type;
    void *host;
    void *device;
    struct array *array;
    size_t pitch;
};

struct copy_2d {
    struct copy_side_2d from, to;
    size_t width, height;
};

struct copy_side {
    size_t x, y, z, level;
    int type;
    void *host;
    void *device;
    struct array *array;
    struct context *context;
    size_t pitch, height;
};

struct copy_3d {
    struct copy_side from, to;
    size_t width, height, depth;
};

struct fill {
    void *to;
    size_t pitch;
    unsigned value;
    unsigned element_size;
    size_t width, height;
};

struct launch_config {
    struct dim3_value grid, block;
    unsigned shared_bytes;
    struct stream *stream;
    void *attributes;
    unsigned attribute_count;
};

struct array_shape_2d {
    size_t width, height;
    int format;
    unsigned channels;
};

struct array_shape {
    size_t width, height, depth;
    int format;
    unsigned channels;
    unsigned flags;
};

struct resource {
    int type;
    union {
        void *target; /* the array, the mipmap or the first byte */
        int reserved[32];
    };
    unsigned flags;
};

struct pool_properties {
    int type;
    int share_by;
    struct location location;
    void *security;
    size_t max_size;
    unsigned char reserved[56];
};

struct physical_properties {
    int type;
    int share_by;
    struct location location;
    void *metadata;
    unsigned char flags[8];
};

struct external_memory_source {
    int type;
    union {
        int fd;
        void *reserved_handle[2];
    };
    unsigned long long size;
    unsigned flags;
    unsigned reserved[16];
};

struct external_buffer {
    unsigned long long offset, size;
    unsigned flags;
    unsigned reserved[16];
};

struct kernel_node {
    struct function *function;
    struct dim3_value grid, block;
    unsigned shared_bytes;
    void **arguments;
    void **extra;
};

union stream_attribute {
    struct access_window {
        void *start;
        size_t size;
        float hit_ratio;
        int on_hit, on_miss;
    } window;
    int number;
};

enum {
    STREAM_ACCESS_WINDOW = 1,
    STREAM_WAIT_POLICY = 3,
    STREAM_PRIORITY = 8,
};

struct host_node {
    host_function function;
    void *data;
};

struct alloc_node {
    struct pool_properties pool;
    const struct access *access;
    size_t access_count;
    size_t size;
    void *address;
};

enum {
    NODE_KERNEL,
    NODE_COPY,
    NODE_FILL,
    NODE_HOST,
    NODE_GRAPH,
    NODE_EMPTY
};
enum {
    NODE_ALLOC = 10,
    NODE_FREE = 11
};

struct any_node {
    int type;
    int reserved_head[3];
    union {
        long long reserved[29];
        struct kernel_node kernel;
        struct fill fill;
        struct host_node host;
        struct alloc_node alloc;
        void *freed;
    };
    long long reserved_tail;
};

enum {
    GRAPH_AUTO_FREE = 1
};

struct update_result {
    enum {
        UPDATE_DONE,
        UPDATE_TOPOLOGY_CHANGED = 2
    } result;
    struct node *failed_node, *failed_from_node;
};

struct instantiate_options {
    uint64_t flags;
    struct stream *upload_stream;
    struct node *failed_node;
    int result;
};

#endif
