/* Streams. Work runs as it is submitted, unless the stream is being captured. */
#include "sim/driver/driver.h"

enum {
    AUTOMATIC_WAITS = 1
};

static void finish(void *object)
{
    capture_leave(object);
}

static struct stream *create(struct context *context, void (*finisher)(void *object))
{
    struct stream *stream = object_create(sizeof *stream, OBJECT_STREAM, context, finisher);
    stream->id = driver_next_id();
    stream->wait_policy = AUTOMATIC_WAITS;
    return stream;
}

static struct stream *legacy_stream(struct context *context)
{
    if (!context->legacy_stream)
        context->legacy_stream = create(context, finish);
    return context->legacy_stream;
}

/* The thread remembers its last one, which is good for as long as the context keeps its id. */
static struct stream *per_thread_stream(struct context *context)
{
    static __thread struct stream *last;
    static __thread uint64_t last_context;
    if (last_context == context->id)
        return last;
    last_context = context->id;
    LIST_FOREACH (last, &context->per_thread_streams, per_thread_siblings)
        if (last->default_of == &this_thread)
            return last;
    last = create(context, finish);
    last->default_of = &this_thread;
    LIST_INSERT_HEAD(&context->per_thread_streams, last, per_thread_siblings);
    return last;
}

cu_status stream_resolve(struct stream **stream)
{
    struct stream *handle = *stream;
    if (!handle)
        handle = this_thread.per_thread_stream ? STREAM_PER_THREAD : STREAM_LEGACY;
    if (handle != STREAM_LEGACY && handle != STREAM_PER_THREAD)
        return object_find(handle, OBJECT_STREAM) ? CU_OK : CU_INVALID_HANDLE;
    struct context *context = this_thread.context;
    if (!context)
        return CU_INVALID_CONTEXT;
    *stream = handle == STREAM_LEGACY ? legacy_stream(context) : per_thread_stream(context);
    return CU_OK;
}

cu_status stream_resolve_for_work(struct stream **stream)
{
    cu_status status = stream_resolve(stream);
    return status ? status : capture_forbid_implicit(*stream);
}

/* For calls that a capture cannot hold. */
static cu_status resolve_uncaptured(struct stream **stream)
{
    cu_status status = stream_resolve_for_work(stream);
    return status ? status : capture_forbid_in_stream(*stream);
}

cu_status stream_submit(struct stream *stream, const struct work *work)
{
    cu_status status = stream_resolve_for_work(&stream);
    if (status || !stream->capture)
        return status ? status : work_run(work, stream->object.context);
    struct graph *graph;
    status = capture_graph(stream, &graph);
    if (!status)
        graph_append(graph, work);
    return status;
}

static void finish_created(void *object)
{
    struct stream *stream = object;
    stream->object.context->streams--;
    finish(stream);
}

static int nearest_priority(int priority)
{
    return priority > 0 ? 0 : priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
}

cu_status stream_create_with_priority(struct stream **created, unsigned flags, int priority)
{
    struct context *context = this_thread.context;
    if (!created || flags > STREAM_NON_BLOCKING)
        return CU_INVALID_VALUE;
    struct stream *stream = *created = create(context, finish_created);
    stream->flags = flags;
    stream->priority = nearest_priority(priority);
    if (++context->streams > context->most_streams)
        context->most_streams = context->streams;
    return CU_OK;
}

cu_status stream_create(struct stream **created, unsigned flags)
{
    return stream_create_with_priority(created, flags, 0);
}

cu_status stream_destroy(struct stream *stream)
{
    return object_destroy_handle(stream, OBJECT_STREAM);
}

cu_status stream_query(struct stream *stream)
{
    cu_status status = resolve_uncaptured(&stream);
    return status ? status : context_wait(stream->object.context);
}

cu_status stream_synchronize(struct stream *stream)
{
    cu_status status = resolve_uncaptured(&stream);
    if (status)
        return status;
    pools_release_excess(stream->object.context->device);
    return context_wait(stream->object.context);
}

cu_status stream_flags(struct stream *stream, unsigned *flags)
{
    cu_status status = stream_resolve(&stream);
    return status ? status : ANSWER(flags, stream->flags);
}

cu_status stream_priority(struct stream *stream, int *priority)
{
    cu_status status = stream_resolve(&stream);
    return status ? status : ANSWER(priority, stream->priority);
}

cu_status stream_get_attribute(struct stream *stream, int attribute, union stream_attribute *value)
{
    cu_status status = value ? stream_resolve(&stream) : CU_INVALID_VALUE;
    if (status)
        return status;
    if (attribute == STREAM_ACCESS_WINDOW)
        value->window = stream->window;
    else if (attribute == STREAM_WAIT_POLICY)
        value->number = stream->wait_policy;
    else if (attribute == STREAM_PRIORITY)
        value->number = stream->priority;
    else
        return observer_unsupported("cuStreamGetAttribute (this attribute)");
    return CU_OK;
}

cu_status stream_set_attribute(struct stream *stream, int attribute,
                               const union stream_attribute *value)
{
    cu_status status = value ? stream_resolve(&stream) : CU_INVALID_VALUE;
    if (status)
        return status;
    if (attribute == STREAM_ACCESS_WINDOW)
        stream->window = value->window;
    else if (attribute == STREAM_WAIT_POLICY)
        stream->wait_policy = value->number;
    else if (attribute == STREAM_PRIORITY)
        stream->priority = nearest_priority(value->number);
    else
        return observer_unsupported("cuStreamSetAttribute (this attribute)");
    return CU_OK;
}

cu_status stream_copy_attributes(struct stream *to, struct stream *from)
{
    cu_status status = stream_resolve(&to) ?: stream_resolve(&from);
    if (status)
        return status;
    to->window = from->window;
    to->wait_policy = from->wait_policy;
    to->priority = from->priority;
    return CU_OK;
}

cu_status stream_id(struct stream *stream, unsigned long long *id)
{
    cu_status status = resolve_uncaptured(&stream);
    return status ? status : ANSWER(id, stream->id);
}

cu_status stream_device(struct stream *stream, int *ordinal)
{
    cu_status status = resolve_uncaptured(&stream);
    return status ? status : ANSWER(ordinal, stream->object.context->device->ordinal);
}

cu_status stream_context(struct stream *stream, struct context **context)
{
    cu_status status = stream_resolve_for_work(&stream);
    return status ? status : ANSWER(context, stream->object.context);
}

cu_status stream_add_function(struct stream *stream, host_function function, void *data)
{
    struct work work = {.type = NODE_HOST, .host = {function, data}};
    return function ? stream_submit(stream, &work) : CU_INVALID_VALUE;
}

struct callback {
    stream_callback function;
    struct stream *stream;
    cu_status status;
    void *data;
};

static void call_back(void *data)
{
    const struct callback *callback = data;
    callback->function(callback->stream, callback->status, callback->data);
}

cu_status stream_add_callback(struct stream *handle, stream_callback function, void *data,
                              unsigned flags)
{
    struct stream *stream = handle;
    cu_status status = function && !flags ? resolve_uncaptured(&stream) : CU_INVALID_VALUE;
    if (status)
        return status;
    bool faulted = stream->object.context->fault_pending;
    struct callback callback = {function, handle, faulted ? CU_ILLEGAL_ADDRESS : CU_OK, data};
    return stream_add_function(stream, call_back, &callback);
}
