/* Graphs and executable graphs: handles, each with the plan of what a launch allocates and frees.
 */
#include "preload/cuda/graph_plan.h"
#include "preload/cuda/handle.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/location.h"

/* CUDA_MEM_ALLOC_NODE_PARAMS */
struct alloc_node {
    int type, handle_types;
    struct location location;
    char other_pool_properties[72];
    void *access;
    size_t access_count;
    size_t size;
    CUdeviceptr address;
};

enum {
    NODE_CHILD_GRAPH = 4,
    NODE_ALLOC = 10,
    NODE_FREE = 11
};
enum {
    CHILD_IS_MOVED = 1
};

/* The start of CUgraphNodeParams. */
struct any_node {
    int type, reserved[3];
    union {
        struct alloc_node alloc;
        CUdeviceptr freed;
        struct {
            void *graph;
            int ownership;
        } child;
    };
};

/* A handle may be that of a capture that was abandoned, whose plan nothing has removed. */
static CUresult made_from(const struct call *call, enum resource resource, CUresult status,
                          void *const *made, void *source)
{
    if (status == CUDA_SUCCESS) {
        plan_forget(*made);
        plan_extend(*made, source);
    }
    return handle_made(call, resource, BEYOND_CONTEXT, status, made);
}

static CUresult on_create(const struct call *call, void **made, unsigned flags)
{
    return made_from(call, RESOURCE_GRAPH, REAL(call, (void **, unsigned))(made, flags), made,
                     NULL);
}

static CUresult on_clone(const struct call *call, void **made, void *graph)
{
    return made_from(call, RESOURCE_GRAPH, REAL(call, (void **, void *))(made, graph), made, graph);
}

static CUresult on_instantiate_v1(const struct call *call, void **made, void *graph, void *failed,
                                  char *log, size_t log_size)
{
    CUresult status = WITH_ROOM(
        REAL(call, (void **, void *, void *, char *, size_t))(made, graph, failed, log, log_size));
    return made_from(call, RESOURCE_GRAPH_EXEC, status, made, graph);
}

/* The last argument is flags, or a pointer to parameters. */
static CUresult on_instantiate(const struct call *call, void **made, void *graph, uint64_t how)
{
    CUresult status = WITH_ROOM(REAL(call, (void **, void *, uint64_t))(made, graph, how));
    return made_from(call, RESOURCE_GRAPH_EXEC, status, made, graph);
}

static CUresult updated(CUresult status, void *exec, void *graph)
{
    if (status == CUDA_SUCCESS) {
        plan_forget(exec);
        plan_extend(exec, graph);
    }
    return status;
}

static CUresult on_update_v1(const struct call *call, void *exec, void *graph, void *failed,
                             void *result)
{
    return updated(REAL(call, (void *, void *, void *, void *))(exec, graph, failed, result), exec,
                   graph);
}

static CUresult on_update(const struct call *call, void *exec, void *graph, void *result)
{
    return updated(REAL(call, (void *, void *, void *))(exec, graph, result), exec, graph);
}

static CUresult on_destroy(const struct call *call, void *graph)
{
    plan_forget(graph);
    return handle_destroy(call, RESOURCE_GRAPH, graph);
}

static CUresult on_destroy_exec(const struct call *call, void *exec)
{
    plan_forget(exec);
    return handle_destroy(call, RESOURCE_GRAPH_EXEC, exec);
}

static CUresult on_launch(const struct call *call, void *exec, CUstream stream)
{
    CUresult status = WITH_ROOM(REAL(call, (void *, CUstream))(exec, stream));
    if (status == CUDA_SUCCESS && !capture_includes(call_stream(call, stream)))
        plan_run(exec);
    return watch_status(call, status);
}

static void add_alloc(const struct call *call, void *graph, const struct alloc_node *node)
{
    plan_alloc(graph, call, node->address, node->size, location_device(node->location));
}

/* The parent now owns the child, which the program can no longer destroy. */
static void adopt(const struct call *call, void *parent, void *child)
{
    struct release release;
    plan_extend(parent, child);
    plan_forget(child);
    free_begin(&release, call, RESOURCE_GRAPH, (uintptr_t)child);
    free_end(&release, CUDA_SUCCESS);
}

