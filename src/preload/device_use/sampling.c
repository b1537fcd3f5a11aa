#include "preload/device_use/sampling.h"

#include "common/clock.h"
#include "common/util.h"
#include "preload/device_use/async_pool.h"
#include "preload/device_use/balance.h"
#include "preload/device_use/held_blocks.h"
#include "preload/driver/driver.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"

/* Races between threads only shift a sample, so nothing is locked. */
static struct schedule {
    _Atomic uint64_t next_time;
    _Atomic uint32_t allocations, next_count;
    _Atomic bool is_named;
    _Atomic bool is_owed; /* its memory could not be asked for, since another device was current */
} schedules[REC_MAX_DEVICES];

static void forget_schedules(void)
{
    for (size_t device = 0; device < REC_MAX_DEVICES; device++)
        schedules[device] = (struct schedule){0};
}
ON_EVENT(TRACER_STOPPED, forget_schedules);

void sampling_memory(int device, uint64_t *free_bytes, uint64_t *total_bytes)
{
    *free_bytes = *total_bytes = 0;
    if (device == NO_DEVICE || device != driver_current().device || device >= REC_MAX_DEVICES ||
        DRIVER(cuMemGetInfo_v2, (uint64_t *, uint64_t *), free_bytes, total_bytes) != CUDA_SUCCESS)
        return;
    *free_bytes = MIN(*free_bytes + held_from_free_memory(device), *total_bytes);
    char name[128] = "";
    if (!schedules[device].is_named)
        DRIVER(cuDeviceGetName, (char *, int, CUdevice), name, sizeof name - 1, device);
    schedules[device].is_named = true;
    ledger_describe_device(tracer.ledger, device, name, *free_bytes, *total_bytes);
}

/* By the count of allocations at first, ever more rarely, and then by the clock. */
static bool is_due(struct schedule *schedule, uint64_t time)
{
    enum {
        COUNTED = 4096
    };
    if (RARELY(schedule->allocations < COUNTED) && ++schedule->allocations > schedule->next_count) {
        schedule->next_count = schedule->allocations * 3 / 2;
        return true;
    }
    return time >= schedule->next_time;
}

SELDOM static void ask_memory_if_current(int device)
{
    uint64_t free_bytes, total_bytes;
    bool is_current = device == driver_current().device;
    schedules[device].is_owed = !is_current;
    if (is_current)
        sampling_memory(device, &free_bytes, &total_bytes);
}

SELDOM static void take_sample(int device, uint64_t time)
{
    enum {
        PAUSE_PER_EFFORT = 1000
    };
    schedules[device].next_time = time + NS_PER_SECOND;
    uint64_t began = clock_ns(CLOCK_MONOTONIC);
    ask_memory_if_current(device);
    async_pool_ask();
    balance_sample(device);
    /* A million blocks take a while to count. The sample stays a thousandth of the run. */
    uint64_t effort = clock_ns(CLOCK_MONOTONIC) - began;
    schedules[device].next_time = time + MAX(NS_PER_SECOND, effort * PAUSE_PER_EFFORT);
}

EVERY_CALL void sampling_after_alloc(int device, uint64_t time)
{
    if (RARELY(device < 0 || device >= REC_MAX_DEVICES))
        return;
    if (is_due(&schedules[device], time))
        take_sample(device, time);
    else if (schedules[device].is_owed)
        ask_memory_if_current(device);
}
