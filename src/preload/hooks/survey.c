#include "preload/hooks/survey.h"

#include "common/units.h"
#include "common/util.h"
#include "preload/hooks/driver.h"
#include "preload/tracer.h"

/* Races between threads only shift a survey, so nothing is locked. */
static struct schedule {
    _Atomic uint64_t next_time;
    uint32_t allocations;
    _Atomic bool is_named;
} schedules[REC_MAX_DEVICES];

void survey_memory(int device, uint64_t *free_bytes, uint64_t *total_bytes)
{
    *free_bytes = *total_bytes = 0;
    if (device == NO_DEVICE || device != driver_current().device || device >= REC_MAX_DEVICES ||
        DRIVER(cuMemGetInfo_v2, (uint64_t *, uint64_t *), free_bytes, total_bytes) != CUDA_SUCCESS)
        return;
    char name[128] = "";
    if (!schedules[device].is_named)
        DRIVER(cuDeviceGetName, (char *, int, CUdevice), name, sizeof name - 1, device);
    schedules[device].is_named = true;
    ledger_describe_device(tracer.ledger, device, name, *free_bytes, *total_bytes);
}

/* At the first few powers of two in the count of allocations, and then once a second. */
static bool is_due(struct schedule *schedule, uint64_t time)
{
    enum {
        COUNTED = 4096
    };
    uint32_t count = __atomic_load_n(&schedule->allocations, __ATOMIC_RELAXED);
    if (count < COUNTED)
        __atomic_store_n(&schedule->allocations, count + 1, __ATOMIC_RELAXED);
    return (count < COUNTED && powerof2(count + 1)) || time >= schedule->next_time;
}

void survey_after_alloc(int device, uint64_t time)
{
    if (device < 0 || device >= REC_MAX_DEVICES || !is_due(&schedules[device], time))
        return;
    schedules[device].next_time = time + NS_PER_SECOND;
    uint64_t free_bytes, total_bytes;
    survey_memory(device, &free_bytes, &total_bytes);
}
