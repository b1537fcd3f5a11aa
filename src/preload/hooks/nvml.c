#include "preload/hooks/nvml.h"

#include "preload/hooks/driver.h"
#include "preload/originals.h"
#include "preload/stack/loader_error.h"
#include "preload/tracer.h"

enum {
    MOST_PROCESSES = 256
};

struct nvml_process {
    unsigned pid;
    uint64_t bytes; /* all ones if it is not available */
    unsigned instances[2];
};

struct processes {
    struct nvml_process items[MOST_PROCESSES];
    unsigned count;
};

static struct {
    int (*device_at)(const char *bus, void **device);
    int (*list)(void *device, unsigned *count, struct nvml_process *processes);
    unsigned pid; /* as NVML knows this process, or 0 */
    struct processes before, now;
} nvml;

void nvml_load(void)
{
    static _Atomic bool has_tried;
    if (has_tried)
        return;
    has_tried = true;
    void *error = loader_set_error_aside();
    void *library = ORIGINAL(dlopen)("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    int (*start)(void) = library ? libc_dlsym(library, "nvmlInit_v2") : NULL;
    if (start && start() == 0) {
        nvml.device_at = libc_dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
        nvml.list = libc_dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
    }
    loader_restore_error(error);
}

/* By its place on the bus, since CUDA_VISIBLE_DEVICES renumbers the devices for CUDA alone. */
static bool list_processes(int device, struct processes *processes)
{
    char bus[32] = "";
    void *handle;
    processes->count = MOST_PROCESSES;
    if (nvml.device_at && nvml.list &&
        DRIVER(cuDeviceGetPCIBusId, (char *, int, CUdevice), bus, sizeof bus - 1, device) ==
            CUDA_SUCCESS &&
        nvml.device_at(bus, &handle) == 0 &&
        nvml.list(handle, &processes->count, processes->items) == 0)
        return true;
    processes->count = 0;
    return false;
}

static const struct nvml_process *find(const struct processes *processes, unsigned pid)
{
    for (unsigned i = 0; i < processes->count; i++)
        if (processes->items[i].pid == pid)
            return &processes->items[i];
    return NULL;
}

void nvml_before_context(int device)
{
    if (!nvml.pid)
        list_processes(device, &nvml.before);
}

void nvml_after_context(int device)
{
    if (nvml.pid || !list_processes(device, &nvml.now))
        return;
    unsigned newcomers = 0, newcomer = 0;
    for (unsigned i = 0; i < nvml.now.count; i++)
        if (!find(&nvml.before, nvml.now.items[i].pid)) {
            newcomers++;
            newcomer = nvml.now.items[i].pid;
        }
    if (newcomers == 1)
        nvml.pid = newcomer;
    else if (find(&nvml.now, (unsigned)tracer.pid))
        nvml.pid = (unsigned)tracer.pid;
}

bool nvml_charge(int device, uint64_t *bytes)
{
    if (!nvml.pid || !list_processes(device, &nvml.now))
        return false;
    const struct nvml_process *self = find(&nvml.now, nvml.pid);
    *bytes = self ? self->bytes : 0;
    return *bytes != UINT64_MAX;
}