static CUresult added(const struct call *call, CUresult status, void *graph,
                      const struct any_node *node)
{
    if (status != CUDA_SUCCESS)
        return status;
    if (node->type == NODE_ALLOC)
        add_alloc(call, graph, &node->alloc);
    else if (node->type == NODE_FREE)
        plan_free(graph, call, node->freed);
    else if (node->type == NODE_CHILD_GRAPH && node->child.ownership == CHILD_IS_MOVED)
        adopt(call, graph, node->child.graph);
    return status;
}

static CUresult on_add_alloc(const struct call *call, void *made, void *graph, void *after,
                             size_t count, struct alloc_node *node)
{
    CUresult status = REAL(call, (void *, void *, void *, size_t, struct alloc_node *))(
        made, graph, after, count, node);
    if (status == CUDA_SUCCESS)
        add_alloc(call, graph, node);
    return status;
}

static CUresult on_add_free(const struct call *call, void *made, void *graph, void *after,
                            size_t count, CUdeviceptr address)
{
    CUresult status = REAL(call, (void *, void *, void *, size_t, CUdeviceptr))(made, graph, after,
                                                                                count, address);
    if (status == CUDA_SUCCESS)
        plan_free(graph, call, address);
    return status;
}

static CUresult on_add_v1(const struct call *call, void *made, void *graph, void *after,
                          size_t count, struct any_node *node)
{
    CUresult status = REAL(call, (void *, void *, void *, size_t, struct any_node *))(
        made, graph, after, count, node);
    return added(call, status, graph, node);
}

static CUresult on_add(const struct call *call, void *made, void *graph, void *after, void *edges,
                       size_t count, struct any_node *node)
{
    CUresult status = REAL(call, (void *, void *, void *, void *, size_t, struct any_node *))(
        made, graph, after, edges, count, node);
    return added(call, status, graph, node);
}

/* clang-format off */
HOOK(cuGraphCreate, 0, on_create, (void **made, unsigned flags), (made, flags))
HOOK(cuGraphClone, 0, on_clone, (void **made, void *graph), (made, graph))
HOOK(cuGraphDestroy, 0, on_destroy, (void *graph), (graph))
HOOK(cuGraphAddMemAllocNode, 0, on_add_alloc,
     (void *made, void *graph, void *after, size_t count, struct alloc_node *node),
     (made, graph, after, count, node))
HOOK(cuGraphAddMemFreeNode, 0, on_add_free,
     (void *made, void *graph, void *after, size_t count, CUdeviceptr address),
     (made, graph, after, count, address))
HOOK(cuGraphAddNode, 0, on_add_v1,
     (void *made, void *graph, void *after, size_t count, struct any_node *node),
     (made, graph, after, count, node))
HOOK(cuGraphAddNode_v2, 0, on_add,
     (void *made, void *graph, void *after, void *edges, size_t count, struct any_node *node),
     (made, graph, after, edges, count, node))
HOOK(cuGraphAddNode_v3, 0, on_add,
     (void *made, void *graph, void *after, void *edges, size_t count, struct any_node *node),
     (made, graph, after, edges, count, node))
HOOK(cuGraphInstantiate, 0, on_instantiate_v1,
     (void **made, void *graph, void *failed, char *log, size_t log_size),
     (made, graph, failed, log, log_size))
HOOK(cuGraphInstantiate_v2, 0, on_instantiate_v1,
     (void **made, void *graph, void *failed, char *log, size_t log_size),
     (made, graph, failed, log, log_size))
HOOK(cuGraphInstantiateWithFlags, 0, on_instantiate, (void **made, void *graph, uint64_t how),
     (made, graph, how))
HOOK_WITH(ptsz, cuGraphInstantiateWithParams, 0, on_instantiate,
          (void **made, void *graph, uint64_t how), (made, graph, how))
HOOK(cuGraphExecUpdate, 0, on_update_v1, (void *exec, void *graph, void *failed, void *result),
     (exec, graph, failed, result))
HOOK(cuGraphExecUpdate_v2, 0, on_update, (void *exec, void *graph, void *result), (exec, graph, result))
HOOK_WITH(ptsz, cuGraphLaunch, 0, on_launch, (void *exec, CUstream stream), (exec, stream))
HOOK(cuGraphExecDestroy, 0, on_destroy_exec, (void *exec), (exec))
