/* What the simulated libcuda exports beyond the real one. */
#ifndef CUDASIM_BACKDOOR_H
#define CUDASIM_BACKDOOR_H

#include "sim/abi.h"

/* For tools. The observer is called with no simulator lock held: with NULL for each skipped kernel
 * and with the name of each unsupported call. Earlier ones are replayed before this returns. */
SIM_EXPORT void cudasim_observe(void (*observer)(const char *unsupported_call));

/* For tools that see a pool hand out a block. Zeroes the range if it is device memory, so that the
 * result of a skipped kernel reads as zero and not as what the block held before. */
SIM_EXPORT void cudasim_clear(void *start, size_t size);

/* A runtime call, as CUPTI shows it. */
struct runtime_call {
    unsigned id;
    const char *name;
    const void *parameters;
    cu_status *status;
    bool returning;
};

/* A process that CUDASIM_OTHERS names. It holds this much of every device. */
struct other_process {
    unsigned pid;
    size_t bytes;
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
    /* The list ends with a pid of 0. */
    const struct other_process *(*others)(void);
};

SIM_EXPORT struct backdoor *cudasim_backdoor(void);

#endif
