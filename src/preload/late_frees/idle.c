#include "preload/late_frees/idle.h"

#include "common/clock.h"
#include "preload/cuda/context.h"
#include "preload/driver/driver.h"
#include "recording/format.h"

bool idle_soon(void)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + NS_PER_SECOND;
    for (int device = 0; device < REC_MAX_DEVICES; device++)
        if (!driver_is_idle_by(context_primary(device), deadline))
            return false;
    return driver_is_idle_by(driver_current().context, deadline);
}
