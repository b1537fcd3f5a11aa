/* Graphs. A node can depend only on earlier ones, so a launch runs them in the order of their
 * making. An allocation gets its address with its node, and is live from each launch until freed.
 */
#include "sim/driver/driver.h"

#include <stdlib.h>

/* Kept by the nodes that make it and by its block while that is live. */
struct graph_allocation {
    unsigned holders;
    struct device *device;
    struct extent *extent;
    char *address;
    size_t size;
    bool freed_by_own_graph;
    LIST_ENTRY(graph_allocation) siblings;
};

struct node {
    struct work work;
    const struct node *original; /* of an executable graph's node; it may be gone */
    STAILQ_ENTRY(node) next;
};

struct graph {
    struct object object;
    STAILQ_HEAD(, node) nodes;
    struct node *last;
    bool has_memory_nodes;
    uint64_t id;
    struct graph_exec *instance; /* the latest, which may be gone */
};

struct graph_exec {
    struct graph copy;
    uint64_t graph_id;
    bool auto_free;
};

static struct heap addresses;
static LIST_HEAD(, graph_allocation) allocations;

static void drop(struct graph_allocation *allocation)
{
    if (--allocation->holders)
        return;
    heap_give_back(allocation->extent, allocation->address, allocation->size);
    LIST_REMOVE(allocation, siblings);
    free(allocation);
}

static void finish_block(void *object)
{
    struct block *block = object;
    pool_unclaim(pool_of_graphs(block->device), block->size);
    drop(block->source);
    block_forget(block);
}

cu_status graph_allocation_begin(struct graph_allocation *allocation)
{
    if (!pool_claim(pool_of_graphs(allocation->device), allocation->size))
        return CU_OUT_OF_MEMORY;
    struct block *block = block_adopt(BLOCK_GRAPH, allocation->address, allocation->size,
                                      allocation->device, NULL, finish_block);
    block->source = allocation;
    allocation->holders++;
    return CU_OK;
}

static struct graph_allocation *allocation_holding(const char *start, size_t size)
{
    struct graph_allocation *it;
    LIST_FOREACH (it, &allocations, siblings)
        if (start >= it->address && size <= it->size &&
            (size_t)(start - it->address) <= it->size - size)
            return it;
    return NULL;
}

bool graph_reserves(const void *start, size_t size)
{
    return allocation_holding(start, size) != NULL;
}

static void finish(void *object)
{
    struct graph *graph = object;
    for (struct node *node = STAILQ_FIRST(&graph->nodes), *next; node; node = next) {
        next = STAILQ_NEXT(node, next);
        if (node->work.type == NODE_ALLOC)
            drop(node->work.allocation);
        free(node);
    }
}

static void *create(size_t size, enum object_type type)
{
    struct graph *graph = object_create(size, type, NULL, finish);
    STAILQ_INIT(&graph->nodes);
    graph->id = driver_next_id();
    return graph;
}

void graph_append(struct graph *graph, const struct work *work)
{
    struct node *node = graph->last = host_alloc(sizeof *node);
    node->work = *work;
    if (work->type == NODE_ALLOC)
        work->allocation->holders++;
    graph->has_memory_nodes |= work->type == NODE_ALLOC || work->type == NODE_FREE;
    STAILQ_INSERT_TAIL(&graph->nodes, node, next);
}

static void append_all(struct graph *to, const struct graph *from)
{
    const struct node *node;
    STAILQ_FOREACH (node, &from->nodes, next) {
        graph_append(to, &node->work);
        to->last->original = node;
    }
}

cu_status graph_append_alloc(struct graph *graph, struct device *device, size_t size,
                             void **address)
{
    struct extent *extent;
    char *start = heap_take(&addresses, size, &extent);
    if (!start)
        return CU_OUT_OF_MEMORY;
    struct graph_allocation *allocation = host_alloc(sizeof *allocation);
    *allocation = (struct graph_allocation){
        .device = device, .extent = extent, .address = start, .size = size};
    LIST_INSERT_HEAD(&allocations, allocation, siblings);
    graph_append(graph, &(struct work){.type = NODE_ALLOC, .allocation = allocation});
    *address = start;
    return CU_OK;
}

