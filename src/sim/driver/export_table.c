/* NVIDIA's own runtime and libraries ask for private tables, which the simulator lacks. The refusal
 * names the library and the call of the program's that led to it. */
#include "sim/driver/driver.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_FRAMES = 64
};

struct caller {
    const char *library; /* NULL for the program itself */
    const char *function;
};

/* The first module on the stack after this one, and its outermost function that has a name. */
static struct caller find_caller(void)
{
    void *frames[MAX_FRAMES];
    int count = backtrace(frames, MAX_FRAMES);
    struct link_map *own, *found = NULL, *module;
    struct caller caller = {NULL, NULL};
    Dl_info place;
    dladdr1((void *)find_caller, &place, (void **)&own, RTLD_DL_LINKMAP);
    for (int i = 0; i < count; i++) {
        if (!dladdr1(frames[i], &place, (void **)&module, RTLD_DL_LINKMAP) || module == own)
            continue;
        found = found ? found : module;
        if (module == found && place.dli_sname)
            caller.function = place.dli_sname;
    }
    if (found && *found->l_name)
        caller.library = basename(found->l_name);
    return caller;
}

/* The compilers only look for the driver's cache, and work without it. */
static bool is_compiler(const char *library)
{
    return library && (strstr(library, "libnvrtc") || strstr(library, "libnvJitLink"));
}

cu_status driver_export_table(const void **table, const void *id)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    (void)id;
    if (table)
        *table = NULL;
    struct caller caller = find_caller();
    if (is_compiler(caller.library))
        return CU_NOT_SUPPORTED;
    if (!atomic_flag_test_and_set(&explained))
        (void)fprintf(stderr,
                      "cudasim: %s holds NVIDIA's own CUDA runtime, which cannot run on the "
                      "simulator.\ncudasim: if it is yours, link it with `nvcc -cudart shared` (in "
                      "CMake, -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared).\n",
                      caller.library ? caller.library : "this program");
    char *call;
    if (!caller.library || asprintf(&call, "%s in %s", caller.function ? caller.function : "a call",
                                    caller.library) < 0)
        call = "cuGetExportTable";
    return observer_unsupported(call);
}
