/* The frameworks' pools that the tracer sees into. Each has a row here, and an adapter in
 * src/preload/pools. The tracer, the report and `doctor` all read the rows. */
#ifndef CMT_POOL_TABLE_H
#define CMT_POOL_TABLE_H

#include <stdbool.h>

/* Where a pool's block lies if the tracer has not seen its segment. */
enum pool_space {
    POOL_ON_GPU,
    POOL_ON_HOST,
};

/* Whose stack a block gets. */
enum pool_stack {
    POOL_OWN_STACK,      /* the thread's Python stack, or its native one if it has none */
    POOL_CALLERS_STACK,  /* the same, but a worker takes that of the call that it works for */
    POOL_STARTERS_STACK, /* the thread's Python stack, and under it that of the thread's start */
};

/* What shows that the pool was in use although its adapter told of no block. Such a run is
 * incomplete. */
enum pool_blindness {
    BLIND_NEVER,       /* Each block has a segment of its own, so a leak shows without it. */
    BLIND_BY_SEGMENTS, /* The pool took a segment, which it only does to hand out a block. */
    BLIND_IF_UNBOUND,  /* The pool took a segment, and the adapter could not bind. */
    BLIND_BY_FILE,     /* Both of these, and any allocation from its file counts as a segment. */
};

/* clang-format off */
/* X(id, name, space, stack, blindness, file, symbol, advice)
 * The file is where a Python package has the pool. The symbol is the one by which the adapter binds,
 * or for a Python file any text in it. Both are shell patterns. */
#define POOL_TABLE(X) \
    X(TORCH, "PyTorch", POOL_ON_GPU, POOL_OWN_STACK, BLIND_BY_SEGMENTS, \
      "torch/lib/libc10_cuda.so", "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE", \
      "use PyTorch 2.4 or later as shared libraries, or set " \
      "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync") \
    X(TORCH_PINNED, "PyTorch pinned memory", POOL_ON_HOST, POOL_STARTERS_STACK, BLIND_NEVER, \
      "torch/lib/libtorch_cuda.so", "_ZTVN*CUDACachingHostAllocatorE", \
      "each pinned tensor shows as a segment") \
    X(CUPY, "CuPy", POOL_ON_GPU, POOL_OWN_STACK, BLIND_BY_FILE, \
      "cupy/cuda/memory.*.so", "PyInit_memory", \
      "use CuPy 13 or later") \
    X(XLA, "XLA", POOL_ON_HOST, POOL_OWN_STACK, BLIND_BY_FILE, \
      "jax_plugins/xla_cuda*/xla_cuda_plugin.so", "_ZTVN*BFCAllocatorE", \
      "set XLA_PYTHON_CLIENT_ALLOCATOR=platform for JAX, or TF_GPU_ALLOCATOR=cuda_malloc_async " \
      "for TensorFlow") \
    X(TENSORFLOW, "TensorFlow", POOL_ON_HOST, POOL_CALLERS_STACK, BLIND_BY_SEGMENTS, \
      "tensorflow/libtensorflow_framework.so*", "_ZTVN*BFCAllocatorE", \
      "set TF_GPU_ALLOCATOR=cuda_malloc_async") \
    X(RMM, "RMM", POOL_ON_GPU, POOL_OWN_STACK, BLIND_IF_UNBOUND, \
      "librmm/lib64/librmm.so", "_ZN3rmm*25pool_memory_resource_impl19allocate_from_blockERKN*5blockEm", \
      "use RMM 26.6 or later, or its CudaMemoryResource in place of the pool") \
    X(NUMBA, "Numba", POOL_ON_GPU, POOL_OWN_STACK, BLIND_NEVER, \
      "numba*/**/cuda/cudadrv/driver.py", "def _alloc_finalizer(memory_manager, ptr, alloc_key, size)", \
      "set NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT=0 to see frees as they happen")
/* clang-format on */

#define POOL_ID(id, ...) POOL_##id,
enum known_pool {
    POOL_TABLE(POOL_ID) POOL_COUNT
};

struct pool_row {
    const char *name;
    enum pool_space space;
    enum pool_stack stack;
    enum pool_blindness blindness;
    const char *file, *symbol, *advice;
};

extern const struct pool_row pool_rows[POOL_COUNT];

/* Whether the binary at this path is the row's, wherever it is installed. */
bool pool_is_in_file(enum known_pool pool, const char *path);

/* The call under which a handle is booked once Numba has queued its free. */
#define NUMBA_QUEUE_CALL "Numba's queue of frees"

#endif