static bool has_node(const struct graph *graph, int type, const void *address)
{
    const struct node *node;
    STAILQ_FOREACH (node, &graph->nodes, next)
        if (node->work.type == type &&
            (type == NODE_FREE ? node->work.freed : node->work.allocation->address) == address)
            return true;
    return false;
}

cu_status graph_append_free(struct graph *graph, void *address)
{
    struct graph_allocation *allocation = allocation_holding(address, 1);
    if (!allocation || allocation->address != address || allocation->freed_by_own_graph ||
        has_node(graph, NODE_FREE, address))
        return CU_INVALID_VALUE;
    allocation->freed_by_own_graph = has_node(graph, NODE_ALLOC, address);
    graph_append(graph, &(struct work){.type = NODE_FREE, .freed = address});
    return CU_OK;
}

cu_status graph_create(struct graph **graph, unsigned flags)
{
    return flags ? CU_INVALID_VALUE : ANSWER(graph, create(sizeof **graph, OBJECT_GRAPH));
}

cu_status graph_clone(struct graph **clone, struct graph *graph)
{
    if (!object_find(graph, OBJECT_GRAPH))
        return CU_INVALID_VALUE;
    cu_status status = graph->has_memory_nodes ? CU_NOT_SUPPORTED : graph_create(clone, 0);
    if (!status)
        append_all(*clone, graph);
    return status;
}

cu_status graph_destroy(struct graph *graph)
{
    return object_destroy_handle(graph, OBJECT_GRAPH) ? CU_INVALID_VALUE : CU_OK;
}

cu_status graph_nodes(struct graph *graph, struct node **nodes, size_t *count)
{
    if (!object_find(graph, OBJECT_GRAPH) || !count)
        return CU_INVALID_VALUE;
    size_t found = 0;
    struct node *node;
    STAILQ_FOREACH (node, &graph->nodes, next) {
        if (nodes && found == *count)
            break;
        if (nodes)
            nodes[found] = node;
        found++;
    }
    *count = found;
    return CU_OK;
}

cu_status graph_node_type(struct node *node, int *type)
{
    return node ? ANSWER(type, node->work.type) : CU_INVALID_VALUE;
}

cu_status graph_alloc_node(struct node *node, struct alloc_node *answer)
{
    if (!node || node->work.type != NODE_ALLOC)
        return CU_INVALID_VALUE;
    const struct graph_allocation *allocation = node->work.allocation;
    struct alloc_node description = {
        .pool = {.type = 1, .location = {LOCATION_DEVICE, allocation->device->ordinal}},
        .size = allocation->size,
        .address = allocation->address};
    return ANSWER(answer, description);
}

cu_status graph_free_node(struct node *node, void **address)
{
    return node && node->work.type == NODE_FREE ? ANSWER(address, node->work.freed)
                                                : CU_INVALID_VALUE;
}

/* Where a new node goes. */
struct place {
    struct node **node;
    struct graph *graph;
    struct node *const *dependencies;
    size_t count;
};

static bool is_valid(struct place place)
{
    return place.node && object_find(place.graph, OBJECT_GRAPH) &&
           (place.dependencies || !place.count);
}

static cu_status add(struct place place, cu_status described, const struct work *work)
{
    if (described || !is_valid(place))
        return described ? described : CU_INVALID_VALUE;
    graph_append(place.graph, work);
    return ANSWER(place.node, place.graph->last);
}

cu_status graph_add_empty(struct node **node, struct graph *graph, struct node *const *after,
                          size_t count)
{
    struct work work = {.type = NODE_EMPTY};
    return add((struct place){node, graph, after, count}, CU_OK, &work);
}

cu_status graph_add_kernel(struct node **node, struct graph *graph, struct node *const *after,
                           size_t count, const struct kernel_node *kernel)
{
    struct work work;
    return add((struct place){node, graph, after, count}, function_describe(kernel, &work), &work);
}

