/* The calls that wait for kernels, which are mostly the first to learn of a fault. Launches are not
 * hooked, so that they cost nothing. */
#include "preload/device_use/async_pool.h"
#include "preload/intercept/booking.h"

BUSY_HANDLER on_wait(const struct call *call, void *handle)
{
    CUresult status = REAL(call, (void *))(handle);
    if (status == CUDA_SUCCESS)
        async_pool_after_wait();
    if (tracer_ledger())
        ledger_count_wait(tracer.ledger);
    return USUALLY(status == CUDA_SUCCESS) ? status : watch_status(call, status);
}

/* HOOK needs an argument. A function that takes none is not harmed by one in a register. */
/* clang-format off */
HOOK(cuCtxSynchronize, 0, on_wait, (void *unused), (unused))
HOOK(cuCtxSynchronize_v2, 0, on_wait, (CUcontext context), (context))
HOOK_WITH(ptsz, cuStreamSynchronize, 0, on_wait, (CUstream stream), (stream))
HOOK(cuEventSynchronize, 0, on_wait, (void *event), (event))
