/* Stream capture, with the rules on which calls break one. A tool that makes such a call from a
 * hook fails here as it would on a GPU. */
#include "sim/driver/driver.h"

#include <stdlib.h>

enum {
    CAPTURE_NONE,
    CAPTURE_ACTIVE,
    CAPTURE_INVALIDATED
};

struct capture {
    uint64_t id;
    int mode;
    bool invalidated;
    bool owns_graph; /* it made the graph, and has not handed it over */
    const struct thread *thread;
    struct stream *origin;
    struct graph *graph;
    LIST_HEAD(, stream) streams;
    LIST_ENTRY(capture) siblings;
};

static LIST_HEAD(, capture) captures;

typedef bool (*capture_test)(const struct capture *capture, const void *subject);

static bool invalidate(capture_test disturbs, const void *subject)
{
    bool any = false;
    struct capture *capture;
    LIST_FOREACH (capture, &captures, siblings)
        if (disturbs(capture, subject))
            any = capture->invalidated = true;
    return any;
}

static bool forbids_unsafe_calls(const struct capture *capture, const void *subject)
{
    const struct thread *thread = subject;
    if (thread->capture_mode == CAPTURE_RELAXED || capture->mode == CAPTURE_RELAXED)
        return false;
    return capture->thread == thread ||
           (capture->mode == CAPTURE_GLOBAL && thread->capture_mode == CAPTURE_GLOBAL);
}

static bool is_in_context(const struct capture *capture, const void *context)
{
    return capture->origin->object.context == context;
}

static bool blocks_legacy_stream(const struct capture *capture, const void *subject)
{
    const struct stream *stream = subject;
    const struct context *context = stream->object.context;
    return stream == context->legacy_stream && is_in_context(capture, context) &&
           !(capture->origin->flags & STREAM_NON_BLOCKING);
}

cu_status capture_forbid_unsafe(void)
{
    return invalidate(forbids_unsafe_calls, &this_thread) ? CU_CAPTURE_UNSUPPORTED : CU_OK;
}

cu_status capture_forbid_in_context(const struct context *context)
{
    return invalidate(is_in_context, context) ? CU_CAPTURE_UNSUPPORTED : CU_OK;
}

cu_status capture_forbid_implicit(const struct stream *stream)
{
    return invalidate(blocks_legacy_stream, stream) ? CU_CAPTURE_IMPLICIT : CU_OK;
}

cu_status capture_forbid_in_stream(const struct stream *stream)
{
    if (!stream->capture)
        return CU_OK;
    stream->capture->invalidated = true;
    return CU_CAPTURE_UNSUPPORTED;
}

cu_status capture_graph(const struct stream *stream, struct graph **graph)
{
    *graph = stream->capture->graph;
    return stream->capture->invalidated ? CU_CAPTURE_INVALIDATED : CU_OK;
}

uint64_t capture_id(const struct stream *stream)
{
    return stream->capture ? stream->capture->id : 0;
}

void capture_join(struct stream *stream, uint64_t id)
{
    struct capture *capture;
    LIST_FOREACH (capture, &captures, siblings)
        if (capture->id == id && !stream->capture) {
            stream->capture = capture;
            LIST_INSERT_HEAD(&capture->streams, stream, captured_with);
        }
}

static void finish(struct capture *capture)
{
    struct stream *stream;
    LIST_FOREACH (stream, &capture->streams, captured_with)
        stream->capture = NULL;
    if (capture->owns_graph)
        graph_destroy(capture->graph);
    LIST_REMOVE(capture, siblings);
    free(capture);
}

void capture_leave(struct stream *stream)
{
    if (stream->capture && stream->capture->origin == stream)
        finish(stream->capture);
    else if (stream->capture)
        LIST_REMOVE(stream, captured_with);
}

