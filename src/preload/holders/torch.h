/* PyTorch's tensors and autograd graphs. The collector does not see into a graph, so its nodes and
 * what they have saved for backward() are asked for one by one. */
#ifndef CMT_HOLDERS_TORCH_H
#define CMT_HOLDERS_TORCH_H

#include "preload/holders/heap.h"
#include "preload/holders/torch/in_place.h"

#define TORCH_STORAGE "torch._C.StorageBase"

/* Zeroed at the start of a walk. */
struct torch {
    bool is_open, is_watched;
    bool was_busy;   /* Another thread's operation kept the graphs from being read. */
    uint64_t waited; /* for such operations, in nanoseconds */
    object *guard;   /* While it is entered, no __torch_function__ runs. Null if that failed. */
    /* For each error, even one that is caught, PyTorch prints a warning and runs addr2line. */
    bool errors_are_loud;
    object *address_of, *has_storage;
    const struct getter *bytes, *base, *gradient, *graph, *is_leaf, *requires_gradient, *version,
        *is_nested;
    struct in_place in_place;
    node_list spent; /* Nodes that backward() has been through; what lies beyond has to wait. */
    bool follows_spent;
    uint64_t graph_time, graph_nodes, looked_at;
    /* What was last looked up in a class. */
    object *recent_class, *saved_class, *saved_parts[2];
    bool recent_dispatches;
};

/* For a node of a tensor, a storage or a graph. */
void torch_ask(struct torch *torch, struct heap *heap, uint32_t node);
/* Goes on beyond the spent nodes. They are many and hold little: only the leaf tensors. */
void torch_follow_spent(struct torch *torch, struct heap *heap);
/* While torch.jit.trace or an export to ONNX runs on this thread, to ask a tensor for its shape
 * adds to the trace, and ends the process if the tensor is no part of it. */
bool torch_is_tracing(void);
/* No gradient may be asked for unless this says so. */
bool torch_gradients_are_still(struct torch *torch, const struct heap *heap);
/* A new reference, or null if the tensor may not be asked. */
object *torch_gradient_of(const struct torch *torch, object *tensor);
void torch_close(struct torch *torch);

#endif