cu_status graph_set_kernel(struct node *node, const struct kernel_node *kernel)
{
    return node && node->work.type == NODE_KERNEL ? function_describe(kernel, &node->work)
                                                  : CU_INVALID_VALUE;
}

cu_status graph_add_copy(struct node **node, struct graph *graph, struct node *const *after,
                         size_t count, const struct copy_3d *copy, struct context *context)
{
    struct work work;
    (void)context;
    return add((struct place){node, graph, after, count}, copy_describe(copy, &work), &work);
}

cu_status graph_add_fill(struct node **node, struct graph *graph, struct node *const *after,
                         size_t count, const struct fill *fill, struct context *context)
{
    struct work work;
    (void)context;
    return add((struct place){node, graph, after, count}, fill_describe(fill, &work), &work);
}

cu_status graph_add_host(struct node **node, struct graph *graph, struct node *const *after,
                         size_t count, const struct host_node *host)
{
    if (!host || !host->function)
        return CU_INVALID_VALUE;
    struct work work = {.type = NODE_HOST, .host = *host};
    return add((struct place){node, graph, after, count}, CU_OK, &work);
}

cu_status graph_add_alloc(struct node **node, struct graph *graph, struct node *const *after,
                          size_t count, struct alloc_node *alloc)
{
    struct device *device = alloc ? device_at(alloc->pool.location.id) : NULL;
    if (!device || !alloc->size || !is_valid((struct place){node, graph, after, count}))
        return CU_INVALID_VALUE;
    cu_status status = graph_append_alloc(graph, device, alloc->size, &alloc->address);
    return status ? status : ANSWER(node, graph->last);
}

cu_status graph_add_free(struct node **node, struct graph *graph, struct node *const *after,
                         size_t count, void *address)
{
    if (!is_valid((struct place){node, graph, after, count}))
        return CU_INVALID_VALUE;
    cu_status status = graph_append_free(graph, address);
    return status ? status : ANSWER(node, graph->last);
}

cu_status graph_add_any_v1(struct node **node, struct graph *graph, struct node *const *after,
                           size_t count, struct any_node *any)
{
    if (!any)
        return CU_INVALID_VALUE;
    switch (any->type) {
    case NODE_EMPTY:
        return graph_add_empty(node, graph, after, count);
    case NODE_KERNEL:
        return graph_add_kernel(node, graph, after, count, &any->kernel);
    case NODE_FILL:
        return graph_add_fill(node, graph, after, count, &any->fill, NULL);
    case NODE_HOST:
        return graph_add_host(node, graph, after, count, &any->host);
    case NODE_ALLOC:
        return graph_add_alloc(node, graph, after, count, &any->alloc);
    case NODE_FREE:
        return graph_add_free(node, graph, after, count, any->freed);
    default:
        return observer_unsupported("cuGraphAddNode (this type of node)");
    }
}

cu_status graph_add_any(struct node **node, struct graph *graph, struct node *const *after,
                        const void *edges, size_t count, struct any_node *any)
{
    (void)edges;
    return graph_add_any_v1(node, graph, after, count, any);
}

cu_status graph_instantiate(struct graph_exec **created, struct graph *graph,
                            unsigned long long flags)
{
    if (!created || !object_find(graph, OBJECT_GRAPH))
        return CU_INVALID_VALUE;
    const struct graph_exec *other = object_find(graph->instance, OBJECT_GRAPH_EXEC);
    if (graph->has_memory_nodes && other && other->graph_id == graph->id)
        return CU_NOT_SUPPORTED;
    struct graph_exec *exec = create(sizeof *exec, OBJECT_GRAPH_EXEC);
    exec->graph_id = graph->id;
    exec->auto_free = flags & GRAPH_AUTO_FREE;
    append_all(&exec->copy, graph);
    *created = graph->instance = exec;
    return CU_OK;
}

cu_status graph_instantiate_v1(struct graph_exec **created, struct graph *graph,
                               struct node **failed_node, char *log, size_t log_size)
{
    if (failed_node)
        *failed_node = NULL;
    if (log && log_size)
        *log = '\0';
    return graph_instantiate(created, graph, 0);
}

