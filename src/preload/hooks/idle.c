#include "preload/hooks/idle.h"

#include "common/clock.h"
#include "common/lock.h"
#include "preload/hooks/context.h"
#include "preload/hooks/driver.h"
#include "recording/format.h"

enum {
    CU_EVENT_DISABLE_TIMING = 2
};

/* Drivers before CUDA 12.5 can only be asked about the streams that the default one waits for. */
static void record_all_work(CUcontext context, void *event)
{
    if (DRIVER(cuCtxRecordEvent, (CUcontext, void *), context, event) != CUDA_SUCCESS)
        DRIVER(cuEventRecord, (void *, CUstream), event, CU_STREAM_LEGACY);
}

static bool completes_by(void *event, uint64_t deadline)
{
    while (DRIVER(cuEventQuery, (void *), event) == CUDA_ERROR_NOT_READY) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return false;
        lock_pause(NS_PER_SECOND / 1000);
    }
    return true;
}

/* A context that is gone or has faulted runs nothing. */
static bool is_idle_by(CUcontext context, uint64_t deadline)
{
    if (!context || DRIVER(cuCtxPushCurrent_v2, (CUcontext), context) != CUDA_SUCCESS)
        return true;
    bool is_idle = true;
    void *event;
    if (!DRIVER(cuEventCreate, (void **, unsigned), &event, CU_EVENT_DISABLE_TIMING)) {
        record_all_work(context, event);
        is_idle = completes_by(event, deadline);
        DRIVER(cuEventDestroy_v2, (void *), event);
    }
    DRIVER(cuCtxPopCurrent_v2, (CUcontext *), &context);
    return is_idle;
}

bool idle_soon(void)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
    for (int device = 0; device < REC_MAX_DEVICES; device++)
        if (!is_idle_by(context_primary(device), deadline))
            return false;
    return is_idle_by(driver_current().context, deadline);
}
