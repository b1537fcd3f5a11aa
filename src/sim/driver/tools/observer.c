/* Tells a tool what the simulator did not do: the kernels it skipped and the calls it refused. */
#include "sim/backdoor.h"
#include "sim/driver/driver.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_NAMES = 1024
}; /* more than the driver and the runtime have functions to refuse */

struct history {
    size_t kernels;
    size_t name_count;
    struct refusal {
        const char *call;
        size_t count;
    } refusals[MAX_NAMES];
};

typedef void (*observer_function)(const char *unsupported_call);

/* Guards the history and the observer. It is never held together with the driver's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct history history;
static observer_function observer;

static __thread struct {
    size_t kernels;
    const char *call;
} pending;

void observer_kernel_skipped(void)
{
    pending.kernels++;
}

cu_status observer_unsupported(const char *call)
{
    pending.call = call;
    return CU_NOT_SUPPORTED;
}

/* True the first time that a call is refused. */
static bool remember(const char *call)
{
    size_t i = 0;
    while (i < history.name_count && strcmp(history.refusals[i].call, call) != 0)
        i++;
    if (i == MAX_NAMES)
        return false;
    if (i == history.name_count)
        history.refusals[history.name_count++] = (struct refusal){call, 0};
    return history.refusals[i].count++ == 0;
}

static void repeat(observer_function tell, const char *call, size_t count)
{
    for (size_t i = 0; tell && i < count; i++)
        tell(call);
}

void observer_flush(void)
{
    size_t kernels = pending.kernels;
    const char *call = pending.call;
    if (!kernels && !call)
        return;
    pending.kernels = 0;
    pending.call = NULL;

    pthread_mutex_lock(&lock);
    history.kernels += kernels;
    bool first = call && remember(call);
    observer_function tell = observer;
    pthread_mutex_unlock(&lock);

    if (first)
        (void)fprintf(stderr, "cudasim: %s is not supported by the simulator\n", call);
    repeat(tell, NULL, kernels);
    repeat(tell, call, call != NULL);
}

cu_status observer_unsupported_now(const char *call)
{
    cu_status status = observer_unsupported(call);
    observer_flush();
    return status;
}

void observer_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    history.kernels = history.name_count = 0;
}

void cudasim_observe(observer_function new_observer)
{
    pthread_mutex_lock(&lock);
    observer = new_observer;
    size_t kernels = history.kernels;
    size_t name_count = history.name_count;
    struct refusal earlier[name_count + 1];
    memcpy(earlier, history.refusals, name_count * sizeof *earlier);
    pthread_mutex_unlock(&lock);

    repeat(new_observer, NULL, kernels);
    for (size_t i = 0; i < name_count; i++)
        repeat(new_observer, earlier[i].call, earlier[i].count);
}
