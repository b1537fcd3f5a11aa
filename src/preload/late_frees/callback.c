/* Calls inside a stream callback. The runtime asks for the thread's context, is refused, and gives
 * up before the driver has seen the call or its arguments. So the refusal is recorded without a
 * block, and the report finds the runtime's function on the stack. */
#include "preload/intercept/booking.h"
#include "preload/late_frees/runtime_frees.h"

BUSY_HANDLER on_get_current(const struct call *call, CUcontext *context)
{
    CUresult status = REAL(call, (CUcontext *))(context);
    /* A shared runtime's frees are seen with their pointer, by runtime.c. */
    if (status == CUDA_ERROR_NOT_PERMITTED && !call->is_linked && !is_in_shared_runtime_free())
        watch_refusal(call, RESOURCE_DEVICE, 0, 0, status);
    return status;
}

/* Launches, allocations and frees come through here only on a thread that has no context yet. */
HOOK(cuCtxGetCurrent, 0, on_get_current, (CUcontext * context), (context))
