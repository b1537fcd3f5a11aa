#include "preload/driver/capture_state.h"

#include "common/lock.h"
#include "preload/driver/driver.h"
#include "preload/driver/side_table.h"
#include "preload/process/tracer.h"

#include <stdlib.h>

/* A stream that began a capture which is still under way. */
struct origin {
    struct side_entry entry;
    CUcontext context;
};

SIDE_TABLE(origins);

bool capture_is_under_way(void)
{
    return !side_is_empty(&origins);
}

static _Atomic int holding_off; /* threads between capture_hold_off and capture_let_go */
static _Atomic int beginning;   /* calls that may be about to add an origin */

bool capture_hold_off(void)
{
    holding_off++;
    return !beginning && !capture_is_under_way();
}

void capture_let_go(void)
{
    holding_off--;
}

void capture_before_begin(void)
{
    enum {
        PATIENCE_MS = 5000
    };
    beginning++;
    for (int waited = 0; holding_off && waited < PATIENCE_MS; waited++)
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

void capture_after_begin(CUstream stream, bool has_begun)
{
    if (has_begun)
        add_origin(stream);
    beginning--;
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
