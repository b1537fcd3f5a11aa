/* The simulated driver's state and the calls between its files. One lock guards all of it; an entry
 * point's row in calls.def says whether it is taken. Work runs to its end when it is submitted. */
#ifndef CUDASIM_DRIVER_H
#define CUDASIM_DRIVER_H

#include "sim/abi.h"

#include <pthread.h>
#include <sys/queue.h>

#define MIB ((size_t)1 << 20)
#define PAGE_BYTES (2 * MIB)

static inline size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) / step * step;
}

/* The implementation of each row. */
#define CALL(name, suffix, since, function, needs, ...) cu_status function(__VA_ARGS__);
#define PTSZ CALL
#define PTDS CALL
#include "sim/driver/calls.def"
#undef CALL
#undef PTSZ
#undef PTDS

/* entry.c */

enum {
    CONTEXT_STACK_DEPTH = 64
};

struct thread {
    struct context *context;
    struct context *below[CONTEXT_STACK_DEPTH];
    int capture_mode;
    bool per_thread_stream; /* the call in progress is a per-thread variant */
    bool in_callback;
};

extern __thread struct thread this_thread;

void driver_lock(void);
void driver_unlock(void);
uint64_t driver_next_id(void);

/* observer.c */

/* Both only take note; the observer hears of it in observer_flush, once the lock is released. */
void announce_use(void);
void observer_kernel_skipped(void);
cu_status observer_unsupported(const char *call);
void observer_flush(void);
/* Both steps at once, for callers that hold no lock. */
cu_status observer_unsupported_now(const char *call);
void observer_forget(void);

/* object.c */

enum object_type {
    OBJECT_BLOCK,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_POOL,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_GRAPH,
    OBJECT_GRAPH_EXEC,
    OBJECT_ARRAY,
    OBJECT_MIPMAP,
    OBJECT_PHYSICAL,
    OBJECT_EXTERNAL_MEMORY,
};

/* The first member of everything that a program holds a handle to. */
struct object {
    enum object_type type;
    struct context *context; /* it ends with this context; NULL if it outlives them all */
    void (*finish)(void *object);
    LIST_ENTRY(object) siblings;
};

/* The simulator's own bookkeeping: zeroed, and fatal if the host has no memory left. */
void *host_alloc(size_t size);
void *object_create(size_t size, enum object_type type, struct context *context,
                    void (*finish)(void *object));
/* NULL unless the handle is a live object of that type. */
void *object_find(const void *handle, enum object_type type);
void object_destroy(void *handle);
cu_status object_destroy_handle(const void *handle, enum object_type type);

/* heap.c */

/* A run of whole pages: either one large block or many small ones. */
struct extent {
    struct heap *heap;
    char *start;
    size_t size;
    int shared_fd; /* the file behind it once another process may open it, else -1 */
    unsigned free_units;
    unsigned first_free;
    LIST_ENTRY(extent) with_room;
    uint64_t used[]; /* a bit per unit, in an extent of small blocks */
};

struct heap {
    LIST_HEAD(, extent) with_room;
    size_t page_bytes;
};

size_t heap_rounded(size_t size);
char *heap_take(struct heap *heap, size_t size, struct extent **extent);
void heap_give_back(struct extent *extent, const char *start, size_t size);

/* context.c */

enum {
    LIMIT_STACK_SIZE = 0,
    LIMIT_COUNT = 7
};
enum {
    GREATEST_PRIORITY = -5
};

/* Never freed, so that a stale handle is recognised. */
struct context {
    struct device *device;
    _Atomic bool alive;
    _Atomic uint64_t id;
    unsigned flags;
    int cache_config;
    bool fault_pending;
    cu_status sticky;
    uint64_t peers;
    size_t limits[LIMIT_COUNT];
    size_t streams, most_streams;
    char *textures, *surfaces; /* a flag for each number in use */
    struct stream *legacy_stream;
    LIST_HEAD(, stream) per_thread_streams;
    struct heap device_heap, host_heap;
    LIST_HEAD(, object) objects;
    LIST_ENTRY(context) siblings;
};

cu_status context_check(const struct context *context);
/* Waits for the context's work: a kernel's fault shows from here on. */
cu_status context_wait(struct context *context);
size_t context_charge(const struct context *context);

/* device.c */

struct device {
    int ordinal;
    size_t allocated;
    size_t physical_bytes;
    struct context primary;
    unsigned primary_holders;
    struct pool *default_pool, *current_pool, *graph_pool;
    LIST_HEAD(, context) contexts;
    LIST_HEAD(, pool) pools;
};

enum {
    DEVICE_MULTIPROCESSORS = 132,
    DEVICE_THREADS_PER_MULTIPROCESSOR = 2048
};

