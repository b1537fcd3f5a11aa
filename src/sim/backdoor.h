/* What the simulated libcuda exports beyond the real one. */
#ifndef CUDASIM_BACKDOOR_H
#define CUDASIM_BACKDOOR_H

#include "sim/abi.h"

/* For tools. The observer is called with no simulator lock held: with NULL for each skipped kernel
 * and with the name of each unsupported call. Earlier ones are replayed before this returns. */
SIM_EXPORT void cudasim_observe(void (*observer)(const char *unsupported_call));

/* A runtime call, as CUPTI shows it. */
struct runtime_call {
    unsigned id;
    const char *name;
    const void *parameters;
    cu_status *status;
    bool returning;
};

/* For the simulator's other libraries, in place of NVIDIA's private tables. */
struct backdoor {
    /* `call` must stay valid for the life of the process. */
    cu_status (*unsupported)(const char *call);
    /* The storage of a __device__ variable in the current context, or of a __managed__ one. */
    cu_status (*variable)(struct module *module, const char *name, size_t size, bool managed,
                          void **address);
    /* Both are zero for a device that does not exist. */
    void (*usage)(int device, size_t *charged, size_t *total);
    bool (*faulted)(void);
    _Atomic bool compiler_is_gone; /* its exit handler has run */
    void (*_Atomic subscriber)(const struct runtime_call *call);
};

SIM_EXPORT struct backdoor *cudasim_backdoor(void);

#endif
