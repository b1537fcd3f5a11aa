/* The stand-in for cuDNN: its handle, its graph API, and the table. It offers one engine for
 * everything, which needs no work space. */
#include "sim/libraries/cudnn.h"

#include "sim/runtime/runtime.h"

#include <string.h>

/* PyTorch refuses a cuDNN that is older than the one it was built with. */
enum {
    MAJOR = 9,
    MINOR = 99
};

const struct library_statuses statuses = {
    .bad_handle = 2000, .bad_value = 2000, .unsupported = 3000, .no_memory = 4004, .failed = 5000};

SIM_EXPORT size_t cudnnGetVersion(void)
{
    return MAJOR * 10000 + MINOR * 100;
}

SIM_EXPORT size_t cudnnGetCudartVersion(void)
{
    return RUNTIME_VERSION;
}

SIM_EXPORT size_t cudnnGetMaxDeviceVersion(void)
{
    return 900; /* the simulated device's compute capability */
}

SIM_EXPORT int cudnnGetProperty(int property, int *value)
{
    return library_property(property, value, MAJOR, MINOR);
}

SIM_EXPORT const char *cudnnGetErrorString(int status)
{
    return !status                          ? "CUDNN_STATUS_SUCCESS"
           : status == statuses.bad_value   ? "CUDNN_STATUS_BAD_PARAM"
           : status == statuses.unsupported ? "CUDNN_STATUS_NOT_SUPPORTED"
           : status == statuses.no_memory   ? "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"
           : status == statuses.failed      ? "CUDNN_STATUS_EXECUTION_FAILED"
                                            : "CUDNN_UNKNOWN_STATUS";
}

SIM_EXPORT void cudnnGetLastErrorString(char *message, size_t size)
{
    if (message && size)
        *message = '\0';
}

SIM_EXPORT int cudnnCreate(struct handle **handle)
{
    return handle_create(handle, 0, (size_t[HANDLE_BLOCKS]){25344, 4});
}

SIM_EXPORT int cudnnDestroy(uintptr_t handle)
{
    return handle_destroy(handle);
}

SIM_EXPORT int cudnnSetStream(uintptr_t handle, struct stream *stream)
{
    return handle_set_stream(handle, stream);
}

SIM_EXPORT int cudnnGetStream(uintptr_t handle, struct stream **stream)
{
    return handle_get_stream(handle, stream);
}

SIM_EXPORT int cudnnDropoutGetStatesSize(uintptr_t handle, size_t *size)
{
    return handle_find(handle) ? REPLY(size, 6336 * KIB) : statuses.bad_handle;
}

SIM_EXPORT int cudnnBackendCreateDescriptor(int type, void **descriptor)
{
    (void)type;
    return library_create_descriptor(descriptor);
}

/* The attributes that a program reads to choose an engine. A count of 1 with no value stands for
 * a descriptor, which the program has made and which stays as it is. */
static const struct attribute {
    int name;
    int64_t count;
    bool has_value;
    int64_t value;
} attributes[] = {
    {202, 1, false, 0},  /* ENGINEHEUR_RESULTS */
    {300, 1, false, 0},  /* ENGINECFG_ENGINE */
    {301, 0, false, 0},  /* ENGINECFG_INTERMEDIATE_INFO */
    {302, 0, false, 0},  /* ENGINECFG_KNOB_CHOICES */
    {303, 1, true, 0},   /* ENGINECFG_WORKSPACE_SIZE */
    {304, 1, true, 0},   /* ENGINECFG_SHARED_MEMORY_USED */
    {401, 1, false, 0},  /* EXECUTION_PLAN_ENGINE_CONFIG */
    {402, 1, true, 0},   /* EXECUTION_PLAN_WORKSPACE_SIZE */
    {802, 1, true, 1},   /* OPERATIONGRAPH_ENGINE_GLOBAL_COUNT */
    {1301, 1, true, 0},  /* ENGINE_GLOBAL_INDEX */
    {1302, 0, false, 0}, /* ENGINE_KNOB_INFO */
    {1303, 0, false, 0}, /* ENGINE_NUMERICAL_NOTE */
    {1304, 0, false, 0}, /* ENGINE_LAYOUT_INFO */
    {1305, 0, false, 0}, /* ENGINE_BEHAVIOR_NOTE */
};

SIM_EXPORT int cudnnBackendGetAttribute(const void *descriptor, int name, int type, int64_t room,
                                        int64_t *count, void *values)
{
    enum {
        TYPE_INT32 = 23
    };
    if (!descriptor)
        return statuses.bad_value;
    for (const struct attribute *it = attributes; it < attributes + SIM_COUNT(attributes); it++) {
        if (it->name != name)
            continue;
        if (count)
            *count = it->count;
        if (it->has_value && room > 0 && values)
            memcpy(values, &it->value, type == TYPE_INT32 ? sizeof(int32_t) : sizeof(int64_t));
        return 0;
    }
    return library_refuse("cudnnBackendGetAttribute (this attribute)");
}

struct algorithm {
    int number, status;
    float milliseconds;
    size_t workspace_bytes;
    int is_deterministic, math_type;
    int reserved[3];
};

enum {
    ALGORITHMS = 2,
    WORK_SPACE_BYTES = 4096,
};

/* As in cuDNN, algorithm 0 needs none. The others need a little, so that a leak of it is seen. */
static size_t work_space_of(int algorithm)
{
    return algorithm ? WORK_SPACE_BYTES : 0;
}

static int offer(int room, int *count, struct algorithm *fastest_first)
{
    if (room < 1 || !count || !fastest_first)
        return statuses.bad_value;
    *count = room < ALGORITHMS ? room : ALGORITHMS;
    for (int i = 0; i < *count; i++) {
        int number = ALGORITHMS - 1 - i;
        fastest_first[i] = (struct algorithm){.number = number,
                                              .milliseconds = (float)(i + 1),
                                              .workspace_bytes = work_space_of(number),
                                              .is_deterministic = 1};
    }
    return 0;
}

/* Argument n is the room for results, and their count and the results follow it. */
#define OFFER(name, n)         \
    ROW(name, (ANY_ARGUMENTS), \
        offer((int)(intptr_t)ARGUMENT(n), ARGUMENT((n) + 1), ARGUMENT((n) + 2)))
#define MOST_OFFERS(name) ROW(name, (ANY_ARGUMENTS), REPLY((int *)ARGUMENT(2), ALGORITHMS))
#define WORK_SPACE(name)       \
    ROW(name, (ANY_ARGUMENTS), \
        REPLY((size_t *)ARGUMENT(7), work_space_of((int)(intptr_t)ARGUMENT(6))))

#include "sim/libraries/cudnn.def"