/* Reads the environment once; later calls give the same answer. */
cu_status devices_configure(void);
struct device *device_at(int ordinal);
bool device_claim(struct device *device, size_t size);
void device_unclaim(struct device *device, size_t size);
void device_usage(int ordinal, size_t *charged, size_t *total);
const struct other_process *devices_others(void);
/* A context takes none of the simulated memory, but other processes can leave it no room. */
bool others_leave(size_t bytes);
bool devices_faulted(void);

/* block.c */

enum block_kind {
    BLOCK_DEVICE,
    BLOCK_MANAGED,
    BLOCK_PINNED,
    BLOCK_REGISTERED,
    BLOCK_POOLED,
    BLOCK_GRAPH,
    BLOCK_INTERNAL, /* an array's or a variable's storage */
    BLOCK_MAPPED,
    BLOCK_IPC,
    BLOCK_EXTERNAL,
};

struct block {
    struct object object;
    enum block_kind kind;
    char *start;
    size_t size;
    uint64_t id;
    unsigned flags;
    bool on_host;
    struct device *device;
    struct extent *extent; /* NULL if the memory is not from a heap */
    void *source;          /* the pool, graph allocation or physical memory behind it */
};

/* Notes memory that already has an address. `finish` runs when the block ends. */
struct block *block_adopt(enum block_kind kind, void *start, size_t size, struct device *device,
                          struct context *context, void (*finish)(void *block));
/* Takes memory from one of the context's heaps; NULL if there is none left. */
struct block *block_create(enum block_kind kind, size_t size, struct context *context);
/* A `finish` function must end with this. */
void block_forget(void *block);
struct block *block_overlapping(const void *start, size_t size);
struct block *block_at(const void *start);
/* The whole range lies in one block, in adjoining mapped ones, or in a graph's allocation. */
bool block_covers(const void *start, size_t size);
/* Zeroes a range that starts in this block. Whole pages cost the host nothing afterwards. */
void block_clear(const struct block *block, char *start, size_t size);

/* pool.c */

size_t pools_charge(const struct device *device);
void pools_release_excess(struct device *device);
/* The pools give up what they cache beyond so many bytes. */
void pools_give_way(struct device *device, size_t room);
/* The pool that accounts for the memory of a device's graphs. */
struct pool *pool_of_graphs(struct device *device);
bool pool_claim(struct pool *pool, size_t size);
void pool_unclaim(struct pool *pool, size_t size);

/* work.c */

struct rows {
    char *start;
    size_t pitch, slice_pitch;
};

struct copy {
    struct rows from, to;
    size_t width, height, depth;
};

/* What a stream or a graph's node does. */
struct work {
    int type; /* NODE_... */
    union {
        bool faults;
        struct copy copy;
        struct fill fill;
        struct host_node host;
        struct graph_allocation *allocation;
        void *freed;
    };
};

cu_status work_run(const struct work *work, struct context *context);

/* copy.c, fill.c, module.c: check a request, and describe it as work */

cu_status copy_describe(const struct copy_3d *request, struct work *work);
cu_status fill_describe(const struct fill *request, struct work *work);
cu_status function_describe(const struct kernel_node *request, struct work *work);
cu_status module_variable(struct module *module, const char *name, size_t size, bool managed,
                          void **address);

/* stream.c */

struct stream {
    struct object object;
    uint64_t id;
    unsigned flags;
    int priority, wait_policy;
    struct access_window window;
    const struct thread *default_of; /* set on a per-thread default stream */
    struct capture *capture;
    LIST_ENTRY(stream) captured_with;
    LIST_ENTRY(stream) per_thread_siblings;
};

/* Replaces a handle, which may name a default stream, by the stream itself. */
cu_status stream_resolve(struct stream **stream);
/* The same, for a call that queues work: it must not disturb a capture. */
cu_status stream_resolve_for_work(struct stream **stream);
cu_status stream_submit(struct stream *stream, const struct work *work);

/* capture.c */

/* Each of these invalidates the captures that the call in progress would disturb. */
cu_status capture_forbid_unsafe(void);
cu_status capture_forbid_in_context(const struct context *context);
cu_status capture_forbid_in_stream(const struct stream *stream);
cu_status capture_forbid_implicit(const struct stream *stream);
/* The graph that a capturing stream adds to. */
cu_status capture_graph(const struct stream *stream, struct graph **graph);
uint64_t capture_id(const struct stream *stream);
void capture_join(struct stream *stream, uint64_t id);
void capture_leave(struct stream *stream);

/* graph.c */

void graph_append(struct graph *graph, const struct work *work);
cu_status graph_append_alloc(struct graph *graph, struct device *device, size_t size,
                             void **address);
cu_status graph_append_free(struct graph *graph, void *address);
cu_status graph_allocation_begin(struct graph_allocation *allocation);
/* The range lies in an allocation of some graph, live or not. */
bool graph_reserves(const void *start, size_t size);

/* virtual.c */

/* A descriptor of an empty file in memory, or -1. */
int memory_file(size_t size);

/* array.c */

cu_status array_rows(struct array *array, struct rows *rows, size_t *depth);

#endif
