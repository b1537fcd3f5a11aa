#include "preload/device_use/nvml.h"

#include "preload/driver/driver.h"
#include "preload/process/tracer.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    int (*memory)(void *device, uint64_t total_free_used[3]);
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
        nvml.memory = libc_dlsym(library, "nvmlDeviceGetMemoryInfo");
    }
    loader_restore_error(error);
}

/* By its place on the bus, since CUDA_VISIBLE_DEVICES renumbers the devices for CUDA alone. */
static bool find_device(int device, void **handle)
{
    char bus[32] = "";
    return nvml.device_at &&
           DRIVER(cuDeviceGetPCIBusId, (char *, int, CUdevice), bus, sizeof bus - 1, device) ==
               CUDA_SUCCESS &&
           nvml.device_at(bus, handle) == 0;
}

static bool list_processes(int device, struct processes *processes)
{
    void *handle;
    processes->count = MOST_PROCESSES;
    if (nvml.list && find_device(device, &handle) &&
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

static int largest_first(const void *left, const void *right)
{
    const struct nvml_process *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

/* The name must be zeroed. */
static void read_name(unsigned pid, char *name, size_t size)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/comm", pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (read(file, name, size - 1) > 0)
        name[strcspn(name, "\n")] = '\0';
    close(file);
}

void nvml_survey(int device, struct surroundings *around)
{
    void *handle;
    uint64_t memory[3];
    if (nvml.memory && find_device(device, &handle) && nvml.memory(handle, memory) == 0) {
        around->total_bytes = memory[0];
        around->free_bytes = memory[1];
    }
    /* A process with a context is in the list, so it must know which one it is. */
    if ((!nvml.pid && around->balance.charged) || !list_processes(device, &nvml.now))
        return;
    qsort(nvml.now.items, nvml.now.count, sizeof *nvml.now.items, largest_first);
    for (unsigned i = 0; i < nvml.now.count; i++) {
        const struct nvml_process *other = &nvml.now.items[i];
        if (other->pid == nvml.pid || other->bytes == UINT64_MAX)
            continue;
        around->others_bytes += other->bytes;
        uint32_t place = around->others_count++;
        if (place >= REC_OTHERS_NAMED)
            continue;
        around->others[place].pid = other->pid;
        around->others[place].bytes = other->bytes;
        /* In a container, the host's pids mean other processes or none. */
        if (nvml.pid == (unsigned)tracer.pid)
            read_name(other->pid, around->others[place].name, sizeof around->others[place].name);
    }
}
