/* Hooks for the calls that begin and end a stream capture. */
#include "preload/cuda/graph_plan.h"
#include "preload/cuda/handle.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/side_table.h"

#include <stdlib.h>

/* Graphs that a capture only adds to, so that its end makes no new handle. */
SIDE_TABLE(existing_graphs);

/* Returns whether the graph was listed before. */
static bool set_existing(void *graph, bool exists)
{
    side_lock(&existing_graphs);
    struct side_entry *entry = side_find(&existing_graphs, (uintptr_t)graph);
    bool was_listed = entry != NULL;
    if (exists && !entry)
        side_add(&existing_graphs, (uintptr_t)graph, sizeof *entry);
    if (!exists && entry) {
        side_detach(&existing_graphs, entry);
        free(entry);
    }
    side_unlock(&existing_graphs);
    return was_listed;
}

/* The new graph may have the handle of one whose capture was broken, and which left traces. */
static CUresult began(const struct call *call, CUresult status, CUstream stream)
{
    capture_after_begin(call_stream(call, stream), status == CUDA_SUCCESS);
    if (status != CUDA_SUCCESS)
        return status;
    void *graph = capture_graph(call_stream(call, stream));
    plan_forget(graph);
    set_existing(graph, false);
    return status;
}

static CUresult on_begin_v1(const struct call *call, CUstream stream)
{
    capture_before_begin();
    return began(call, REAL(call, (CUstream))(stream), stream);
}

static CUresult on_begin(const struct call *call, CUstream stream, int mode)
{
    capture_before_begin();
    return began(call, REAL(call, (CUstream, int))(stream, mode), stream);
}

static CUresult on_begin_to_graph(const struct call *call, CUstream stream, void *graph,
                                  const void *nodes, const void *edges, size_t count, int mode)
{
    capture_before_begin();
    CUresult status = REAL(call, (CUstream, void *, const void *, const void *, size_t, int))(
        stream, graph, nodes, edges, count, mode);
    capture_after_begin(call_stream(call, stream), status == CUDA_SUCCESS);
    if (status == CUDA_SUCCESS)
        set_existing(graph, true);
    return status;
}

/* The same calls are captured again, and they make the graph's plan anew. */
static CUresult on_begin_again(const struct call *call, CUstream stream, int mode, void *graph,
                               void *callback, void *argument)
{
    capture_before_begin();
    CUresult status = REAL(call, (CUstream, int, void *, void *, void *))(stream, mode, graph,
                                                                          callback, argument);
    capture_after_begin(call_stream(call, stream), status == CUDA_SUCCESS);
    if (status == CUDA_SUCCESS) {
        plan_forget(graph);
        set_existing(graph, true);
    }
    return status;
}

/* A capture for a graphics API makes no graph, but the tracer must not disturb it either. */
static CUresult on_begin_for_graphics(const struct call *call, CUstream stream, void *parameters)
{
    capture_before_begin();
    CUresult status = REAL(call, (CUstream, void *))(stream, parameters);
    capture_after_begin(call_stream(call, stream), status == CUDA_SUCCESS);
    return status;
}

static CUresult on_end_for_graphics(const struct call *call, CUstream stream)
{
    CUresult status = REAL(call, (CUstream))(stream);
    if (!capture_includes(call_stream(call, stream)))
        capture_end_stream(call_stream(call, stream));
    return status;
}

static CUresult on_end(const struct call *call, CUstream stream, void **graph)
{
    CUresult status = REAL(call, (CUstream, void **))(stream, graph);
    if (!capture_includes(call_stream(call, stream)))
        capture_end_stream(call_stream(call, stream));
    if (status != CUDA_SUCCESS || !graph || set_existing(*graph, false))
        return status;
    return handle_made(call, RESOURCE_GRAPH, BEYOND_CONTEXT, status, graph);
}

/* clang-format off */
HOOK_WITH(ptsz, cuStreamBeginCapture, 0, on_begin_v1, (CUstream stream), (stream))
HOOK_WITH(ptsz, cuStreamBeginCapture_v2, 0, on_begin, (CUstream stream, int mode), (stream, mode))
HOOK_WITH(ptsz, cuStreamBeginCaptureToGraph, 0, on_begin_to_graph,
          (CUstream stream, void *graph, const void *nodes, const void *edges, size_t count, int mode),
          (stream, graph, nodes, edges, count, mode))
HOOK_WITH(ptsz, cuStreamBeginRecaptureToGraph, 0, on_begin_again,
          (CUstream stream, int mode, void *graph, void *callback, void *argument),
          (stream, mode, graph, callback, argument))
HOOK_WITH(ptsz, cuStreamBeginCaptureToCig, 0, on_begin_for_graphics, (CUstream stream, void *parameters),
          (stream, parameters))
HOOK_WITH(ptsz, cuStreamEndCaptureToCig, 0, on_end_for_graphics, (CUstream stream), (stream))
HOOK_WITH(ptsz, cuStreamEndCapture, 0, on_end, (CUstream stream, void **graph), (stream, graph))
