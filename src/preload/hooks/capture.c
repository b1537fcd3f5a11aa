#include "preload/hooks/capture.h"

#include "preload/hooks/driver.h"
#include "preload/hooks/handle.h"
#include "preload/hooks/plan.h"
#include "preload/hooks/side_table.h"

#include <stdlib.h>

/* A capture whose stream is destroyed never ends, which costs only the questions. */
static _Atomic long captures;

/* Graphs that a capture only adds to, so that its end makes no new handle. */
SIDE_TABLE(existing_graphs);

bool capture_is_under_way(void)
{
    return captures > 0;
}

bool capture_includes(CUstream stream)
{
    int status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (capture_is_under_way() && stream != CU_STREAM_LEGACY)
        DRIVER(cuStreamIsCapturing, (CUstream, int *), stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void *capture_graph(CUstream stream)
{
    int status;
    void *graph = NULL;
    DRIVER(cuStreamGetCaptureInfo_v2, (CUstream, int *, uint64_t *, void **, void *, size_t *),
           stream, &status, NULL, &graph, NULL, NULL);
    return graph;
}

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
    if (status != CUDA_SUCCESS)
        return status;
    captures++;
    void *graph = capture_graph(call_stream(call, stream));
    plan_forget(graph);
    set_existing(graph, false);
    return status;
}

static CUresult on_begin_v1(const struct call *call, CUstream stream)
{
    return began(call, REAL(call, (CUstream))(stream), stream);
}

static CUresult on_begin(const struct call *call, CUstream stream, int mode)
{
    return began(call, REAL(call, (CUstream, int))(stream, mode), stream);
}

static CUresult on_begin_to_graph(const struct call *call, CUstream stream, void *graph,
                                  const void *nodes, const void *edges, size_t count, int mode)
{
    CUresult status = REAL(call, (CUstream, void *, const void *, const void *, size_t, int))(
        stream, graph, nodes, edges, count, mode);
    if (status == CUDA_SUCCESS) {
        captures++;
        set_existing(graph, true);
    }
    return status;
}

static CUresult on_end(const struct call *call, CUstream stream, void **graph)
{
    bool was_capturing = capture_includes(call_stream(call, stream));
    CUresult status = REAL(call, (CUstream, void **))(stream, graph);
    if (was_capturing && !capture_includes(call_stream(call, stream)))
        captures--;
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
HOOK_WITH(ptsz, cuStreamEndCapture, 0, on_end, (CUstream stream, void **graph), (stream, graph))
