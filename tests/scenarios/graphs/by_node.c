// One graph allocates three blocks by node, and another frees only the first.
#include "check.h"
#include <cuda_runtime_api.h>

#if CUDART_VERSION >= 13000
#define ADD_NODE(node, graph, what) cudaGraphAddNode(node, graph, NULL, NULL, 0, what)
#else
#define ADD_NODE(node, graph, what) cudaGraphAddNode(node, graph, NULL, 0, what)
#endif

static void run_once(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, 0));
    OK(cudaGraphExecDestroy(exec));
    OK(cudaGraphDestroy(graph));
}

int main(void)
{
    struct cudaMemPoolProps on_device = {cudaMemAllocationTypePinned,
                                         .location = {cudaMemLocationTypeDevice, 0}};
    struct cudaMemAllocNodeParams freed = {on_device, .bytesize = 1000};
    struct cudaMemAllocNodeParams lost = {on_device, .bytesize = 2000};
    struct cudaGraphNodeParams any = {cudaGraphNodeTypeMemAlloc,
                                      .alloc = {on_device, .bytesize = 3000}};
    cudaGraph_t maker, taker;
    cudaGraphNode_t node;
    OK(cudaGraphCreate(&maker, 0));
    OK(cudaGraphCreate(&taker, 0));
    OK(cudaGraphAddMemAllocNode(&node, maker, NULL, 0, &freed));
    OK(cudaGraphAddMemAllocNode(&node, maker, NULL, 0, &lost)); // expect: leak bytes=2000
    OK(ADD_NODE(&node, maker, &any));                           // expect: leak bytes=3000
    OK(cudaGraphAddMemFreeNode(&node, taker, NULL, 0, freed.dptr));
    run_once(maker);
    run_once(taker);
}
