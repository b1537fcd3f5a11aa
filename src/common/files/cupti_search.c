#include "common/files/cupti_search.h"

#include "common/util.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static void *open_in(const char *root, const char *folder, int driver_version,
                     void *(*open)(const char *, int))
{
    static const struct {
        int least_driver;
        const char *name;
    } releases[] = {
        {13000, "libcupti.so.13"}, {12000, "libcupti.so.12"}, {11000, "libcupti.so.11.8"}};
    static char path[PATH_MAX]; /* not on the stack, which may be a small thread's */
    void *library = NULL;
    for (size_t i = 0; root && i < COUNT_OF(releases) && !library; i++) {
        snprintf(path, sizeof path, "%s%s%s", root, folder, releases[i].name);
        if (driver_version >= releases[i].least_driver)
            library = open(path, RTLD_LAZY | RTLD_LOCAL);
    }
    return library;
}

void *cupti_open(int driver_version, void *(*open)(const char *, int))
{
    static const char *const folders[] = {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"};
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), getenv("CONDA_PREFIX"),
                           "/usr/local/cuda"};
    void *library = open_in("", "", driver_version, open);
    for (size_t root = 0; root < COUNT_OF(roots); root++)
        for (size_t folder = 0; folder < COUNT_OF(folders) && !library; folder++)
            library = open_in(roots[root], folders[folder], driver_version, open);
    return library;
}
