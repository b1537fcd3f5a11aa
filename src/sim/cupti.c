/* CUPTI's callback interface, for the runtime calls that give something back. A profiler may start
 * and stop, and gets no activity records. */
#include "sim/backdoor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum {
    CUPTI_OK = 0,
    CUPTI_INVALID_PARAMETER = 1,
    CUPTI_NOT_INITIALIZED = 15,
    CUPTI_NOT_SUPPORTED = 27,
    CUPTI_MULTIPLE_SUBSCRIBERS = 39,
} cupti_status;

enum {
    DOMAIN_RUNTIME = 2,
    CALLBACK_IDS = 1024
};

struct callback_data {
    int site; /* 0 on entry, 1 on return */
    const char *function_name;
    const void *parameters;
    void *return_value;
    const char *symbol_name;
    struct context *context;
    uint32_t context_id;
    uint64_t *correlation_data;
    uint32_t correlation_id;
};

typedef void (*callback_function)(void *data, int domain, uint32_t id, const void *call);

static struct subscriber {
    atomic_bool taken;
    callback_function callback;
    void *data;
    atomic_bool enabled[CALLBACK_IDS];
} subscriber;

static void deliver(const struct runtime_call *call)
{
    static __thread uint64_t correlation;
    if (!subscriber.enabled[call->id])
        return;
    struct callback_data data = {.site = call->returning,
                                 .function_name = call->name,
                                 .parameters = call->parameters,
                                 .return_value = call->status,
                                 .correlation_data = &correlation};
    subscriber.callback(subscriber.data, DOMAIN_RUNTIME, call->id, &data);
}

static bool is_subscribed(const struct subscriber *handle)
{
    return handle == &subscriber && subscriber.taken;
}

SIM_EXPORT cupti_status cuptiSubscribe(struct subscriber **handle, callback_function callback,
                                       void *data)
{
    if (!handle || !callback)
        return CUPTI_INVALID_PARAMETER;
    pthread_testcancel(); /* nothing says that the real one has no point of cancellation */
    if (cudasim_backdoor()->faulted())
        return CUPTI_NOT_INITIALIZED;
    if (cudasim_backdoor()->compiler_is_gone) {
        (void)fputs("cudasim: cuptiSubscribe after the exit handlers of the driver's compiler, "
                    "which on a GPU uses freed memory and may hang\n",
                    stderr);
        abort();
    }
    if (atomic_exchange(&subscriber.taken, true))
        return CUPTI_MULTIPLE_SUBSCRIBERS;
    subscriber.callback = callback;
    subscriber.data = data;
    cudasim_backdoor()->subscriber = deliver;
    *handle = &subscriber;
    return CUPTI_OK;
}

SIM_EXPORT cupti_status cuptiEnableCallback(uint32_t enable, struct subscriber *handle, int domain,
                                            uint32_t id)
{
    if (!is_subscribed(handle) || id >= CALLBACK_IDS)
        return CUPTI_INVALID_PARAMETER;
    if (domain == DOMAIN_RUNTIME)
        subscriber.enabled[id] = enable != 0;
    return CUPTI_OK;
}

SIM_EXPORT cupti_status cuptiEnableDomain(uint32_t enable, struct subscriber *handle, int domain)
{
    cupti_status status = CUPTI_OK;
    for (uint32_t id = 0; id < CALLBACK_IDS && !status; id++)
        status = cuptiEnableCallback(enable, handle, domain, id);
    return status;
}

SIM_EXPORT cupti_status cuptiUnsubscribe(struct subscriber *handle)
{
    cupti_status status = cuptiEnableDomain(0, handle, DOMAIN_RUNTIME);
    if (status)
        return status;
    cudasim_backdoor()->subscriber = NULL;
    subscriber.taken = false;
    return CUPTI_OK;
}

SIM_EXPORT cupti_status cuptiGetVersion(uint32_t *version)
{
    if (version)
        *version = SIM_DRIVER_VERSION * 10;
    return version ? CUPTI_OK : CUPTI_INVALID_PARAMETER;
}

SIM_EXPORT cupti_status cuptiGetResultString(cupti_status status, const char **text)
{
    if (text)
        *text = status ? "refused by the simulator" : "CUPTI_SUCCESS";
    return text ? CUPTI_OK : CUPTI_INVALID_PARAMETER;
}

#define ACCEPT(name)                   \
    SIM_EXPORT cupti_status name(void) \
    {                                  \
        return CUPTI_OK;               \
    }
#define REFUSE(name)                            \
    SIM_EXPORT cupti_status name(void)          \
    {                                           \
        cudasim_backdoor()->unsupported(#name); \
        return CUPTI_NOT_SUPPORTED;             \
    }
#include "sim/cupti.def"
