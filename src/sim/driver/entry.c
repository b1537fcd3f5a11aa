/* The driver's life cycle, and its exported functions: each checks what its row needs, then calls
 * the implementation. */
#include "sim/backdoor.h"
#include "sim/dispatch.h"
#include "sim/driver/driver.h"
#include "sim/signature.h"

#include <stdlib.h>

enum needs {
    ANYTIME = 0,
    STARTED = 1,           /* after cuInit and before exit */
    LOCK = 2 | STARTED,    /* ... under the lock */
    HEALTHY = 4 | LOCK,    /* ... outside callbacks, and a current context must be usable */
    CONTEXT = 8 | HEALTHY, /* ... and there must be one */
    UNSAFE = 16,           /* forbidden during a stream capture that is not relaxed */
};

enum phase {
    COLD,
    RUNNING,
    FORKED,
    UNLOADED
};

__thread struct thread this_thread;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum phase phase;

void driver_lock(void)
{
    pthread_mutex_lock(&lock);
}

void driver_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

uint64_t driver_next_id(void)
{
    static uint64_t last;
    return ++last;
}

static void unload(void)
{
    if (phase == RUNNING)
        phase = UNLOADED;
}

/* A child cannot use a driver that its parent had started, so it never reads the copied state. */
static void enter_child(void)
{
    pthread_mutex_init(&lock, NULL);
    observer_forget();
    if (phase != COLD)
        phase = FORKED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

static cu_status phase_status(void)
{
    enum phase now = phase;
    if (now == RUNNING)
        return CU_OK;
    return now == UNLOADED ? CU_UNLOADING : CU_NOT_INITIALIZED;
}

/* The exit handler dates from here, so the destructors of older static objects run too late. */
static void start(void)
{
    phase = RUNNING;
    (void)atexit(unload);
}

cu_status driver_init(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    cu_status status = flags ? CU_INVALID_VALUE : devices_configure();
    if (status)
        return status;
    if (phase == COLD)
        pthread_once(&once, start);
    return phase_status();
}

cu_status driver_version(int *version)
{
    return ANSWER(version, SIM_DRIVER_VERSION);
}

static cu_status describe_status(cu_status status, const char **answer, bool wants_name)
{
    const char *found = NULL;
#define STATUS(name, number, driver_name, runtime_name, text) \
    if (status == (name))                                     \
        found = wants_name ? (driver_name) : (text);
#include "sim/statuses.def"
#undef STATUS
    return ANSWER(answer, found) || !found ? CU_INVALID_VALUE : CU_OK;
}

cu_status driver_error_name(cu_status status, const char **name)
{
    return describe_status(status, name, true);
}

cu_status driver_error_text(cu_status status, const char **text)
{
    return describe_status(status, text, false);
}

/* The simulator writes no log, so the callback is never called. */
cu_status driver_watch_log(void *callback, void *data, void **ticket)
{
    (void)data;
    if (ticket)
        *ticket = callback;
    return callback ? CU_OK : CU_INVALID_VALUE;
}

cu_status driver_unwatch_log(void *ticket)
{
    return ticket ? CU_OK : CU_INVALID_VALUE;
}

static bool has(unsigned needs, enum needs need)
{
    return (needs & need) == need;
}

static cu_status check_thread(unsigned needs)
{
    const struct context *context = this_thread.context;
    if (this_thread.in_callback)
        return CU_NOT_PERMITTED;
    if (context || has(needs, CONTEXT)) {
        cu_status status = context_check(context);
        if (status || context->sticky)
            return status ? status : context->sticky;
    }
    return has(needs, UNSAFE) ? capture_forbid_unsafe() : CU_OK;
}

static cu_status leave(unsigned needs, cu_status status)
{
    if (has(needs, LOCK))
        driver_unlock();
    if (needs != STARTED)
        observer_flush();
    return status;
}

/* On success the caller must leave(). */
static cu_status enter(unsigned needs, bool per_thread_stream)
{
    cu_status status = has(needs, STARTED) ? phase_status() : CU_OK;
    if (status || !has(needs, LOCK))
        return status;
    announce_use();
    driver_lock();
    this_thread.per_thread_stream = per_thread_stream;
    status = has(needs, HEALTHY) ? check_thread(needs) : CU_OK;
    return status ? leave(needs, status) : CU_OK;
}

#define DEFINE(symbol, per_thread, function, needs, ...)                         \
    static cu_status real_##symbol(PARAMETERS(__VA_ARGS__))                      \
    {                                                                            \
        cu_status status = enter(needs, per_thread);                             \
        return status ? status : leave(needs, function(ARGUMENTS(__VA_ARGS__))); \
    }                                                                            \
    DISPATCH(symbol, __VA_ARGS__)
#define CALL(name, suffix, since, ...) DEFINE(name##suffix, false, __VA_ARGS__)
#define PTSZ(name, suffix, since, ...) \
    DEFINE(name##suffix, false, __VA_ARGS__) DEFINE(name##suffix##_ptsz, true, __VA_ARGS__)
#define PTDS(name, suffix, since, ...) \
    DEFINE(name##suffix, false, __VA_ARGS__) DEFINE(name##suffix##_ptds, true, __VA_ARGS__)
#include "sim/driver/calls.def"

static cu_status variable(struct module *module, const char *name, size_t size, bool managed,
                          void **address)
{
    cu_status status = enter(CONTEXT, false);
    return status ? status : leave(CONTEXT, module_variable(module, name, size, managed, address));
}

void cudasim_clear(void *start, size_t size)
{
    if (enter(LOCK, false) != CU_OK)
        return;
    const struct block *block = block_overlapping(start, 1);
    if (block && !block->on_host && block_covers(start, size))
        block_clear(block, start, size);
    leave(LOCK, CU_OK);
}

static void usage(int device, size_t *charged, size_t *total)
{
    *charged = *total = 0;
    if (devices_configure() != CU_OK)
        return;
    driver_lock();
    device_usage(device, phase == FORKED ? NULL : charged, total);
    driver_unlock();
}

static bool faulted(void)
{
    driver_lock();
    bool found = phase != FORKED && devices_faulted();
    driver_unlock();
    return found;
}

struct backdoor *cudasim_backdoor(void)
{
    static struct backdoor backdoor = {.unsupported = observer_unsupported_now,
                                       .variable = variable,
                                       .usage = usage,
                                       .others = devices_others,
                                       .faulted = faulted};
    return &backdoor;
}
