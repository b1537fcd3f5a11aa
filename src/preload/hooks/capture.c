#include "preload/hooks/capture.h"

#include "common/lock.h"
#include "preload/hooks/driver.h"
#include "preload/hooks/handle.h"
#include "preload/hooks/plan.h"
#include "preload/hooks/side_table.h"

#include <stdlib.h>

/* A stream that began a capture which is still under way. */
struct origin {
    struct side_entry entry;
    CUcontext context;
};

SIDE_TABLE(origins);

/* Graphs that a capture only adds to, so that its end makes no new handle. */
SIDE_TABLE(existing_graphs);

bool capture_is_under_way(void)
{
    return !side_is_empty(&origins);
}

static _Atomic bool is_held_off;
static _Atomic int beginning; /* calls that may be about to add an origin */

bool capture_hold_off(void)
{
    is_held_off = true;
    return !beginning && !capture_is_under_way();
}

void capture_let_go(void)
{
    is_held_off = false;
}

static void before_begin(void)
{
    enum {
        PATIENCE_MS = 5000
    };
    beginning++;
    for (int waited = 0; is_held_off && waited < PATIENCE_MS; waited++)
        lock_pause(NS_PER_SECOND / 1000);
}

__attribute__((noinline)) static bool is_capturing(CUstream stream)
{
    int status = CU_STREAM_CAPTURE_STATUS_NONE;
    DRIVER(cuStreamIsCapturing, (CUstream, int *), stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

EVERY_CALL bool capture_includes(CUstream stream)
{
    return capture_is_under_way() && stream != CU_STREAM_LEGACY && is_capturing(stream);
}

void *capture_graph(CUstream stream)
{
    int status;
    void *graph = NULL;
    DRIVER(cuStreamGetCaptureInfo_v2, (CUstream, int *, uint64_t *, void **, void *, size_t *),
           stream, &status, NULL, &graph, NULL, NULL);
    return graph;
}

/* Each thread has a default stream of its own in each context, all under one handle. */
static uint64_t origin_key(CUstream stream)
{
    if (stream != CU_STREAM_PER_THREAD)
        return (uintptr_t)stream;
    return (uintptr_t)&this_thread + ((uint64_t)(uintptr_t)driver_current().context << 16);
}

static void add_origin(CUstream stream)
{
    uint64_t key = origin_key(stream);
    CUcontext context = driver_current().context;
    side_lock(&origins);
    struct origin *origin = side_find(&origins, key);
    if (origin || (origin = side_add(&origins, key, sizeof *origin)))
        origin->context = context;
    side_unlock(&origins);
}

/* Removes the origin with that key, or with no key those of the context. */
static void remove_origins(uint64_t key, CUcontext context)
{
    side_lock(&origins);
    for (struct side_entry *it = origins.entries, *next; it; it = next) {
        next = it->hh.next;
        if (key ? it->key == key : ((struct origin *)it)->context == context) {
            side_detach(&origins, it);
            free(it);
        }
    }
    side_unlock(&origins);
}

void capture_end_stream(CUstream stream)
{
    if (stream && capture_is_under_way())
        remove_origins(origin_key(stream), NULL);
}

void capture_end_context(CUcontext context)
{
    if (capture_is_under_way())
        remove_origins(0, context);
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

static bool after_begin(const struct call *call, CUresult status, CUstream stream)
{
    if (status == CUDA_SUCCESS)
        add_origin(call_stream(call, stream));
    beginning--;
    return status == CUDA_SUCCESS;
}

/* The new graph may have the handle of one whose capture was broken, and which left traces. */
static CUresult began(const struct call *call, CUresult status, CUstream stream)
{
    if (!after_begin(call, status, stream))
        return status;
    void *graph = capture_graph(call_stream(call, stream));
    plan_forget(graph);
    set_existing(graph, false);
    return status;
}

static CUresult on_begin_v1(const struct call *call, CUstream stream)
{
    before_begin();
    return began(call, REAL(call, (CUstream))(stream), stream);
}

static CUresult on_begin(const struct call *call, CUstream stream, int mode)
{
    before_begin();
    return began(call, REAL(call, (CUstream, int))(stream, mode), stream);
}

static CUresult on_begin_to_graph(const struct call *call, CUstream stream, void *graph,
                                  const void *nodes, const void *edges, size_t count, int mode)
{
    before_begin();
    CUresult status = REAL(call, (CUstream, void *, const void *, const void *, size_t, int))(
        stream, graph, nodes, edges, count, mode);
    if (after_begin(call, status, stream))
        set_existing(graph, true);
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
HOOK_WITH(ptsz, cuStreamEndCapture, 0, on_end, (CUstream stream, void **graph), (stream, graph))
