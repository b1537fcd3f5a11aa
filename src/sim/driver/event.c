/* Events. Each is complete as soon as it is recorded, unless CUDASIM_BUSY is set. */
#include "sim/driver/driver.h"

#include <stdlib.h>
#include <time.h>

enum {
    EVENT_FLAGS = 7
};

struct event {
    struct object object;
    unsigned flags;
    bool recorded;
    uint64_t capture; /* the id of the capture that it was last recorded in */
    struct timespec time;
};

cu_status event_create(struct event **created, unsigned flags)
{
    if (!created || flags > EVENT_FLAGS)
        return CU_INVALID_VALUE;
    *created = object_create(sizeof **created, OBJECT_EVENT, this_thread.context, NULL);
    (*created)->flags = flags;
    return CU_OK;
}

cu_status event_destroy(struct event *event)
{
    return object_destroy_handle(event, OBJECT_EVENT);
}

static cu_status resolve(const struct event *event, struct stream **stream)
{
    return object_find(event, OBJECT_EVENT) ? stream_resolve_for_work(stream) : CU_INVALID_HANDLE;
}

cu_status event_record(struct event *event, struct stream *stream)
{
    cu_status status = resolve(event, &stream);
    if (status)
        return status;
    event->recorded = true;
    event->capture = capture_id(stream);
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    return CU_OK;
}

cu_status event_record_with_flags(struct event *event, struct stream *stream, unsigned flags)
{
    return flags > 1 ? CU_INVALID_VALUE : event_record(event, stream);
}

cu_status event_record_context(struct context *context, struct event *event)
{
    cu_status status = context_check(context);
    if (!status)
        status = capture_forbid_in_context(context);
    return status ? status : event_record(event, NULL);
}

cu_status event_wait(struct stream *stream, struct event *event, unsigned flags)
{
    cu_status status = flags > 1 ? CU_INVALID_VALUE : resolve(event, &stream);
    if (!status)
        capture_join(stream, event->capture);
    return status;
}

cu_status event_synchronize(struct event *event)
{
    if (!object_find(event, OBJECT_EVENT))
        return CU_INVALID_HANDLE;
    pools_release_excess(event->object.context->device);
    return context_wait(event->object.context);
}

cu_status event_query(struct event *event)
{
    if (!object_find(event, OBJECT_EVENT))
        return CU_INVALID_HANDLE;
    cu_status status = context_wait(event->object.context);
    return !status && event->recorded && getenv("CUDASIM_BUSY") ? CU_NOT_READY : status;
}

static bool has_time(const struct event *event)
{
    return object_find(event, OBJECT_EVENT) && event->recorded &&
           !(event->flags & EVENT_DISABLE_TIMING);
}

cu_status event_elapsed(float *milliseconds, struct event *start, struct event *end)
{
    if (!has_time(start) || !has_time(end))
        return CU_INVALID_HANDLE;
    return ANSWER(milliseconds, (float)((double)(end->time.tv_sec - start->time.tv_sec) * 1e3 +
                                        (double)(end->time.tv_nsec - start->time.tv_nsec) / 1e6));
}
