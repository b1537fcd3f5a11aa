/* The runtime's functions that free memory. Once it has unloaded they fail without asking the
 * driver, so runtime.c and cupti.c watch them. The first argument of each is what it frees. */
#ifndef CMT_RUNTIME_FREES_H
#define CMT_RUNTIME_FREES_H

#include <stdbool.h>

bool is_in_shared_runtime(const void *code);
/* Whether the calling thread is inside one of these functions of a shared runtime. */
bool is_in_shared_runtime_free(void);

/* clang-format off */
/* X(function, resource, CUPTI's callback id) */
#define RUNTIME_FREES(X) \
    X(cudaFree, DEVICE, 22) \
    X(cudaFreeArray, ARRAY, 24) \
    X(cudaFreeHost, PINNED, 26) \
    X(cudaHostUnregister, REGISTERED, 153) \
    X(cudaIpcCloseMemHandle, IPC, 180) \
    X(cudaFreeMipmappedArray, ARRAY, 194) \
    X(cudaFreeAsync, DEVICE, 375) \
    X(cudaFreeAsync_ptsz, DEVICE, 376)
/* clang-format on */

#endif
