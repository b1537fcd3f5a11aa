/* The runtime's life cycle, and its exported functions: each gets what its row needs, calls the
 * implementation and keeps the thread's last error. */
#include "sim/runtime/runtime.h"
#include "sim/signature.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum needs {
    ANYTIME,
    DRIVER,
    CONTEXT,
    NEEDS_MASK = 3
};

/* CUPTI shows the call under this id; a per-thread variant has the next one. */
#define WATCHED(id) ((id) << 2)

static struct driver legacy_driver, per_thread_driver;
__thread const struct driver *cu = &legacy_driver;
struct backdoor *backdoor;

static __thread cu_status last_error;
static cu_status load_status = CU_NO_DRIVER;
static _Atomic cu_status refusal; /* what every call gets after a fork, or once exit has begun */
static _Atomic bool started, globals_gone;

typedef cu_status (*proc_finder)(const char *, void **, int, uint64_t, int *);

static void find_procs(proc_finder find, struct driver *driver, uint64_t flags)
{
#define CALL(name, suffix, since, ...) \
    find(#name, (void **)&driver->name##suffix, since, flags, NULL);
#define PTSZ CALL
#define PTDS CALL
#include "sim/driver/calls.def"
#undef CALL
#undef PTSZ
#undef PTDS
}

static void begin_unloading(void)
{
    if (!refusal)
        refusal = CU_UNLOADING;
}

static void enter_child(void)
{
    refusal = CU_NOT_INITIALIZED;
    started = false;
}

/* The steps are the real runtime's, so that a tool's hooks meet here what they meet there. */
static cu_status load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return CU_NO_DRIVER;
    struct backdoor *(*open_backdoor)(void) = dlsym(library, "cudasim_backdoor");
    proc_finder find = dlsym(library, "cuGetProcAddress_v2");
    cu_status (*init)(unsigned) = dlsym(library, "cuInit");
    if (!open_backdoor || !find || !init)
        return CU_NO_DRIVER;
    backdoor = open_backdoor();
    find("cuGetProcAddress", (void **)&find, 12000, 0, NULL);
    find_procs(find, &legacy_driver, 0);
    find_procs(find, &per_thread_driver, PROC_PER_THREAD);
    return init(0);
}

static void start(void)
{
    int saved_errno = errno;
    load_status = load_driver();
    if (load_status == CU_OK) {
        started = true;
        pthread_atfork(NULL, NULL, enter_child);
        (void)atexit(begin_unloading);
    }
    errno = saved_errno;
}

cu_status runtime_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (refusal)
        return refusal;
    pthread_once(&once, start);
    return load_status;
}

bool runtime_has_forked(void)
{
    return refusal == CU_NOT_INITIALIZED;
}

static void destroy_globals(void)
{
    begin_unloading();
    globals_gone = true;
    if (started)
        device_release_all();
}

/* Registered first, so it runs after the destructors of the program's static objects. */
__attribute__((constructor(101))) static void create_globals(void)
{
    (void)atexit(destroy_globals);
}

static void tell_subscriber(const struct runtime_call *call)
{
    if (!call->id || !started || globals_gone)
        return;
    void (*subscriber)(const struct runtime_call *) = backdoor->subscriber;
    if (subscriber)
        subscriber(call);
}

static cu_status enter(unsigned needs, bool per_thread, const struct runtime_call *call)
{
    needs &= NEEDS_MASK;
    tell_subscriber(call);
    cu_status status = needs == ANYTIME ? CU_OK : runtime_start();
    cu = per_thread ? &per_thread_driver : &legacy_driver;
    return !status && needs == CONTEXT ? device_bind() : status;
}

static cu_status remember(cu_status status)
{
    if (status && status != CU_NOT_READY)
        last_error = status;
    return status;
}

/* Coming after the driver's call, this also keeps the API function's frame on the stack. */
static cu_status leave(struct runtime_call *call)
{
    call->returning = true;
    tell_subscriber(call);
    return remember(*call->status);
}

/* CUPTI shows a call's arguments as a structure. */
#define DEFINE(symbol, per_thread, function, needs, ...)                                       \
    RUNTIME_API cu_status symbol(PARAMETERS(__VA_ARGS__))                                      \
    {                                                                                          \
        const struct {                                                                         \
            MEMBERS(__VA_ARGS__)                                                               \
        } parameters = {ARGUMENTS(__VA_ARGS__)};                                               \
        cu_status status = CU_OK;                                                              \
        unsigned id = (unsigned)(needs) >> 2;                                                  \
        struct runtime_call call = {id ? id + (per_thread) : 0, #symbol, &parameters, &status, \
                                    false};                                                    \
        status = enter(needs, per_thread, &call);                                              \
        if (!status)                                                                           \
            status = function(ARGUMENTS(__VA_ARGS__));                                         \
        return leave(&call);                                                                   \
    }
#define CALL(name, ...) DEFINE(name, false, __VA_ARGS__)
#define PTSZ(name, ...) CALL(name, __VA_ARGS__) DEFINE(name##_ptsz, true, __VA_ARGS__)
#define PTDS(name, ...) CALL(name, __VA_ARGS__) DEFINE(name##_ptds, true, __VA_ARGS__)
#define PASS(name, function, ...) CALL(name, cu->function, __VA_ARGS__)
#define PASS_PTSZ(name, function, ...) PTSZ(name, cu->function, __VA_ARGS__)
#include "sim/runtime/calls.def"

cu_status runtime_unsupported(const char *call)
{
    cu_status status = runtime_start();
    return remember(status ? status : backdoor->unsupported(call));
}

cu_status runtime_entry_point(const char *name, void **function, unsigned version,
                              unsigned long long flags, int *result)
{
    if (!flags && cu == &per_thread_driver)
        flags = PROC_PER_THREAD;
    return cu->cuGetProcAddress_v2(name, function, (int)version, flags, result);
}

cu_status runtime_own_entry_point(const char *name, void **function, unsigned long long flags,
                                  int *result)
{
    return runtime_entry_point(name, function, RUNTIME_VERSION, flags, result);
}

RUNTIME_API cu_status cudaPeekAtLastError(void)
{
    return last_error;
}

RUNTIME_API cu_status cudaGetLastError(void)
{
    cu_status status = last_error;
    last_error = CU_OK;
    return status;
}

static const char *describe_status(cu_status status, bool wants_name)
{
#define STATUS(name, number, driver_name, runtime_name, text) \
    if (status == (name))                                     \
        return wants_name ? (runtime_name) : (text);
#include "sim/statuses.def"
#undef STATUS
    return "unrecognized error code";
}

RUNTIME_API const char *cudaGetErrorName(cu_status status)
{
    return describe_status(status, true);
}

RUNTIME_API const char *cudaGetErrorString(cu_status status)
{
    return describe_status(status, false);
}
