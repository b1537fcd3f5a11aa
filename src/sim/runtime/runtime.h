/* The simulated runtime: a layer over the driver, which it finds and calls as the real one does. */
#ifndef CUDASIM_RUNTIME_H
#define CUDASIM_RUNTIME_H

#include "sim/backdoor.h"
#include "sim/runtime/types.h"

/* As in NVIDIA's static runtime, the API's names do not leave the program that links it. */
#ifdef CUDASIM_STATIC
#define RUNTIME_API __attribute__((noinline))
#else
#define RUNTIME_API SIM_EXPORT __attribute__((noinline))
#endif

enum {
    RUNTIME_VERSION = IN_12(12090) IN_13(13000)
};

struct driver {
#define CALL(name, suffix, since, function, needs, ...) cu_status (*name##suffix)(__VA_ARGS__);
#define PTSZ CALL
#define PTDS CALL
#include "sim/driver/calls.def"
#undef CALL
#undef PTSZ
#undef PTDS
};

/* The driver's functions for the call in progress: the plain or the per-thread-stream ones. */
extern __thread const struct driver *cu;
extern struct backdoor *backdoor;

/* entry.c */

/* Loads and starts the driver on first use. Fails once the process has forked or begun to exit. */
cu_status runtime_start(void);
/* This process is a child of one that had started the runtime. */
bool runtime_has_forked(void);
cu_status runtime_unsupported(const char *call);

/* device.c */

/* Makes sure that the thread has a live context. */
cu_status device_bind(void);
cu_status device_primary(int device, struct context **context);
void device_release_all(void);

/* registry.c */

/* The driver's handle for a kernel, from its host stub's address. */
cu_status registry_function(const void *stub, struct function **function);
/* The device address of `size` bytes at `offset` in a variable. */
cu_status registry_range(const void *symbol, size_t offset, size_t size, void **address);

/* copy.c */

cu_status copy_translate(const struct runtime_copy_3d *request, struct copy_3d *copy);

/* The implementation of each row. */
#define CALL(name, function, needs, ...) cu_status function(__VA_ARGS__);
#define PTSZ CALL
#define PTDS CALL
#define PASS(...)
#define PASS_PTSZ(...)
#include "sim/runtime/calls.def"
#undef CALL
#undef PTSZ
#undef PTDS
#undef PASS
#undef PASS_PTSZ

#endif
