/* The table of the driver's entry points that are hooked. A row, written with HOOK beside its
 * handler, serves all three ways to the driver: linking, dlsym and cuGetProcAddress. */
#ifndef CMT_HOOK_H
#define CMT_HOOK_H

#include "preload/driver/cuda_abi.h"
#include "preload/process/tracer.h"

enum hook_flag {
    HOOK_PER_THREAD = 1 << 0, /* stream 0 means the thread's own stream */
    HOOK_COPIES = 1 << 1,     /* only with --copies; else the driver's own function is handed out */
    HOOK_QUARANTINE = 1 << 2, /* likewise, only with a quarantine */
};

struct hook {
    const char *symbol; /* as libcuda exports it */
    unsigned flags;
    void *linked, *dynamic; /* the wrappers: exported, and handed out by a lookup */
    void *_Atomic next;     /* what the first forwards to: the next library's, or the driver's */
    void *_Atomic found;    /* what the second forwards to: what the lookup gave */
    void *_Atomic own;      /* the driver's, by which a lookup's result is recognised */
};

/* What a handler gets before the call's own arguments. */
struct call {
    const struct hook *hook;
    void *real;
    bool is_linked;
};

/* For the handlers that allocate and free most: each becomes one function with its wrapper, and
 * leaves a frame less on every stack. */
#define BUSY_HANDLER __attribute__((always_inline)) static inline CUresult

#define UNWRAP(...) __VA_ARGS__

/* In a handler: REAL(call, (CUdeviceptr))(address) forwards. */
#define REAL(call, types) ((CUresult(*) types)(call)->real)

#define HOOK_WRAPPER(handler, row, target, linked, parameters, arguments) \
    {                                                                     \
        struct call call = {&(row), target, linked};                      \
        if (!call.real)                                                   \
            return CUDA_ERROR_NOT_INITIALIZED;                            \
        if (this_thread.inside)                                           \
            return REAL(&call, parameters) arguments;                     \
        this_thread.inside++;                                             \
        CUresult status = handler(&call, UNWRAP arguments);               \
        this_thread.inside--;                                             \
        return status;                                                    \
    }

/* HOOK(cuMemFree_v2, 0, on_free, (CUdeviceptr address), (address))
 * The handler runs inside. It forwards the call, and leaves errno as the driver set it. */
#define HOOK(symbol, flags, handler, parameters, arguments)                                \
    static struct hook row_##symbol;                                                       \
    EXPORT CUresult cmt_versioned_##symbol parameters HOOK_WRAPPER(                        \
        handler, row_##symbol, hook_next(&row_##symbol), true, parameters,                 \
        arguments) __asm__(".symver cmt_versioned_" #symbol ", " #symbol "@CUMEMTRACE_1"); \
    static CUresult dynamic_##symbol parameters HOOK_WRAPPER(                              \
        handler, row_##symbol, row_##symbol.found, false, parameters,                      \
        arguments) static struct hook row_##symbol = {                                     \
        #symbol, flags, cmt_versioned_##symbol, dynamic_##symbol, NULL, NULL, NULL};       \
    __attribute__((used, section("cmt_hooks"))) static struct hook *const entry_##symbol = \
        &row_##symbol;

/* The same for a function and its variant for per-thread streams, whose suffix is ptsz or ptds. */
#define HOOK_WITH(suffix, symbol, flags, handler, parameters, arguments) \
    HOOK(symbol, flags, handler, parameters, arguments)                  \
    HOOK(symbol##_##suffix, (flags) | HOOK_PER_THREAD, handler, parameters, arguments)

void *hook_resolve_next(struct hook *hook);
void hook_resolve_all(void);

static inline void *hook_next(struct hook *hook)
{
    void *next = hook->next;
    return next ? next : hook_resolve_next(hook);
}

/* Null unless the function is hooked, and with these options. */
struct hook *hook_named(const char *symbol);
/* The same, for the driver's function at this address. The name lacks version and suffix. */
struct hook *hook_at(const char *name, const void *function);

/* Whether any hooked function's symbol starts with the name. */
bool hook_has_prefix(const char *name);
/* Visits the hooks that these options use. */
void hook_for_each(void (*visit)(const struct hook *hook));

/* The stream in terms that mean the same to every function. */
static inline CUstream call_stream(const struct call *call, CUstream stream)
{
    if (stream)
        return stream;
    return call->hook->flags & HOOK_PER_THREAD ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#endif
