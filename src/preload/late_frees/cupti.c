#include "preload/late_frees/cupti.h"

#include "common/files/cupti_search.h"
#include "common/util.h"
#include "preload/driver/capture_state.h"
#include "preload/driver/driver.h"
#include "preload/intercept/booking.h"
#include "preload/late_frees/idle.h"
#include "preload/late_frees/runtime_frees.h"
#include "preload/system/exports.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

enum {
    CUPTI_DOMAIN_RUNTIME = 2,
    CUPTI_API_ENTER = 0,
    CUPTI_ALREADY_SUBSCRIBED = 39
};

/* The start of CUpti_CallbackData. */
struct callback_data {
    int site;
    const char *function;
    void *const *parameters;
    const int *status;
};

typedef void cupti_callback(void *user, int domain, uint32_t id, const struct callback_data *data);

#define WATCHED(function, resource, callback) {#function, RESOURCE_##resource, callback},
static const struct {
    const char *name;
    enum resource resource;
    uint32_t id;
} watched[] = {RUNTIME_FREES(WATCHED)};

static _Atomic bool may_have_static_runtime;

void cupti_driver_sought_by(const void *caller)
{
    if (!is_in_shared_runtime(caller))
        may_have_static_runtime = true;
}

static void on_runtime_call(void *user, int domain, uint32_t id, const struct callback_data *data)
{
    (void)user;
    (void)domain;
    static __thread uint32_t seen_at_entry;
    if (data->site == CUPTI_API_ENTER) {
        seen_at_entry = this_thread.frees_seen;
        return;
    }
    if (*data->status == CUDA_SUCCESS || seen_at_entry != this_thread.frees_seen)
        return;
    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i].id == id)
            free_stopped_short(watched[i].name, watched[i].resource, (uintptr_t)*data->parameters,
                               *data->status);
}

/* One that is loaded already is the one to use. */
static void *find_subscribe(void)
{
    void *loaded = exports_find("cuptiSubscribe");
    if (loaded)
        return loaded;
    int version = 0;
    DRIVER(cuDriverGetVersion, (int *), &version);
    void *library = cupti_open(version, ORIGINAL(dlopen));
    return library ? libc_dlsym(library, "cuptiSubscribe") : NULL;
}

/* Null, or why it could not be done. */
static const char *subscribe(void)
{
    int (*start)(void **, cupti_callback *, void *) = find_subscribe();
    int (*enable)(uint32_t, void *, int, uint32_t) =
        start ? symbol_seen_from(start, "cuptiEnableCallback", NULL, true) : NULL;
    if (!enable)
        return "CUPTI (libcupti.so, part of the CUDA Toolkit) was not found";
    void *subscriber;
    int status = start(&subscriber, on_runtime_call, NULL);
    if (status == CUPTI_ALREADY_SUBSCRIBED)
        return "a profiler holds CUPTI";
    for (size_t i = 0; i < COUNT_OF(watched) && !status; i++)
        status = enable(1, subscriber, CUPTI_DOMAIN_RUNTIME, watched[i].id);
    return status ? "CUPTI refused to start" : NULL;
}

void cupti_forgo(void)
{
    if (may_have_static_runtime)
        __atomic_fetch_or(&tracer.writer.header->flags, REC_EXIT_UNWATCHED, __ATOMIC_RELAXED);
}

void cupti_watch_frees(void)
{
    if (!may_have_static_runtime)
        return;
    void *error = loader_set_error_aside();
    /* CUPTI loads a module into each context, which may wait for a kernel or break a capture. */
    bool is_quiet = capture_hold_off() && idle_soon();
    const char *obstacle = is_quiet ? subscribe() : "the GPU was still at work when exit began";
    capture_let_go();
    loader_restore_error(error);
    if (obstacle)
        ledger_note(tracer.ledger, NOTE_NO_LATE_NET, obstacle);
}
