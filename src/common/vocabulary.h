/* The resources and kinds of finding, shared by recordings and reports. Recordings store these
 * numbers, so rows are only ever added at the end. */
#ifndef CMT_VOCABULARY_H
#define CMT_VOCABULARY_H

#include <stdbool.h>

/* What a resource's bytes count towards. */
enum resource_class {
    CLASS_GPU,         /* this process's own GPU memory: live bytes and the peak */
    CLASS_HOST,        /* page-locked host memory */
    CLASS_BORROWED,    /* another's memory, or addresses with nothing behind them */
    CLASS_POOLED,      /* lies inside a block that is counted already */
    CLASS_HANDLE,      /* has no size */
    CLASS_HOST_POOLED, /* a pool's block in host memory */
};

enum kind_trait {
    FAILS_BY_DEFAULT = 1 << 0,
    IS_BAD_CALL = 1 << 1,  /* It is about one call, and comes with the history that led to it. */
    IS_BAD_FREE = 1 << 2,  /* The ledger decides on it, and stores it as a struct rec_bad_free. */
    HOLDS_MEMORY = 1 << 3, /* Its count and bytes are blocks that are still allocated. */
    IS_NO_FAULT = 1 << 4,  /* It only describes memory, so CI formats show it only if it fails. */
    BAD_FREE_TRAITS = FAILS_BY_DEFAULT | IS_BAD_CALL | IS_BAD_FREE,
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
    X(MEMORY_POOL, "memory-pool", HANDLE, "memory pool") \
    X(HOST_POOL_BLOCK, "host-pool-block", HOST_POOLED, "host pool memory")

/* X(id, name, rank, traits, what a count of them is called, description)
 * A report lists findings of a lower rank first. */
#define KIND_TABLE(X) \
    X(CONTEXT_FAULT, "context-fault", 10, FAILS_BY_DEFAULT | IS_BAD_CALL, "context-fault", \
      "A call failed because an earlier kernel faulted.") \
    X(DOUBLE_FREE, "double-free", 20, BAD_FREE_TRAITS, "double-free", \
      "A block was freed twice.") \
    X(INVALID_FREE, "invalid-free", 30, BAD_FREE_TRAITS, "invalid-free", \
      "A pointer was freed that is not the start of a block.") \
    X(MISMATCHED_FREE, "mismatched-free", 40, BAD_FREE_TRAITS, "mismatched-free", \
      "A block was freed with the wrong function.") \
    X(FREE_AFTER_TEARDOWN, "free-after-teardown", 50, BAD_FREE_TRAITS, "free-after-teardown", \
      "A block was freed after its context, pool or runtime had ended.") \
    X(LEAK, "leak", 60, FAILS_BY_DEFAULT | HOLDS_MEMORY, "leak", \
      "CUDA memory was never freed.") \
    X(GROWTH, "growth", 70, FAILS_BY_DEFAULT | HOLDS_MEMORY, "growing stack", \
      "Live CUDA memory or handles rise with the iterations.") \
    X(OUT_OF_MEMORY, "out-of-memory", 80, 0, "out-of-memory finding", \
      "An allocation failed.") \
    X(PING_PONG, "ping-pong", 90, 0, "ping-pong finding", \
      "A buffer was copied to and fro.") \
    X(LIVE, "live", 100, HOLDS_MEMORY | IS_NO_FAULT, "live finding", \
      "Memory is live in a process that still runs, or was killed.") \
    X(RETAINED, "retained", 110, HOLDS_MEMORY | IS_NO_FAULT, "retained finding", \
      "Memory is live at exit by design.") \
    X(REFUSED_CALL, "refused-call", 75, IS_BAD_CALL | IS_BAD_FREE, "refused call", \
      "CUDA refused a call on memory.") \
    X(CRASH, "crash", 4, FAILS_BY_DEFAULT, "crashing error path", \
      "The program crashed after --fail-alloc made an allocation fail.") \
    X(HANG, "hang", 6, FAILS_BY_DEFAULT, "hanging error path", \
      "The program did not end after --fail-alloc made an allocation fail.") \
    X(PEAK, "peak", 77, 0, "peak over its limit", \
      "A process used more of a GPU than --max-peak allows.")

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

struct kind_row {
    int rank;
    unsigned traits;
    const char *noun, *description;
};

extern const struct kind_row kind_rows[KIND_COUNT];

static inline bool kind_has(enum kind kind, enum kind_trait trait)
{
    return kind_rows[kind].traits & trait;
}

extern const char *const resource_names[RESOURCE_COUNT];
extern const char *const resource_phrases[RESOURCE_COUNT];
extern const enum resource_class resource_classes[RESOURCE_COUNT];
extern const char *const kind_names[KIND_COUNT];
extern const char *const cause_names[CAUSE_COUNT]; /* null for CAUSE_NONE */
extern const char *const cause_phrases[CAUSE_COUNT];
extern const char *const direction_names[DIRECTION_COUNT];

/* This stands for the call of a block that was there before the tracer joined its process. */
#define EARLIER_CALL "before tracing began"

static inline bool is_on_host(enum resource resource)
{
    return resource_classes[resource] == CLASS_HOST ||
           resource_classes[resource] == CLASS_HOST_POOLED;
}

/* Whether it is the process's own GPU memory, in a pool or not. */
static inline bool is_gpu_memory(enum resource resource)
{
    return resource_classes[resource] == CLASS_GPU || resource_classes[resource] == CLASS_POOLED;
}

#endif
