/* The stream and event calls that differ from the driver's. */
#include "sim/runtime/runtime.h"

cu_status stream_create(struct stream **stream)
{
    return cu->cuStreamCreate(stream, 0);
}

cu_status event_create(struct event **event)
{
    return cu->cuEventCreate(event, 0);
}
