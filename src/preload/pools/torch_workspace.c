/* PyTorch takes a cuBLAS workspace from its pool for each stream and thread, and never gives it
 * back. By its Python stack it would pass for one of the user's tensors, so what these two
 * functions allocate gets its native stack too, by which the report knows it. */
#include "preload/pools/torch.h"
#include "preload/process/tracer.h"
#include "preload/system/exports.h"

/* If the function throws, the thread only takes more native stacks until its next such call. */
static void *call_with_native_stack(void *_Atomic *known, const char *name, unsigned bit)
{
    static __thread unsigned inside; /* It has a bit for each, since one calls the other. */
    void *(*next)(void) = *known;
    if (!next)
        *known = next = exports_find_next(name);
    inside |= bit;
    this_thread.wants_native_stack = true;
    void *result = next ? next() : NULL;
    inside &= ~bit;
    this_thread.wants_native_stack = inside;
    return result;
}

EVERY_CALL void *blas_handle(void)
{
    static void *_Atomic known;
    return call_with_native_stack(&known, BLAS_HANDLE, 1);
}

void *blas_lt_workspace(void)
{
    static void *_Atomic known;
    return call_with_native_stack(&known, BLAS_LT_WORKSPACE, 2);
}
