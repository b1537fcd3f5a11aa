/* The resources and kinds of finding, shared by recordings and reports. Recordings store these
 * numbers, so rows are only ever added at the end. */
#ifndef CMT_VOCABULARY_H
#define CMT_VOCABULARY_H

#include <stdbool.h>

/* What a resource's bytes count towards. */
enum resource_class {
    CLASS_GPU,      /* this process's own GPU memory: live bytes and the peak */
    CLASS_HOST,     /* page-locked host memory */
    CLASS_BORROWED, /* another's memory, or addresses with nothing behind them */
    CLASS_POOLED,   /* lies inside a block that is counted already */
    CLASS_HANDLE,   /* has no size */
};

/* clang-format off */
/* X(id, name in JSON, class, what a sentence calls it) */
#define RESOURCE_TABLE(X) \
    X(DEVICE, "device", GPU, "device memory") \
    X(MANAGED, "managed", GPU, "managed memory") \
    X(PINNED, "pinned", HOST, "pinned memory") \
    X(REGISTERED, "registered", HOST, "registered host memory") \
    X(ARRAY, "array", GPU, "array memory") \
    X(MAPPED, "mapped", GPU, "mapped memory") \
    X(IPC, "ipc", BORROWED, "another process's memory") \
    X(EXTERNAL, "external", BORROWED, "external memory") \
    X(ADDRESS_RANGE, "address-range", BORROWED, "reserved addresses") \
    X(POOL_BLOCK, "pool-block", POOLED, "pool memory") \
    X(CONTEXT, "context", HANDLE, "context") \
    X(STREAM, "stream", HANDLE, "stream") \
    X(EVENT, "event", HANDLE, "event") \
    X(MODULE, "module", HANDLE, "module") \
    X(LIBRARY, "library", HANDLE, "library") \
    X(GRAPH, "graph", HANDLE, "graph") \
    X(GRAPH_EXEC, "graph-exec", HANDLE, "executable graph") \
    X(TEXTURE, "texture", HANDLE, "texture object") \
    X(SURFACE, "surface", HANDLE, "surface object") \
    X(MEMORY_POOL, "memory-pool", HANDLE, "memory pool")

/* X(id, name, fails by default); worst first */
#define KIND_TABLE(X) \
    X(CONTEXT_FAULT, "context-fault", true) \
    X(DOUBLE_FREE, "double-free", true) \
    X(INVALID_FREE, "invalid-free", true) \
    X(MISMATCHED_FREE, "mismatched-free", true) \
    X(FREE_AFTER_TEARDOWN, "free-after-teardown", true) \
    X(LEAK, "leak", true) \
    X(GROWTH, "growth", true) \
    X(OUT_OF_MEMORY, "out-of-memory", false) \
    X(PING_PONG, "ping-pong", false) \
    X(LIVE, "live", false) \
    X(RETAINED, "retained", false)

/* X(id, name in JSON, what a sentence calls it) */
#define CAUSE_TABLE(X) \
    X(DEVICE_RESET, "device-reset", "the device was reset") \
    X(CONTEXT_DESTROYED, "context-destroyed", "its context was destroyed") \
    X(POOL_DESTROYED, "pool-destroyed", "its pool was destroyed") \
    X(RUNTIME_UNLOADED, "runtime-unloaded", "the CUDA runtime was unloaded")
/* clang-format on */

#define RESOURCE_ID(id, ...) RESOURCE_##id,
enum resource {
    RESOURCE_TABLE(RESOURCE_ID) RESOURCE_COUNT
};
#define KIND_ID(id, ...) KIND_##id,
enum kind {
    KIND_TABLE(KIND_ID) KIND_COUNT
};
#define CAUSE_ID(id, ...) CAUSE_##id,
enum cause {
    CAUSE_NONE,
    CAUSE_TABLE(CAUSE_ID) CAUSE_COUNT
};

enum direction {
    HOST_TO_DEVICE,
    DEVICE_TO_HOST,
    DEVICE_TO_DEVICE,
    HOST_TO_HOST,
    DIRECTION_COUNT
};

/* The device of what belongs to none, or where it is not known. */
enum {
    NO_DEVICE = -1
};

extern const char *const resource_names[RESOURCE_COUNT];
extern const char *const resource_phrases[RESOURCE_COUNT];
extern const enum resource_class resource_classes[RESOURCE_COUNT];
extern const char *const kind_names[KIND_COUNT];
extern const bool kind_fails_by_default[KIND_COUNT];
extern const char *const cause_names[CAUSE_COUNT]; /* null for CAUSE_NONE */
extern const char *const cause_phrases[CAUSE_COUNT];
extern const char *const direction_names[DIRECTION_COUNT];

#endif
