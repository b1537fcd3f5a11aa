/* Handles, descriptors and skipped kernels, for every stand-in. */
#include "sim/libraries/library.h"

#include "sim/runtime/runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the two below */
static void *handles;
static struct module *kernels;

int library_status(cu_status status)
{
    if (status == CU_OK)
        return 0;
    return status == CU_OUT_OF_MEMORY ? statuses.no_memory : statuses.failed;
}

static cu_status start(void)
{
    cu_status status = runtime_start();
    return status ? status : device_bind();
}

static int compare(const void *left, const void *right)
{
    uintptr_t a = ((const struct handle *)left)->key;
    uintptr_t b = ((const struct handle *)right)->key;
    return (a > b) - (a < b);
}

struct handle *handle_find(uintptr_t key)
{
    pthread_mutex_lock(&lock);
    struct handle **found = tfind(&(struct handle){.key = key}, &handles, compare);
    struct handle *handle = found ? *found : NULL;
    pthread_mutex_unlock(&lock);
    return handle;
}

int handle_resize_block(struct handle *handle, size_t index, size_t size)
{
    if (handle->blocks[index])
        cudaFree(handle->blocks[index]);
    handle->blocks[index] = NULL;
    return size ? library_status(cudaMalloc(&handle->blocks[index], size)) : 0;
}

int handle_load_module(struct handle *handle)
{
    cu_status status = start();
    if (!status && !handle->module)
        status = cu->cuModuleLoadData(&handle->module, "");
    return library_status(status);
}

static void discard(struct handle *handle)
{
    if (handle->module)
        cu->cuModuleUnload(handle->module);
    for (size_t i = 0; i < HANDLE_BLOCKS; i++)
        handle_resize_block(handle, i, 0);
    free(handle);
}

int handle_create(struct handle **created, uintptr_t number, const size_t sizes[HANDLE_BLOCKS])
{
    if (!created)
        return statuses.bad_value;
    if (start() != CU_OK)
        return statuses.bad_handle;
    struct handle *handle = calloc(1, sizeof *handle);
    if (!handle)
        return statuses.no_memory;
    handle->key = number ? number : (uintptr_t)handle;
    /* As in the real libraries, each block comes from a call site of its own. */
    _Static_assert(HANDLE_BLOCKS == 4, "each block needs its line");
    int status = handle_resize_block(handle, 0, sizes[0]);
    status = status ?: handle_resize_block(handle, 1, sizes[1]);
    status = status ?: handle_resize_block(handle, 2, sizes[2]);
    status = status ?: handle_resize_block(handle, 3, sizes[3]);
    pthread_mutex_lock(&lock);
    if (!status && !tsearch(handle, &handles, compare))
        status = statuses.no_memory;
    pthread_mutex_unlock(&lock);
    if (status)
        discard(handle);
    else
        *created = handle;
    return status;
}

int handle_destroy(uintptr_t key)
{
    struct handle *handle = handle_find(key);
    if (!handle)
        return statuses.bad_handle;
    pthread_mutex_lock(&lock);
    tdelete(handle, &handles, compare);
    pthread_mutex_unlock(&lock);
    discard(handle);
    return 0;
}

int handle_set_stream(uintptr_t key, struct stream *stream)
{
    struct handle *handle = handle_find(key);
    if (handle)
        handle->stream = stream;
    return handle ? 0 : statuses.bad_handle;
}

int handle_get_stream(uintptr_t key, struct stream **stream)
{
    const struct handle *handle = handle_find(key);
    return handle ? REPLY(stream, handle->stream) : statuses.bad_handle;
}

/* The kernel has the call's name, so that CUDASIM_FAULT_KERNEL can choose it. */
static cu_status find_kernel(const char *call, struct function **kernel)
{
    pthread_mutex_lock(&lock);
    cu_status status =
        kernels ? CU_OK : cu->cuLibraryLoadData(&kernels, "", NULL, NULL, 0, NULL, NULL, 0);
    pthread_mutex_unlock(&lock);
    return status ? status : cu->cuLibraryGetKernel(kernel, kernels, call);
}

int library_compute_on(struct stream *stream, const char *call)
{
    struct function *kernel;
    cu_status status = start();
    if (!status)
        status = find_kernel(call, &kernel);
    if (!status)
        status = cu->cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
    return library_status(status);
}

int library_compute(uintptr_t key, const char *call)
{
    const struct handle *handle = handle_find(key);
    return handle ? library_compute_on(handle->stream, call) : statuses.bad_handle;
}

int library_refuse(const char *call)
{
    runtime_unsupported(call);
    return statuses.unsupported;
}

int library_create_descriptor(void **descriptor)
{
    if (!descriptor)
        return statuses.bad_value;
    *descriptor = calloc(1, DESCRIPTOR_BYTES);
    return *descriptor ? 0 : statuses.no_memory;
}

int library_destroy_descriptor(void *descriptor)
{
    free(descriptor);
    return 0;
}

int library_property(int property, int *value, int major, int minor)
{
    const int parts[] = {major, minor, 0};
    return (size_t)property < SIM_COUNT(parts) ? REPLY(value, parts[property]) : statuses.bad_value;
}
