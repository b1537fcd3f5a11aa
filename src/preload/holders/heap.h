/* The objects that a walk has reached, each with the one that it was first reached from. The search
 * is breadth-first, so these links make the shortest paths from the roots.
 *
 * Most objects are only borrowed, and are never looked at again once the threads go on. Those that
 * are needed later are pinned, with the objects on their paths, until the walk ends. */
#ifndef CMT_HOLDERS_HEAP_H
#define CMT_HOLDERS_HEAP_H

#include "ledger/holders.h"
#include "preload/holders/interpreter.h"
#include "preload/holders/tables.h"

enum edge {
    EDGE_ROOT,      /* The parent is an index in the roots. */
    EDGE_REFERENCE, /* The collector knows it, or it has no name. */
    EDGE_GRADIENT,
    /* The rest stand for many steps. What is reached from such a node has its parent and edge. */
    EDGE_GRAPH,
    EDGE_EXCEPTION,
    EDGE_FAR,
};

/* What the objects of a type are to a walk. */
enum role {
    ROLE_LEAF,
    ROLE_CONTAINER,
    ROLE_NUMBER,
    ROLE_NATIVE, /* An extension's object, whose own bytes may hold an address. */
    ROLE_MODULE, /* Modules are roots, and no path leads through one. */
    /* These keep what they refer to by the way, so they wait until all names have had their turn.
     */
    ROLE_FRAME,
    ROLE_OPTIMIZER,
    ROLE_BOUNDED, /* Its bound is evidence only if nothing else holds the same blocks. */
    ROLE_EXCEPTION,
    ROLE_GRAPH_NODE,
    ROLE_MODEL, /* A torch.nn.Module, which says what its tensors are for. */
    /* These know where their memory is, and must be asked. */
    ROLE_TENSOR,
    ROLE_STORAGE,
    ROLE_CUPY_ARRAY,
    ROLE_CUPY_POINTER,
    ROLE_JAX_ARRAY,
    ROLE_CUDA_ARRAY,
};

struct node {
    object *object;
    uint32_t parent;
    uint8_t edge, role, depth;
    bool is_pinned : 1, is_waiting : 1;
};

enum root_kind {
    ROOT_GLOBAL,
    ROOT_LOCAL,
    ROOT_UNNAMED,
    ROOT_CYCLE,
};

struct root {
    enum root_kind kind;
    object *name;
    object *code;    /* of a local */
    uint32_t module; /* of a global */
};

struct module {
    object *name, *dict;
    bool is_users;
};

/* Node 0 is none. */
struct claim {
    uint32_t node;
    bool is_weak;   /* by a bare number, which may only be a note of the address */
    uint64_t bytes; /* of the block that tensors and arrays have in view */
};

/* Every claim, and not only the first. */
struct view {
    uint32_t node, block;
    uint64_t bytes : 48;
    uint64_t form : 16; /* Views with the same one have the same shape and dtype. 0 says nothing. */
};

/* An edge of a graph into a leaf tensor's node. */
struct leaf_use {
    object *leaf;
    uint32_t anchor; /* the node that the graph hangs on */
    uint32_t path;
};

typedef LIST(uint32_t) node_list;

struct heap {
    LIST(struct node) nodes;
    LIST(struct root) roots;
    LIST(struct module) modules;
    object *script; /* the main module's file, or null */
    size_t spread;  /* The references of the nodes before this one have been followed. */
    struct object_set seen;
    struct table roles; /* by type */
    node_list waiting, to_ask;
    bool is_late; /* Nothing waits any more. */
    LIST(object *) pins;
    bool is_partial;     /* Something was left out, so what has no claim may still have a holder. */
    bool has_failed;     /* Memory ran out, so the nodes are not to be trusted. */
    bool is_inside_call; /* The walk began in a native function, and not between two bytecodes. */
    bool backward_runs, gradient_changes, has_other_threads;
    bool is_among_unreached;
    bool skips_classes; /* Only those that a variable names are searched. */

    struct live_block *blocks;
    struct claim *claims; /* indexed like the blocks */
    size_t block_count, recent_block;
    LIST(struct leaf_use) leaf_uses;
    LIST(struct view) views;
};

/* False if there are no blocks, or there is no memory. It must be closed all the same. */
bool heap_open(struct heap *heap, struct ledger *ledger);
void heap_close(struct heap *heap);

/* These need the threads to stand still from the first root until the end of the spread. */
void heap_add_root(struct heap *heap, object *value, struct root root);
void heap_spread(struct heap *heap);
enum role heap_role_of(struct heap *heap, object *value);

/* Adds a node as it is given, for a path that the search would not take. */
uint32_t heap_add_node(struct heap *heap, struct node node);
/* Adds an object that a pinned node leads to, and takes over a reference to it. Gives its node, or
 * 0 if it was null, None or seen before. */
uint32_t heap_add_owned(struct heap *heap, uint32_t from, enum edge edge, object *value);
/* Takes over a reference until the walk ends. */
void heap_own(struct heap *heap, object *value);
/* Gives the turn to the nodes that have waited. */
void heap_end_waiting(struct heap *heap);

/* The block that the address lies in, or null. */
struct live_block *heap_block_at(struct heap *heap, uint64_t address);
/* A pinned node has so many bytes of the block in view. The block may be null. */
void heap_claim_as(struct heap *heap, uint32_t node, const struct live_block *block, uint64_t bytes,
                   uint16_t form);

static inline void heap_claim(struct heap *heap, uint32_t node, const struct live_block *block,
                              uint64_t bytes)
{
    heap_claim_as(heap, node, block, bytes, 0);
}

/* For memory that has run out. Gives what it is given. */
static inline bool heap_check(struct heap *heap, bool succeeded)
{
    heap->has_failed |= !succeeded;
    return succeeded;
}

#endif
