#include "topic.h"

#include <pthread.h>

static cudaStream_t stream;

/* Shows a call's status during a capture, and whether the capture survived. */
#define CAPTURING(mode, call)                                          \
    do {                                                               \
        cudaGraph_t made;                                              \
        cudaStreamBeginCapture(stream, cudaStreamCaptureMode##mode);   \
        int status = (call);                                           \
        printf("%s, %s = %d, ", #mode, #call, status);                 \
        printf("ends with %d\n", cudaStreamEndCapture(stream, &made)); \
    } while (0)

static void *allocate(void *status)
{
    void *p;
    *(int *)status = cudaMalloc(&p, 64);
    return NULL;
}

static int allocate_in_another_thread(void)
{
    pthread_t thread;
    int status;
    pthread_create(&thread, NULL, allocate, &status);
    pthread_join(thread, NULL);
    return status;
}

TOPIC(capture_rules)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle handle;
    CUstreamCaptureStatus state;
    CUcontext context;
    CUmemoryPool pool;
    cudaEvent_t event;
    cudaGraph_t graph;
    unsigned long long number;
    size_t size;
    int device;
    void *p, *q;
    cudaStreamCreate(&stream);
    cudaMalloc(&p, 64);
    cuDeviceGetDefaultMemPool(&pool, 0);
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    CAPTURING(Global, cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CAPTURING(Global, cudaMalloc(&q, 64));
    CAPTURING(Relaxed, cudaMalloc(&q, 64));
    CAPTURING(Global, allocate_in_another_thread());
    CAPTURING(ThreadLocal, allocate_in_another_thread());
    CAPTURING(Global, cudaMallocHost(&q, 64));
    CAPTURING(Global, cudaFree(NULL));
    CAPTURING(Global, cudaFree(p));
    CAPTURING(Global, cudaFreeAsync(p, stream));
    CAPTURING(Global, cudaStreamSynchronize(stream));
    CAPTURING(Relaxed, cudaDeviceSynchronize());
    CAPTURING(Global, cudaMemset(p, 0, 64));
    CAPTURING(Global, cudaEventCreate(&event));
    CAPTURING(Global, cuCtxGetId(NULL, &number));
    CAPTURING(Global, cuMemGetInfo(&size, &size));
    CAPTURING(Global, cuCtxGetLimit(&size, CU_LIMIT_STACK_SIZE));
    CAPTURING(Global, cuStreamIsCapturing(NULL, &state));
    CAPTURING(Global, cuStreamGetCtx(NULL, &context));
    CAPTURING(Global, cuStreamGetCtx(stream, &context));
    CAPTURING(Global, cuStreamGetId(stream, &number));
    CAPTURING(Global, cuStreamGetDevice(stream, &device));
    CAPTURING(Global, cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &number));
    CAPTURING(Global, cuDeviceGetMemPool(&pool, 0));
    CAPTURING(Global, cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, &number));
    CAPTURING(Global,
              cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (CUdeviceptr)p));
    CAPTURING(Global, cuMemGetAddressRange(NULL, &size, (CUdeviceptr)p));
    CAPTURING(Global, cuMemCreate(&handle, 2 * MIB, &properties, 0));
}

static void show_nodes(cudaGraph_t graph)
{
    cudaGraphNode_t nodes[16];
    size_t count = 16;
    SHOW(cudaGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        enum cudaGraphNodeType type;
        struct cudaMemAllocNodeParams made = {0};
        cudaGraphNodeGetType(nodes[i], &type);
        if (type == cudaGraphNodeTypeMemAlloc)
            cudaGraphMemAllocNodeGetParams(nodes[i], &made);
        printf("node of type %d, %zu bytes\n", type, made.bytesize);
    }
}

TOPIC(captured_memory)
{
    cudaGraph_t graph, clone;
    cudaGraphExec_t exec, second;
    void *passing, *kept;
    char byte = 0;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    SHOW(cudaMallocAsync(&passing, 1000, stream));
    SHOW(cudaMallocAsync(&kept, 2000, stream));
    SHOW(cudaMemsetAsync(passing, 7, 1000, stream));
    SHOW(cudaMemcpyAsync(kept, passing, 1000, cudaMemcpyDeviceToDevice, stream));
    SHOW(cudaFreeAsync(passing, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    show_nodes(graph);
    SHOW(cudaFree(kept));
    SHOW(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    SHOW(cudaGraphInstantiate(&second, graph, 0));
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaMemcpy(&byte, kept, 1, cudaMemcpyDeviceToHost));
    SHOW(byte);
    SHOW(cudaFree(passing));
    SHOW(cudaFreeAsync(kept, stream));
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaFree(kept));
    SHOW(cudaGraphExecDestroy(exec));
    SHOW(cudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagAutoFreeOnLaunch));
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaGraphLaunch(exec, stream));
    SHOW(cudaGraphExecDestroy(exec));
    SHOW(cudaGraphDestroy(graph));
    SHOW(cudaFree(kept));
    SHOW(cudaFree(kept));
}

TOPIC(graph_nodes)
{
    struct cudaMemAllocNodeParams request = {
        {cudaMemAllocationTypePinned, .location = {cudaMemLocationTypeDevice, 0}},
        .bytesize = 1000};
    cudaGraph_t maker, taker, idle;
    cudaGraphExec_t make, take, rest;
    cudaGraphNode_t node;
    SHOW(cudaGraphCreate(&maker, 0));
    SHOW(cudaGraphCreate(&taker, 0));
    SHOW(cudaGraphAddMemAllocNode(&node, maker, NULL, 0, &request));
    SHOW(cudaGraphAddMemFreeNode(&node, taker, NULL, 0, request.dptr));
    SHOW(cudaGraphAddMemFreeNode(&node, taker, &node, 1, request.dptr));
    SHOW(cudaGraphInstantiate(&make, maker, 0));
    SHOW(cudaGraphInstantiate(&take, taker, 0));
    SHOW(cudaGraphLaunch(take, 0));
    SHOW(cudaGraphLaunch(make, 0));
    SHOW(cudaGraphLaunch(take, 0));
    SHOW(cudaGraphLaunch(take, 0));
    SHOW(cudaGraphLaunch(make, 0));
    SHOW(cudaGraphCreate(&idle, 0));
    SHOW(cudaGraphInstantiate(&rest, idle, 0));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaDeviceReset());
    SHOW(cudaFree(request.dptr));
    SHOW(cudaGraphDestroy(idle));
    SHOW(cudaGraphExecDestroy(rest));
}

static void count_call(void *count)
{
    ++*(int *)count;
}

TOPIC(joined_capture)
{
    cudaStream_t side;
    cudaEvent_t event;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    enum cudaStreamCaptureStatus state;
    int calls = 0;
    cudaStreamCreate(&side);
    cudaEventCreate(&event);
    SHOW(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    SHOW(cudaEventRecord(event, cudaStreamPerThread));
    SHOW(cudaStreamWaitEvent(side, event, 0));
    SHOW(cudaStreamIsCapturing(side, &state));
    SHOW(state);
    SHOW(cudaLaunchHostFunc(side, count_call, &calls));
    SHOW(cudaEventRecord(event, side));
    SHOW(cudaStreamWaitEvent(cudaStreamPerThread, event, 0));
    SHOW(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    SHOW(calls);
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    SHOW(cudaGraphLaunch(exec, side));
    SHOW(cudaGraphLaunch(exec, side));
    SHOW(cudaStreamSynchronize(side));
    SHOW(calls);
}
