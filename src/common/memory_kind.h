/* What memory is for. Recordings store these numbers, so rows are only ever added at the end. */
#ifndef CMT_MEMORY_KIND_H
#define CMT_MEMORY_KIND_H

/* clang-format off */
/* X(id, name in JSON, what a table calls it) */
#define MEMORY_KIND_TABLE(X) \
    X(BLOCKS, "blocks", "blocks") /* These are no PyTorch tensors, and are told by their stacks. */ \
    X(PARAMETERS, "parameters", "parameters") \
    X(BUFFERS, "buffers", "module buffers") \
    X(GRADIENTS, "gradients", "gradients") \
    X(OPTIMIZER_STATE, "optimizer-state", "optimizer state") \
    X(ACTIVATIONS, "activations", "saved activations") \
    X(TENSORS, "tensors", "other tensors") \
    X(TEMPORARIES, "temporaries", "temporaries") \
    X(WORKSPACES, "workspaces", "workspaces") \
    X(ROUNDING, "rounding", "rounding") \
    X(CACHE, "cache", "cache") \
    X(CONTEXTS, "contexts", "further contexts") \
    X(UNEXPLAINED, "unexplained", "unexplained")
/* clang-format on */

#define MEMORY_KIND_ID(id, ...) MEMORY_##id,
enum memory_kind {
    MEMORY_KIND_TABLE(MEMORY_KIND_ID) MEMORY_KINDS
};

#endif
