/* The graph nodes that the runtime describes differently from the driver. */
#include "sim/runtime/runtime.h"

static struct context *current_context(void)
{
    struct context *context = NULL;
    cu->cuCtxGetCurrent(&context);
    return context;
}

static cu_status translate(const struct kernel_node *kernel, struct kernel_node *translated)
{
    if (!kernel)
        return CU_INVALID_VALUE;
    *translated = *kernel;
    return registry_function(kernel->function, &translated->function);
}

cu_status graph_add_kernel(struct node **node, struct graph *graph, struct node *const *after,
                           size_t count, const struct kernel_node *kernel)
{
    struct kernel_node translated;
    return translate(kernel, &translated)
               ?: cu->cuGraphAddKernelNode(node, graph, after, count, &translated);
}

cu_status graph_set_kernel(struct node *node, const struct kernel_node *kernel)
{
    struct kernel_node translated;
    return translate(kernel, &translated) ?: cu->cuGraphKernelNodeSetParams(node, &translated);
}

cu_status graph_exec_set_kernel(struct graph_exec *exec, struct node *node,
                                const struct kernel_node *kernel)
{
    struct kernel_node translated;
    return translate(kernel, &translated)
               ?: cu->cuGraphExecKernelNodeSetParams(exec, node, &translated);
}

cu_status graph_add_fill(struct node **node, struct graph *graph, struct node *const *after,
                         size_t count, const struct fill *fill)
{
    return cu->cuGraphAddMemsetNode(node, graph, after, count, fill, current_context());
}

cu_status graph_add_volume(struct node **node, struct graph *graph, struct node *const *after,
                           size_t count, const struct runtime_copy_3d *request)
{
    struct copy_3d copy;
    cu_status status = copy_translate(request, &copy);
    return status ? status
                  : cu->cuGraphAddMemcpyNode(node, graph, after, count, &copy, current_context());
}

cu_status graph_add_bytes(struct node **node, struct graph *graph, struct node *const *after,
                          size_t count, void *to, const void *from, size_t size, int direction)
{
    struct runtime_copy_3d request = {.from.pointer.start = (void *)from,
                                      .to.pointer.start = to,
                                      .extent = {size, 1, 1},
                                      .direction = direction};
    return graph_add_volume(node, graph, after, count, &request);
}

cu_status graph_add_any(struct node **node, struct graph *graph, struct node *const *after,
                        const void *edges, size_t count, struct any_node *any)
{
    if (any && any->type == NODE_KERNEL)
        return graph_add_kernel(node, graph, after, count, &any->kernel);
    return cu->cuGraphAddNode_v2(node, graph, after, edges, count, any);
}

#if CUDASIM_RUNTIME < 13
cu_status graph_add_any_v1(struct node **node, struct graph *graph, struct node *const *after,
                           size_t count, struct any_node *any)
{
    return graph_add_any(node, graph, after, NULL, count, any);
}
#endif