cu_status graph_instantiate_with_options(struct graph_exec **created, struct graph *graph,
                                         struct instantiate_options *options)
{
    if (!options)
        return CU_INVALID_VALUE;
    cu_status status = graph_instantiate(created, graph, options->flags);
    options->failed_node = NULL;
    options->result = status != CU_OK;
    return status;
}

static bool is_alike(const struct graph *one, const struct graph *other)
{
    const struct node *a = STAILQ_FIRST(&one->nodes);
    const struct node *b = STAILQ_FIRST(&other->nodes);
    for (; a && b && a->work.type == b->work.type; b = STAILQ_NEXT(b, next))
        a = STAILQ_NEXT(a, next);
    return !a && !b;
}

cu_status graph_update(struct graph_exec *exec, struct graph *graph, struct update_result *result)
{
    if (!object_find(exec, OBJECT_GRAPH_EXEC) || !object_find(graph, OBJECT_GRAPH) || !result)
        return CU_INVALID_VALUE;
    bool alike = is_alike(&exec->copy, graph);
    *result = (struct update_result){alike ? UPDATE_DONE : UPDATE_TOPOLOGY_CHANGED, NULL, NULL};
    if (!alike)
        return CU_UPDATE_FAILED;
    /* The nodes are still known by those that they were instantiated from. */
    const struct node *source = STAILQ_FIRST(&graph->nodes);
    struct node *node;
    STAILQ_FOREACH (node, &exec->copy.nodes, next) {
        if (node->work.type == NODE_ALLOC) {
            source->work.allocation->holders++;
            drop(node->work.allocation);
        }
        node->work = source->work;
        source = STAILQ_NEXT(source, next);
    }
    return CU_OK;
}

cu_status graph_exec_set_kernel(struct graph_exec *exec, struct node *original,
                                const struct kernel_node *kernel)
{
    if (!object_find(exec, OBJECT_GRAPH_EXEC))
        return CU_INVALID_VALUE;
    struct node *node;
    STAILQ_FOREACH (node, &exec->copy.nodes, next)
        if (node->original == original)
            break;
    return graph_set_kernel(node, kernel);
}

cu_status graph_upload(struct graph_exec *exec, struct stream *stream)
{
    return object_find(exec, OBJECT_GRAPH_EXEC) ? stream_resolve_for_work(&stream)
                                                : CU_INVALID_VALUE;
}

/* A launch needs its own allocations to be free, and those of other graphs that it frees to be
 * live. */
static cu_status prepare_memory(const struct graph_exec *exec)
{
    const struct node *node;
    STAILQ_FOREACH (node, &exec->copy.nodes, next) {
        const struct work *work = &node->work;
        if (work->type == NODE_FREE && !block_at(work->freed) &&
            !has_node(&exec->copy, NODE_ALLOC, work->freed))
            return CU_INVALID_VALUE;
        struct block *live = work->type == NODE_ALLOC ? block_at(work->allocation->address) : NULL;
        if (live && !exec->auto_free)
            return CU_INVALID_VALUE;
        if (live)
            object_destroy(live);
    }
    return CU_OK;
}

cu_status graph_launch(struct graph_exec *exec, struct stream *stream)
{
    if (!object_find(exec, OBJECT_GRAPH_EXEC))
        return CU_INVALID_VALUE;
    cu_status status = stream_resolve_for_work(&stream);
    if (!status)
        status = capture_forbid_in_stream(stream);
    if (!status)
        status = prepare_memory(exec);
    const struct node *node = STAILQ_FIRST(&exec->copy.nodes);
    for (; node && !status; node = STAILQ_NEXT(node, next))
        status = work_run(&node->work, stream->object.context);
    return status;
}

cu_status graph_exec_destroy(struct graph_exec *exec)
{
    return object_destroy_handle(exec, OBJECT_GRAPH_EXEC) ? CU_INVALID_VALUE : CU_OK;
}
