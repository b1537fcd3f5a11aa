/* The thread's device, and the primary contexts that the runtime holds. */
#include "sim/runtime/runtime.h"

#include <pthread.h>
#include <string.h>

enum {
    INIT_FLAGS_ARE_VALID = 1
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards `held` */
static struct context *held[SIM_MAX_DEVICES];
static __thread int chosen;

cu_status device_primary(int device, struct context **context)
{
    unsigned flags;
    int active;
    pthread_mutex_lock(&lock);
    cu_status status = cu->cuDevicePrimaryCtxGetState(device, &flags, &active);
    if (!status && (!active || !held[device]))
        status = cu->cuDevicePrimaryCtxRetain(&held[device], device);
    *context = status ? NULL : held[device];
    pthread_mutex_unlock(&lock);
    return status;
}

/* No lock: another thread may have been stopped inside it by the exit. */
void device_release_all(void)
{
    for (int device = 0; device < SIM_MAX_DEVICES; device++)
        if (held[device])
            cu->cuDevicePrimaryCtxRelease(device);
}

cu_status device_set(int device)
{
    struct context *context;
    cu_status status = device_primary(device, &context);
    if (status)
        return status;
    chosen = device;
    return cu->cuCtxSetCurrent(context);
}

/* A context that the program made current through the driver takes precedence. */
cu_status device_get(int *device)
{
    if (!device)
        return CU_INVALID_VALUE;
    if (cu->cuCtxGetDevice(device) != CU_OK)
        *device = chosen;
    return CU_OK;
}

static int current_device(void)
{
    int device;
    device_get(&device);
    return device;
}

cu_status device_bind(void)
{
    unsigned long long id;
    if (cu->cuCtxGetId(NULL, &id) == CU_OK)
        return cu->cuCtxGetDevice(&chosen);
    /* Like the real runtime, it asks this only now, and in a stream callback gets no further. */
    struct context *context;
    cu_status status = cu->cuCtxGetCurrent(&context);
    return status ? status : device_set(chosen);
}

cu_status device_reset(void)
{
    chosen = current_device();
    pthread_mutex_lock(&lock);
    cu_status status = cu->cuDevicePrimaryCtxReset(chosen);
    held[chosen] = NULL;
    pthread_mutex_unlock(&lock);
    return status;
}

cu_status device_init(int device, unsigned device_flags, unsigned flags)
{
    struct context *context;
    cu_status status = device_primary(device, &context);
    if (!status && flags == INIT_FLAGS_ARE_VALID)
        status = cu->cuDevicePrimaryCtxSetFlags_v2(device, device_flags);
    return status;
}

cu_status device_driver_version(int *version)
{
    return ANSWER(version, SIM_DRIVER_VERSION);
}

cu_status device_runtime_version(int *version)
{
    return ANSWER(version, RUNTIME_VERSION);
}

cu_status device_count(int *count)
{
    cu_status status = ANSWER(count, 0);
    if (!status)
        status = runtime_start();
    return status ? status : cu->cuDeviceGetCount(count);
}

/* The devices are all alike. */
cu_status device_choose(int *device, const struct device_properties *wanted)
{
    return wanted ? ANSWER(device, 0) : CU_INVALID_VALUE;
}

cu_status device_get_flags(unsigned *flags)
{
    int active;
    return cu->cuDevicePrimaryCtxGetState(current_device(), flags, &active);
}

cu_status device_set_flags(unsigned flags)
{
    return cu->cuDevicePrimaryCtxSetFlags_v2(current_device(), flags);
}

static int attribute_of(int device, int attribute)
{
    int value = 0;
    cu->cuDeviceGetAttribute(&value, attribute, device);
    return value;
}

cu_status device_properties(struct device_properties *properties, int device)
{
    if (!properties)
        return CU_INVALID_VALUE;
    memset(properties, 0, sizeof *properties);
    cu_status status = cu->cuDeviceGetName(properties->name, sizeof properties->name, device);
    if (status)
        return status;
    cu->cuDeviceGetUuid_v2(properties->uuid, device);
#define PROPERTY(type, name, attribute, value) \
    properties->name = (type)attribute_of(device, attribute);
#include "sim/properties.def"
    return cu->cuDeviceTotalMem_v2(&properties->total_memory, device);
}

cu_status device_enable_peer(int peer, unsigned flags)
{
    struct context *context;
    cu_status status = device_primary(peer, &context);
    return status ? status : cu->cuCtxEnablePeerAccess(context, flags);
}

cu_status device_disable_peer(int peer)
{
    struct context *context;
    cu_status status = device_primary(peer, &context);
    return status ? status : cu->cuCtxDisablePeerAccess(context);
}
