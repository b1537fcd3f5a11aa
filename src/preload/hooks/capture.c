#include "preload/hooks/capture.h"

#include "preload/hooks/driver.h"

/* A capture whose stream is destroyed never ends, which costs only the questions. */
static _Atomic long captures;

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

static CUresult count_start(CUresult status)
{
    if (status == CUDA_SUCCESS)
        captures++;
    return status;
}

static CUresult on_begin_v1(const struct call *call, CUstream stream)
{
    return count_start(REAL(call, (CUstream))(stream));
}

static CUresult on_begin(const struct call *call, CUstream stream, int mode)
{
    return count_start(REAL(call, (CUstream, int))(stream, mode));
}

static CUresult on_begin_to_graph(const struct call *call, CUstream stream, void *graph,
                                  const void *nodes, const void *edges, size_t count, int mode)
{
    return count_start(REAL(call, (CUstream, void *, const void *, const void *, size_t, int))(
        stream, graph, nodes, edges, count, mode));
}

static CUresult on_end(const struct call *call, CUstream stream, void **graph)
{
    bool was_capturing = capture_includes(call_stream(call, stream));
    CUresult status = REAL(call, (CUstream, void **))(stream, graph);
    if (was_capturing && !capture_includes(call_stream(call, stream)))
        captures--;
    return status;
}

/* clang-format off */
HOOK_WITH(ptsz, cuStreamBeginCapture, 0, on_begin_v1, (CUstream stream), (stream))
HOOK_WITH(ptsz, cuStreamBeginCapture_v2, 0, on_begin, (CUstream stream, int mode), (stream, mode))
HOOK_WITH(ptsz, cuStreamBeginCaptureToGraph, 0, on_begin_to_graph,
          (CUstream stream, void *graph, const void *nodes, const void *edges, size_t count, int mode),
          (stream, graph, nodes, edges, count, mode))
HOOK_WITH(ptsz, cuStreamEndCapture, 0, on_end, (CUstream stream, void **graph), (stream, graph))