/* With no graph, into a new one. */
static cu_status begin(struct stream *stream, struct graph *graph, int mode)
{
    cu_status status = stream_resolve(&stream);
    if (status || mode < CAPTURE_GLOBAL || mode > CAPTURE_RELAXED)
        return status ? status : CU_INVALID_VALUE;
    if (stream->capture || stream == stream->object.context->legacy_stream)
        return stream->capture ? CU_ILLEGAL_STATE : CU_CAPTURE_UNSUPPORTED;
    struct capture *capture = host_alloc(sizeof *capture);
    *capture = (struct capture){.id = driver_next_id(),
                                .mode = mode,
                                .thread = &this_thread,
                                .origin = stream,
                                .graph = graph,
                                .owns_graph = !graph};
    LIST_INSERT_HEAD(&captures, capture, siblings);
    capture_join(stream, capture->id);
    return graph ? CU_OK : graph_create(&capture->graph, 0);
}

cu_status capture_begin(struct stream *stream, int mode)
{
    return begin(stream, NULL, mode);
}

cu_status capture_begin_to_graph(struct stream *stream, struct graph *graph,
                                 struct node *const *after, const void *edges, size_t count,
                                 int mode)
{
    (void)edges;
    bool valid = object_find(graph, OBJECT_GRAPH) && (after || !count);
    return valid ? begin(stream, graph, mode) : CU_INVALID_VALUE;
}

cu_status capture_end(struct stream *stream, struct graph **graph)
{
    cu_status status = stream_resolve(&stream);
    if (status || !stream->capture)
        return status ? status : CU_ILLEGAL_STATE;
    struct capture *capture = stream->capture;
    if (capture->origin != stream)
        return CU_CAPTURE_UNMATCHED;
    if (capture->mode != CAPTURE_RELAXED && capture->thread != &this_thread)
        status = CU_CAPTURE_WRONG_THREAD;
    else if (capture->invalidated)
        status = CU_CAPTURE_INVALIDATED;
    if (graph)
        *graph = status ? NULL : capture->graph;
    if (graph && !status)
        capture->owns_graph = false;
    finish(capture);
    return status;
}

/* Nodes run in the order of their making, so the simulator keeps no dependencies to show. */
cu_status capture_info(struct stream *stream, int *state, uint64_t *id, struct graph **graph,
                       struct node ***dependencies, const void **edges, size_t *count)
{
    cu_status status = stream_resolve(&stream);
    if (status)
        return status;
    const struct capture *capture;
    LIST_FOREACH (capture, &captures, siblings)
        if (blocks_legacy_stream(capture, stream))
            return CU_CAPTURE_IMPLICIT;
    capture = stream->capture;
    if (id)
        *id = capture_id(stream);
    if (graph)
        *graph = capture ? capture->graph : NULL;
    if (dependencies)
        *dependencies = NULL;
    if (edges)
        *edges = NULL;
    if (count)
        *count = 0;
    if (!capture)
        return ANSWER(state, CAPTURE_NONE);
    return ANSWER(state, capture->invalidated ? CAPTURE_INVALIDATED : CAPTURE_ACTIVE);
}

cu_status capture_info_v2(struct stream *stream, int *state, uint64_t *id, struct graph **graph,
                          struct node ***dependencies, size_t *count)
{
    return capture_info(stream, state, id, graph, dependencies, NULL, count);
}

cu_status capture_info_v1(struct stream *stream, int *state, uint64_t *id)
{
    return capture_info_v2(stream, state, id, NULL, NULL, NULL);
}

cu_status capture_state(struct stream *stream, int *state)
{
    return capture_info_v1(stream, state, NULL);
}

cu_status capture_exchange_mode(int *mode)
{
    if (!mode || *mode < CAPTURE_GLOBAL || *mode > CAPTURE_RELAXED)
        return CU_INVALID_VALUE;
    int previous = this_thread.capture_mode;
    this_thread.capture_mode = *mode;
    *mode = previous;
    return CU_OK;
}
