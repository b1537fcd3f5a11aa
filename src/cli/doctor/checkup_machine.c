/* What this machine and this installation offer. */
#include "cli/doctor/checkup.h"

#include "cli/launch/child.h"
#include "cli/launch/probe.h"
#include "cli/launch/program.h"
#include "cli/os/installation.h"
#include "common/files/cupti_search.h"
#include "common/units.h"
#include "recording/folder.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LITTLE_ROOM (UINT64_C(64) << 20)

static const char *path_of(struct checkup *checkup, void *library)
{
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) == 0
               ? arena_strdup(checkup->arena, map->l_name)
               : NULL;
}

static const char *find_library(struct checkup *checkup, const char *name)
{
    return path_of(checkup, dlopen(name, RTLD_LAZY | RTLD_LOCAL));
}

static void examine_installation(struct checkup *checkup)
{
    struct error error;
    const char *problem = probe_library(checkup->arena);
    if (problem) {
        diagnose(checkup, HEALTH_BROKEN, "library", "%s", problem);
        advise(checkup, "install cumemtrace again, with bin/ and lib/ side by side");
    } else {
        diagnose(checkup, HEALTH_OK, "library", "%s, version " CMT_VERSION,
                 tree_library(checkup->arena, &error));
    }
    const char *simulator = tree_path(checkup->arena, TREE_SIMULATOR, &error);
    diagnose(checkup, simulator ? HEALTH_OK : HEALTH_LIMITED, "simulator", "%s",
             simulator ? simulator : error.message);
}

static void examine_folder(struct checkup *checkup)
{
    char folder[PATH_MAX];
    struct error error;
    struct statvfs disk;
    if (!folder_for_recordings(checkup->options->dir, folder, &error)) {
        diagnose(checkup, HEALTH_BROKEN, "recordings", "%s", error.message);
        return;
    }
    uint64_t room = statvfs(folder, &disk) == 0 ? (uint64_t)disk.f_bavail * disk.f_frsize : 0;
    diagnose(checkup, room < LITTLE_ROOM ? HEALTH_LIMITED : HEALTH_OK, "recordings", "%s, %s free",
             folder, format_size(room).text);
    if (room < LITTLE_ROOM)
        advise(checkup, "a long run may need more; name another folder with --dir");
}

static void examine_devices(struct checkup *checkup, void *driver)
{
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*count_devices)(int *) = dlsym(driver, "cuDeviceGetCount");
    int (*name_device)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
    int count = 0, status = init && count_devices && name_device ? init(0) : -1;
    checkup->has_gpu = status == 0 && count_devices(&count) == 0 && count > 0;
    if (!checkup->has_gpu) {
        diagnose(checkup, HEALTH_LIMITED, "GPU", "none can be used: cuInit gives %d", status);
        advise(checkup, "see nvidia-smi and CUDA_VISIBLE_DEVICES; --simulate needs no GPU");
    }
    for (int device = 0; device < count; device++) {
        char name[256] = "";
        name_device(name, sizeof name - 1, device);
        diagnose(checkup, HEALTH_OK, arena_printf(checkup->arena, "GPU %d", device), "%s", name);
    }
}

/* On WSL 2, libcuda.so.1 only forwards to another file. */
static void examine_loader(struct checkup *checkup, void *driver)
{
    int (*find)(const char *, void **, int, uint64_t) = dlsym(driver, "cuGetProcAddress");
    void *function = NULL;
    Dl_info found, exported;
    if (find && find("cuInit", &function, 11030, 0) == 0 && dladdr(function, &found) &&
        dladdr(find, &exported) && found.dli_fbase != exported.dli_fbase)
        diagnose(checkup, HEALTH_OK, "driver", "that file is a loader for %s", found.dli_fname);
}

/* Returns its version, or 0. */
static int examine_driver(struct checkup *checkup)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!driver) {
        diagnose(checkup, HEALTH_LIMITED, "driver", "%s", dlerror());
        advise(checkup, "--simulate needs none; a container gets it with --gpus all or --nv");
        return 0;
    }
    int (*get_version)(int *) = dlsym(driver, "cuDriverGetVersion");
    int version = 0;
    if (get_version)
        get_version(&version);
    diagnose(checkup, HEALTH_OK, "driver", "%s, for CUDA %d.%d", path_of(checkup, driver),
             version / 1000, version % 1000 / 10);
    examine_loader(checkup, driver);
    examine_devices(checkup, driver);
    const char *nvml = find_library(checkup, "libnvidia-ml.so.1");
    diagnose(checkup, nvml ? HEALTH_OK : HEALTH_LIMITED, "NVML", "%s",
             nvml ? nvml : "not found: the balance sheet is of the whole device, not the process");
    return version;
}

static void examine_toolkit(struct checkup *checkup)
{
    struct arena *arena = checkup->arena;
    const char *home = getenv("CUDA_HOME");
    const char *names[] = {home ? arena_printf(arena, "%s/bin/nvcc", home) : "nvcc", "nvcc",
                           "/usr/local/cuda/bin/nvcc"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct program nvcc;
        struct bytes output;
        if (!program_inspect(arena, names[i], &nvcc) ||
            helper_run(arena, (char *[]){(char *)names[i], "--version", NULL}, environ, &output))
            continue;
        const char *release = strstr(output.data, "release ");
        release = release ? release : "an unknown release";
        diagnose(checkup, HEALTH_OK, "toolkit", "%s, %.*s", nvcc.is_script ? names[i] : nvcc.path,
                 (int)strcspn(release, ",\n"), release);
        return;
    }
    diagnose(checkup, HEALTH_OK, "toolkit", "no nvcc found; tracing needs none");
}

static void examine_cupti(struct checkup *checkup, int driver_version)
{
    const char *found =
        path_of(checkup, cupti_open(driver_version ? driver_version : INT_MAX, dlopen));
    if (found) {
        diagnose(checkup, HEALTH_OK, "CUPTI", "%s", found);
        return;
    }
    diagnose(checkup, HEALTH_LIMITED, "CUPTI",
             "not found: with a static runtime, a free after it has unloaded looks like a leak");
    advise(checkup, "set CUDA_HOME to a toolkit that has it and is no newer than the driver");
}

static void examine_unwinder(struct checkup *checkup)
{
    const char *found = find_library(checkup, "libunwind.so.8");
    if (found) {
        diagnose(checkup, HEALTH_OK, "libunwind", "%s", found);
        return;
    }
    bool has_libgcc = find_library(checkup, "libgcc_s.so.1");
    diagnose(checkup, has_libgcc ? HEALTH_LIMITED : HEALTH_BROKEN, "libunwind", "not found: %s",
             has_libgcc ? "libgcc's unwinder serves instead" : "nor libgcc_s, so no stacks");
    advise(checkup, "install libunwind8, or use the tarball or the wheel, which bring it");
}

void examine_machine(struct checkup *checkup)
{
    examine_installation(checkup);
    examine_folder(checkup);
    int driver_version = examine_driver(checkup);
    examine_toolkit(checkup);
    examine_cupti(checkup, driver_version);
    examine_unwinder(checkup);
}
