/* The program that `cumemtrace doctor` traces. It loads the driver as the CUDA runtime would, so it
 * is built without the toolkit. */
#include "cli/doctor/self_test/planted.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void *driver;

static void *entry_point(const char *name)
{
    void *function = dlsym(driver, name);
    if (!function) {
        fprintf(stderr, "the driver has no %s\n", name);
        exit(1);
    }
    return function;
}

static void expect_success(int status, const char *name)
{
    if (status) {
        fprintf(stderr, "%s failed with CUDA status %d\n", name, status);
        exit(1);
    }
}

#define CALL(name, parameters, ...) \
    expect_success(((int(*) parameters)entry_point(name))(__VA_ARGS__), name)

typedef int allocator(uint64_t *block, size_t size);

/* Runtimes get their functions in this way, and on WSL 2 it leads to other addresses than dlsym. */
static allocator *allocator_as_runtimes_find_it(void)
{
    enum {
        CUDA_11_3 = 11030
    };
    void *function = NULL;
    CALL("cuGetProcAddress", (const char *, void **, int, uint64_t), "cuMemAlloc", &function,
         CUDA_11_3, 0);
    return function;
}

/* The leak is found whole only if both ways to the driver are traced. */
__attribute__((noinline)) static void plant_leak(void)
{
    allocator *volatile allocators[] = {entry_point("cuMemAlloc_v2"),
                                        allocator_as_runtimes_find_it()};
    uint64_t block = 0;
    for (volatile int i = 0; i <= PLANTED_BLOCKS; i++)
        expect_success(allocators[i % 2](&block, PLANTED_SIZE), "cuMemAlloc");
    CALL("cuMemFree_v2", (uint64_t), block);
}

int main(void)
{
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int device;
    void *context;
    CALL("cuInit", (unsigned), 0);
    CALL("cuDeviceGet", (int *, int), &device, 0);
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, device);
    CALL("cuCtxSetCurrent", (void *), context);
    plant_leak();
    return 0;
}
