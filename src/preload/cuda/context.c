#include "preload/cuda/context.h"

#include "preload/cuda/handle.h"
#include "preload/device_use/balance.h"
#include "preload/device_use/held_blocks.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/intercept/booking.h"
#include "preload/intercept/quarantine.h"

/* Asking the driver for a primary context would make one. */
static _Atomic CUcontext primary_contexts[REC_MAX_DEVICES];

static uint64_t serial_now(void)
{
    struct ledger *ledger = tracer_ledger();
    return ledger ? ledger_serial(ledger) : 0;
}

static void end_context(const struct call *call, CUcontext context, uint64_t serial,
                        enum cause cause)
{
    int saved = errno;
    driver_forget_contexts();
    capture_end_context(context);
    held_end_context(context);
    balance_end_context(context);
    if (tracer_ledger()) {
        struct call_facts facts = tracer_facts(call->hook->symbol, BOTH_STACKS);
        ledger_end_context(tracer.ledger, &facts, (uintptr_t)context, serial, cause);
    }
    errno = saved;
}

static bool is_device(CUdevice device)
{
    return device >= 0 && device < REC_MAX_DEVICES;
}

static bool is_active(CUdevice device)
{
    unsigned flags;
    int active = 1;
    DRIVER(cuDevicePrimaryCtxGetState, (CUdevice, unsigned *, int *), device, &flags, &active);
    return active;
}

CUcontext context_primary(CUdevice device)
{
    CUcontext context = is_device(device) ? primary_contexts[device] : NULL;
    return context && is_active(device) ? context : NULL;
}

static CUresult on_retain(const struct call *call, CUcontext *context, CUdevice device)
{
    bool is_new = !is_active(device);
    uint64_t charged = is_new ? balance_before_context(device) : 0;
    CUresult status = WITH_ROOM(REAL(call, (CUcontext *, CUdevice))(context, device));
    if (status == CUDA_SUCCESS && is_device(device))
        primary_contexts[device] = *context;
    if (status == CUDA_SUCCESS && is_new)
        balance_after_context(device, *context, charged);
    if (status == CUDA_ERROR_OUT_OF_MEMORY)
        alloc_end(&(struct allocation){.call = call,
                                       .resource = RESOURCE_CONTEXT,
                                       .outlives_context = true,
                                       .has_device = true,
                                       .device = device,
                                       .status = status},
                  0);
    return status;
}

static CUresult on_reset(const struct call *call, CUdevice device)
{
    uint64_t serial = serial_now();
    CUresult status = REAL(call, (CUdevice))(device);
    if (status == CUDA_SUCCESS && is_device(device))
        end_context(call, primary_contexts[device], serial, CAUSE_DEVICE_RESET);
    return status;
}

static CUresult on_release(const struct call *call, CUdevice device)
{
    uint64_t serial = serial_now();
    CUresult status = REAL(call, (CUdevice))(device);
    if (status == CUDA_SUCCESS && is_device(device) && !is_active(device))
        end_context(call, primary_contexts[device], serial, CAUSE_CONTEXT_DESTROYED);
    return status;
}

struct creation {
    struct allocation allocation;
    uint64_t charged;
};

static struct creation before_create(const struct call *call, CUdevice device)
{
    return (struct creation){{.call = call,
                              .resource = RESOURCE_CONTEXT,
                              .outlives_context = true,
                              .has_device = true,
                              .device = device},
                             balance_before_context(device)};
}

static CUresult after_create(struct creation *creation, CUresult status, const CUcontext *context)
{
    CUcontext made = status ? NULL : *context;
    creation->allocation.status = status;
    balance_after_context(creation->allocation.device, made, creation->charged);
    return alloc_end(&creation->allocation, (uintptr_t)made);
}

static CUresult on_create(const struct call *call, CUcontext *context, unsigned flags,
                          CUdevice device)
{
    struct creation creation = before_create(call, device);
    CUresult status =
        WITH_ROOM(REAL(call, (CUcontext *, unsigned, CUdevice))(context, flags, device));
    return after_create(&creation, status, context);
}

static CUresult on_create_v3(const struct call *call, CUcontext *context, void *affinities,
                             int count, unsigned flags, CUdevice device)
{
    struct creation creation = before_create(call, device);
    CUresult status = WITH_ROOM(REAL(call, (CUcontext *, void *, int, unsigned, CUdevice))(
        context, affinities, count, flags, device));
    return after_create(&creation, status, context);
}

static CUresult on_create_v4(const struct call *call, CUcontext *context, void *parameters,
                             unsigned flags, CUdevice device)
{
    struct creation creation = before_create(call, device);
    CUresult status = WITH_ROOM(
        REAL(call, (CUcontext *, void *, unsigned, CUdevice))(context, parameters, flags, device));
    return after_create(&creation, status, context);
}

