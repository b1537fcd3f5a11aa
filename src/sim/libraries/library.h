/* What the stand-ins for NVIDIA's libraries share. They compute nothing: a call that would is one
 * skipped kernel. Like the real libraries, each holds a runtime of its own. The sizes of what they
 * allocate are those of CUDA 13.0 and cuDNN 9.19 on an H100.
 *
 * A library is a table, NAME.def, and the functions that need a body, in NAME.c. A table's rows
 * are:
 *
 *   COMPUTE(name)     skips a kernel on the stream of the handle that is its first argument
 *   ACCEPT(name)      succeeds and does nothing
 *   NO_SPACE(name, n) answers that no work space is needed, in the size_t of argument n, from 1
 *   CREATE(name)      makes a descriptor, which holds no device memory, in its first argument
 *   DESTROY(name)     ends one
 *   REFUSE(name)      is not supported: it fails, and the report names it */
#ifndef CUDASIM_LIBRARY_H
#define CUDASIM_LIBRARY_H

#include "sim/abi.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Each library defines this: its own numbers for the failures that a stand-in can have. */
extern const struct library_statuses {
    int bad_handle, bad_value, no_memory, failed, unsupported;
} statuses;

/* Stores a call's result, or refuses a null destination. */
#define REPLY(out, value) ((out) ? (*(out) = (value), 0) : statuses.bad_value)

enum {
    HANDLE_BLOCKS = 4,
    HANDLE_SETTINGS = 4,
    DESCRIPTOR_BYTES = 256
};

struct handle {
    uintptr_t key; /* what the program holds */
    struct stream *stream;
    struct module *module;
    void *blocks[HANDLE_BLOCKS];
    size_t settings[HANDLE_SETTINGS];
};

/* Makes a handle with device memory of these sizes, of which the first 0 is the end. Its key is
 * its address, unless a number is given. */
int handle_create(struct handle **handle, uintptr_t number, const size_t sizes[HANDLE_BLOCKS]);
/* NULL unless that is the key of a live handle. */
struct handle *handle_find(uintptr_t key);
int handle_destroy(uintptr_t key);
/* Replaces one of a handle's blocks by one of this size, or by none. */
int handle_resize_block(struct handle *handle, size_t index, size_t size);
/* Gives a handle a module, which it holds until it is destroyed. */
int handle_load_module(struct handle *handle);
int handle_set_stream(uintptr_t key, struct stream *stream);
int handle_get_stream(uintptr_t key, struct stream **stream);

int library_compute(uintptr_t key, const char *call);
int library_compute_on(struct stream *stream, const char *call);
int library_refuse(const char *call);
int library_create_descriptor(void **descriptor);
int library_destroy_descriptor(void *descriptor);
/* Answers the GetProperty call of a library with this version. */
int library_property(int property, int *value, int major, int minor);
int library_status(cu_status status);

/* The calls of its own runtime that a stand-in makes. */
cu_status cudaMalloc(void **address, size_t size);
cu_status cudaFree(void *address);
cu_status cudaMemcpyAsync(void *to, const void *from, size_t size, int direction,
                          struct stream *stream);
cu_status cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                            size_t width, size_t height, int direction, struct stream *stream);

/* Takes any call's integer and pointer arguments, without knowing how many it has. */
#define ANY_ARGUMENTS                                                                         \
    void *a1, void *a2, void *a3, void *a4, void *a5, void *a6, void *a7, void *a8, void *a9, \
        void *a10, void *a11, void *a12, void *a13, void *a14, void *a15, void *a16
#define ARGUMENT(n) \
    ((void *[]){a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16}[(n)-1])

#define UNUSED __attribute__((unused))
#define ROW(name, parameters, result) \
    SIM_EXPORT int name parameters    \
    {                                 \
        return result;                \
    }
#define COMPUTE(name) ROW(name, (uintptr_t handle), library_compute(handle, #name))
#define ACCEPT(name) ROW(name, (void), 0)
#define NO_SPACE(name, n) ROW(name, (ANY_ARGUMENTS), REPLY((size_t *)ARGUMENT(n), 0))
#define CREATE(name) ROW(name, (void **descriptor), library_create_descriptor(descriptor))
#define DESTROY(name) ROW(name, (void *descriptor), library_destroy_descriptor(descriptor))
#define REFUSE(name) ROW(name, (void), library_refuse(#name))

#endif
