/* What hooks ask of the driver themselves. None of it makes a context, changes the runtime's last
 * error or breaks a stream capture, unless it says so. */
#ifndef CMT_DRIVER_H
#define CMT_DRIVER_H

#include "preload/driver/cuda_abi.h"

#include <stdbool.h>

/* The function as libcuda itself defines it; null if it has none or is not loaded. It never loads
 * the driver, and leaves dlerror and errno alone. */
void *driver_symbol(const char *symbol);

struct driver_function {
    const char *symbol;
    void *_Atomic address;
};

/* Looks up every function that DRIVER names anywhere. */
void driver_resolve_all(void);
/* Null if the driver lacks it. */
void *driver_resolve(struct driver_function *function);

/* DRIVER(cuCtxGetDevice, (CUdevice *), &device) calls the driver directly. It answers "not
 * supported" if the driver lacks the function. */
#define DRIVER(symbol, types, ...)                                                          \
    __extension__({                                                                         \
        __attribute__((section("cmt_driver"))) static struct driver_function driver_row = { \
            #symbol, NULL};                                                                 \
        void *driver_address = driver_row.address;                                          \
        if (!driver_address)                                                                \
            driver_address = driver_resolve(&driver_row);                                   \
        driver_address ? ((CUresult(*) types)driver_address)(__VA_ARGS__)                   \
                       : CUDA_ERROR_NOT_SUPPORTED;                                          \
    })

struct current {
    CUcontext context;
    int device; /* NO_DEVICE if there is no context */
};

/* In place of a green context it gives the primary context, which owns the memory. */
struct current driver_current(void);
/* A context has ended, and its address may come back for another device. */
void driver_forget_contexts(void);

/* `as_context` is the handle under which the green context becomes current. */
void driver_add_green_context(void *green, CUcontext as_context, struct current owner);
void driver_remove_green_context(void *green);
/* Its context is null if the green context is not known. */
struct current driver_green_context_owner(void *green);

/* Around calls that would otherwise break a capture which another thread begins meanwhile. */
int driver_relax_capture(void);
void driver_restore_capture(int mode);

enum pool_figure {
    CU_POOL_RESERVED = 5,
    CU_POOL_USED = 7
};

enum graph_figure {
    CU_GRAPH_USED = 0,
    CU_GRAPH_RESERVED = 2
};

/* Of a stream-ordered pool, and of the pool of a device's graphs. A failure gives 0. */
uint64_t driver_pool_bytes(void *pool, enum pool_figure figure);
uint64_t driver_graph_bytes(int device, enum graph_figure figure);

/* Whether the context finishes its work before the deadline on CLOCK_MONOTONIC, which may have
 * passed. It never waits for longer, but it would break a capture. */
bool driver_is_idle_by(CUcontext context, uint64_t deadline);

/* Whether the status is a kernel's fault, which every later call in the context repeats. */
bool driver_status_is_sticky(CUresult status);

#endif