static CUresult on_destroy(const struct call *call, CUcontext context)
{
    struct release release;
    uint64_t serial = serial_now();
    free_begin(&release, call, RESOURCE_CONTEXT, (uintptr_t)context);
    balance_end_context(context); /* before its handle can dangle */
    CUresult status = REAL(call, (CUcontext))(context);
    if (status == CUDA_SUCCESS)
        end_context(call, context, serial, CAUSE_CONTEXT_DESTROYED);
    return free_end(&release, status);
}

/* The context must be current. The last detach destroys it, and it then is current no more. */
static CUresult on_detach(const struct call *call, CUcontext context)
{
    uint64_t serial = serial_now();
    balance_end_context(context);
    CUresult status = REAL(call, (CUcontext))(context);
    if (status != CUDA_SUCCESS || driver_current().context == context)
        return status;
    struct release release;
    free_begin(&release, call, RESOURCE_CONTEXT, (uintptr_t)context);
    end_context(call, context, serial, CAUSE_CONTEXT_DESTROYED);
    return free_end(&release, status);
}

/* A green context holds a reference to its device's primary context, which owns its memory. */
static CUresult on_green_create(const struct call *call, void **made, void *share, CUdevice device,
                                unsigned flags)
{
    bool is_new = !is_active(device);
    uint64_t charged = is_new ? balance_before_context(device) : 0;
    CUresult status =
        WITH_ROOM(REAL(call, (void **, void *, CUdevice, unsigned))(made, share, device, flags));
    int saved = errno;
    CUcontext primary, as_context;
    if (status == CUDA_SUCCESS && is_device(device) &&
        !DRIVER(cuDevicePrimaryCtxRetain, (CUcontext *, CUdevice), &primary, device)) {
        primary_contexts[device] = primary;
        if (!DRIVER(cuCtxFromGreenCtx, (CUcontext *, void *), &as_context, *made))
            driver_add_green_context(*made, as_context, (struct current){primary, device});
        if (is_new)
            balance_after_context(device, primary, charged);
        DRIVER(cuDevicePrimaryCtxRelease_v2, (CUdevice), device);
    }
    errno = saved;
    return handle_made(call, RESOURCE_CONTEXT, BEYOND_CONTEXT, status, made);
}

static CUresult on_green_destroy(const struct call *call, void *green)
{
    uint64_t serial = serial_now();
    struct current owner = driver_green_context_owner(green);
    CUresult status = handle_destroy(call, RESOURCE_CONTEXT, green);
    if (status != CUDA_SUCCESS || !owner.context)
        return status;
    driver_remove_green_context(green);
    if (!is_active(owner.device))
        end_context(call, owner.context, serial, CAUSE_CONTEXT_DESTROYED);
    return status;
}

/* clang-format off */
HOOK(cuGreenCtxCreate, 0, on_green_create, (void **made, void *share, CUdevice device, unsigned flags),
     (made, share, device, flags))
HOOK(cuGreenCtxDestroy, 0, on_green_destroy, (void *green), (green))
HOOK(cuCtxDetach, 0, on_detach, (CUcontext context), (context))
HOOK(cuDevicePrimaryCtxRetain, 0, on_retain, (CUcontext *context, CUdevice device), (context, device))
HOOK(cuDevicePrimaryCtxReset, 0, on_reset, (CUdevice device), (device))
HOOK(cuDevicePrimaryCtxReset_v2, 0, on_reset, (CUdevice device), (device))
HOOK(cuDevicePrimaryCtxRelease, 0, on_release, (CUdevice device), (device))
HOOK(cuDevicePrimaryCtxRelease_v2, 0, on_release, (CUdevice device), (device))
HOOK(cuCtxCreate, 0, on_create, (CUcontext *context, unsigned flags, CUdevice device),
     (context, flags, device))
HOOK(cuCtxCreate_v2, 0, on_create, (CUcontext *context, unsigned flags, CUdevice device),
     (context, flags, device))
HOOK(cuCtxCreate_v3, 0, on_create_v3,
     (CUcontext *context, void *affinities, int count, unsigned flags, CUdevice device),
     (context, affinities, count, flags, device))
HOOK(cuCtxCreate_v4, 0, on_create_v4,
     (CUcontext *context, void *parameters, unsigned flags, CUdevice device),
     (context, parameters, flags, device))
HOOK(cuCtxDestroy, 0, on_destroy, (CUcontext context), (context))
HOOK(cuCtxDestroy_v2, 0, on_destroy, (CUcontext context), (context))
