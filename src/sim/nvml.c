/* The NVML calls that tell who holds how much of a device. Simulated devices are private to a
 * process, so the only other processes are those that CUDASIM_OTHERS names. */
#include "sim/backdoor.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef enum {
    NVML_OK = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
} nvml_status;

struct nvml_process {
    unsigned pid;
    unsigned long long used;
    unsigned gpu_instance, compute_instance;
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct usage {
    size_t charged, total;
};

/* A device's handle is the address of its element. */
static char handles[SIM_MAX_DEVICES];
static atomic_int users;

static struct usage usage_of(size_t device)
{
    struct usage usage = {0};
    if (device < SIM_MAX_DEVICES)
        cudasim_backdoor()->usage((int)device, &usage.charged, &usage.total);
    return usage;
}

static nvml_status check(bool arguments_valid)
{
    if (users <= 0)
        return NVML_UNINITIALIZED;
    return arguments_valid ? NVML_OK : NVML_INVALID_ARGUMENT;
}

SIM_EXPORT nvml_status nvmlInit_v2(void)
{
    users++;
    return NVML_OK;
}

SIM_EXPORT nvml_status nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit_v2();
}

SIM_EXPORT nvml_status nvmlShutdown(void)
{
    nvml_status status = check(true);
    if (!status)
        users--;
    return status;
}

SIM_EXPORT nvml_status nvmlDeviceGetCount_v2(unsigned *count)
{
    nvml_status status = check(count);
    if (status)
        return status;
    for (*count = 0; usage_of(*count).total;)
        ++*count;
    return NVML_OK;
}

SIM_EXPORT nvml_status nvmlDeviceGetHandleByIndex_v2(unsigned index, char **device)
{
    nvml_status status = check(device && usage_of(index).total);
    if (!status)
        *device = &handles[index];
    return status;
}

static nvml_status find(const char *format, unsigned first, const char *wanted, char **device)
{
    nvml_status status = check(wanted && device);
    for (unsigned index = 0; !status && usage_of(index).total; index++) {
        char name[64];
        size_t length = (size_t)snprintf(name, sizeof name, format, first + index);
        size_t given = strlen(wanted); /* NVML's own bus ids have a longer domain */
        if (given >= length && strcasecmp(wanted + given - length, name) == 0)
            return nvmlDeviceGetHandleByIndex_v2(index, device);
    }
    return status ? status : NVML_NOT_FOUND;
}

SIM_EXPORT nvml_status nvmlDeviceGetHandleByPciBusId_v2(const char *id, char **device)
{
    return find(SIM_BUS_ID_FORMAT, 1, id, device);
}

/* The driver's UUID is "cudasim", zeros, and the ordinal. */
SIM_EXPORT nvml_status nvmlDeviceGetHandleByUUID(const char *uuid, char **device)
{
    return find("GPU-63756461-7369-6d00-0000-%012x", 0, uuid, device);
}

SIM_EXPORT nvml_status nvmlDeviceGetMemoryInfo(const char *device, struct nvml_memory *memory)
{
    struct usage usage = usage_of((uintptr_t)device - (uintptr_t)handles);
    nvml_status status = check(usage.total && memory);
    for (const struct other_process *other = cudasim_backdoor()->others(); other->pid; other++)
        usage.charged += other->bytes;
    size_t available = usage.charged < usage.total ? usage.total - usage.charged : 0;
    if (!status)
        *memory = (struct nvml_memory){usage.total, available, usage.charged};
    return status;
}

static void put_process(char *records, size_t record_size, size_t index, unsigned pid, size_t bytes)
{
    memcpy(records + index * record_size, &(struct nvml_process){pid, bytes, ~0U, ~0U},
           record_size);
}

static nvml_status list_processes(const char *device, unsigned *count, void *records,
                                  size_t record_size)
{
    struct usage usage = usage_of((uintptr_t)device - (uintptr_t)handles);
    nvml_status status = check(usage.total && count);
    if (status)
        return status;
    const struct other_process *others = cudasim_backdoor()->others();
    unsigned room = records ? *count : 0, other_count = 0;
    while (others[other_count].pid)
        other_count++;
    *count = other_count + (usage.charged != 0);
    if (*count > room)
        return NVML_INSUFFICIENT_SIZE;
    for (size_t i = 0; i < other_count; i++)
        put_process(records, record_size, i, others[i].pid, others[i].bytes);
    if (usage.charged)
        put_process(records, record_size, other_count, (unsigned)getpid(), usage.charged);
    return NVML_OK;
}

/* The first version's record ends after the size. */
#define LIST_PROCESSES(name, record_size)                                           \
    SIM_EXPORT nvml_status name(const char *device, unsigned *count, void *records) \
    {                                                                               \
        return list_processes(device, count, records, record_size);                 \
    }
LIST_PROCESSES(nvmlDeviceGetComputeRunningProcesses, offsetof(struct nvml_process, gpu_instance))
LIST_PROCESSES(nvmlDeviceGetComputeRunningProcesses_v2, sizeof(struct nvml_process))
LIST_PROCESSES(nvmlDeviceGetComputeRunningProcesses_v3, sizeof(struct nvml_process))

SIM_EXPORT nvml_status nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    if (version)
        *version = SIM_DRIVER_VERSION;
    return version ? NVML_OK : NVML_INVALID_ARGUMENT;
}

/* The devices have no NVLink and belong to no fabric, and a GPU without them answers the same. */
#define ABSENT(name)                  \
    SIM_EXPORT nvml_status name(void) \
    {                                 \
        return NVML_NOT_SUPPORTED;    \
    }
ABSENT(nvmlDeviceGetGpuFabricInfoV)
ABSENT(nvmlDeviceGetNvLinkRemoteDeviceType)
ABSENT(nvmlDeviceGetNvLinkRemotePciInfo_v2)
