/* Preloaded in front of the tracer, it times the call by which PyTorch announces each tensor. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <time.h>

#define REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

typedef void report_function(void *block, int64_t delta, size_t allocated, size_t reserved,
                             uint16_t device);
report_function report __asm__(REPORT);

_Atomic int64_t hook_timer_ns, hook_timer_calls;

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

void report(void *block, int64_t delta, size_t allocated, size_t reserved, uint16_t device)
{
    static report_function *next;
    if (!next)
        next = dlsym(RTLD_NEXT, REPORT);
    if (!next)
        next = dlsym(dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD), REPORT);
    int64_t start = nanoseconds();
    next(block, delta, allocated, reserved, device);
    hook_timer_ns += nanoseconds() - start;
    hook_timer_calls++;
}
