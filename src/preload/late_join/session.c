/* Starts and stops the tracer in a process that was not preloaded. The library has been loaded with
 * dlopen, by the Python package or by the stub of `cumemtrace attach`, and stands in for nothing.
 */
#include "common/join_request.h"
#include "common/lock.h"
#include "preload/device_use/nvml.h"
#include "preload/driver/driver.h"
#include "preload/holders/holders.h"
#include "preload/late_join/driver_hooks.h"
#include "preload/late_join/earlier.h"
#include "preload/late_join/frameworks.h"
#include "preload/late_join/gate.h"
#include "preload/late_join/gil_offer.h"
#include "preload/late_join/patches.h"
#include "preload/pools/adapter.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/exports.h"
#include "preload/system/thread.h"
#include "recording/folder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAUSE_NS = 500000,
    LOOKS_PER_OFFER = 20,
    SECONDS_FOR_CALLS = 2,
    SECONDS_FOR_GIL = 5,
    SECONDS_FOR_LISTING = 10,
};

static struct lock lock; /* It is held while a request is served. */
static _Atomic bool is_exiting, is_meeting_python, awaits_gil;
static bool traces_itself; /* The program has asked, and relies on it from then on. */

static void forget_request(void)
{
    lock = (struct lock){0};
    is_meeting_python = awaits_gil = false;
}
ON_EVENT(PROCESS_FORKED, forget_request);

static bool wait_for(bool (*condition)(void), uint64_t seconds)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + seconds * NS_PER_SECOND;
    while (!condition()) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return false;
        lock_pause(PAUSE_NS);
    }
    return true;
}

static void set_flags(uint32_t flags)
{
    __atomic_fetch_or(&tracer.writer.header->flags, flags, __ATOMIC_RELEASE);
}

/* A forked child starts its own recording when it first uses CUDA. */
static void mark_recording(void)
{
    if (tracer.is_joined)
        set_flags(REC_JOINED);
}
ON_EVENT(TRACER_STARTING, mark_recording);

/* Stopping. */

static bool is_unused(void)
{
    return gate_is_empty() && holders_stop();
}

/* The ledger stays while a thread is inside a hook, as in a wait for a long kernel. */
static bool release_ledger(void)
{
    if (!tracer_ledger())
        return true;
    if (!wait_for(is_unused, SECONDS_FOR_CALLS))
        return false;
    struct ledger *ledger = tracer.ledger;
    tracer.ledger = tracer.cuda_ledger = NULL;
    ledger_close(ledger);
    writer_close(&tracer.writer);
    driver_forget_contexts();
    events_announce(TRACER_STOPPED);
    return true;
}

static void stop(void)
{
    gate_close();
    patches_undo();
    /* In a forked child, a call that is still inside may be starting the tracer. */
    if (!tracer_ledger())
        wait_for(gate_is_empty, SECONDS_FOR_CALLS);
    if (!tracer_ledger())
        return;
    ledger_freeze(tracer.ledger);
    tracer.writer.header->ended_at = tracer_time() + 1;
    set_flags(REC_DETACHED);
}

/* The process's exit. It is not reported there, since its stderr and its status are the job's. */

static bool take_lock(void)
{
    return lock_try(&lock);
}

/* This runs before the driver's own exit handlers, which a request must not meet. */
static void before_exit(void)
{
    is_exiting = true;
    if (wait_for(take_lock, SECONDS_FOR_CALLS))
        lock_release(&lock);
}

static void record_exit(int status, void *unused)
{
    (void)unused;
    if (!tracer_is_running_here() || !gate_enter())
        return;
    struct rec_header *header = tracer.writer.header;
    ledger_note(tracer.ledger, NOTE_NO_LATE_NET, "the tracer joined the process late");
    ledger_freeze(tracer.ledger);
    header->exit_status = status & 0xff;
    header->ended_at = tracer_time() + 1;
    __atomic_store_n(&header->ending, END_EXIT, __ATOMIC_RELEASE);
    gate_leave();
}

/* A handler that is registered this late runs after every library's destructors. */
__attribute__((destructor)) static void await_exit(void)
{
    if (tracer.is_joined)
        on_exit(record_exit, NULL);
}

/* Starting. */

static void after_cuda_start(void)
{
    if (!tracer_start_for_cuda())
        return;
    if (!tracer.options->no_balance)
        nvml_load();
    driver_hooks_watch_simulator();
    if (traces_itself)
        adapters_after_cuda_start();
}

static bool has_cuda_started(void)
{
    int devices;
    return DRIVER(cuDeviceGetCount, (int *), &devices) == CUDA_SUCCESS;
}

static void with_gil(void)
{
    frameworks_hook_cupy();
    awaits_gil = false;
    if (tracer.writer.header->flags & REC_USED_CUDA)
        earlier_book_blocks();
}

static void *on_python_thread(void *unused)
{
    (void)unused;
    holders_run_with_gil(with_gil);
    is_meeting_python = false;
    gate_leave();
    return NULL;
}

static bool has_met_python(void)
{
    static unsigned looks;
    if (++looks % LOOKS_PER_OFFER == 0)
        gil_offer_ask();
    return !is_meeting_python || is_exiting;
}

static bool has_had_gil(void)
{
    return !awaits_gil || has_met_python();
}

/* Another thread may keep the GIL for good, so it is a thread of its own that waits for it. */
static void meet_python(void)
{
    if (!(tracer.writer.header->flags & REC_PYTHON) || !gate_enter())
        return;
    is_meeting_python = awaits_gil = true;
    if (!thread_start(on_python_thread)) {
        is_meeting_python = false;
        gate_leave();
    }
    if (!wait_for(has_had_gil, SECONDS_FOR_GIL))
        ledger_note(
            tracer.ledger, NOTE_UNSEEN,
            "a thread kept Python's GIL when tracing began, so CuPy's blocks and the earlier "
            "ones were missed until it let go");
    else if (!wait_for(has_met_python, SECONDS_FOR_LISTING))
        ledger_note(tracer.ledger, NOTE_REMARK,
                    "the frameworks' earlier blocks took long to list, and were missing meanwhile");
}

/* Nothing is allowed that would change what the job does, or print on its stderr by itself. */
static bool choose_options(const struct join_request *request, struct error *error)
{
    static char folder[PATH_MAX];
    struct options *options = settings_for_joining();
    static const char *folder_of_variable;
    if (options->dir != folder)
        folder_of_variable = options->dir;
    const char *wanted = request && *request->dir ? request->dir : folder_of_variable;
    if (!folder_for_recordings(wanted, folder, error))
        return false;
    options->dir = folder;
    options->quiet = true;
    options->copies = request ? request->copies : options->copies;
    options->no_balance = request ? request->no_balance : options->no_balance;
    options->signal = 0;
    options->quarantine = options->quarantine_sync = options->report_every = 0;
    options->abort_on_error = options->log_calls = false;
    options->fail_alloc = (struct injection_option){0};
    return true;
}

static bool open_recording(struct error *error)
{
    if (!tracer_start())
        return fail(error, "it has no memory left for the tracer");
    if (tracer.writer.in_file)
        return true;
    fail(error, "there is no room for a recording in %s; choose another folder with --dir",
         tracer.options->dir);
    release_ledger();
    return false;
}

/* The hooks go in while the gate is closed, so that all of them take effect at the same moment. */
static bool put_hooks_in(const struct join_request *request, struct error *error)
{
    if (is_exiting)
        return fail(error, "it is exiting");
    if (!release_ledger())
        return fail(error, "a call from when it was last traced has not returned yet; try again");
    if (!tracer.is_joined)
        (void)atexit(before_exit);
    tracer.is_joined = true;
    exports_came_late();
    if (!choose_options(request, error) || !driver_hooks_install(after_cuda_start, error) ||
        !open_recording(error)) {
        patches_undo();
        return false;
    }
    frameworks_hook();
    driver_hooks_watch_simulator();
    native_stack_watch_loads();
    gate_open();
    if (has_cuda_started()) {
        after_cuda_start();
        frameworks_note_unseen();
    }
    return true;
}

static bool start(struct join_request *request, struct error *error)
{
    int saved = errno;
    this_thread.inside++;
    bool is_in = put_hooks_in(request, error);
    tracer_leave(saved);
    if (request)
        request->holds_forks = false;
    if (!is_in)
        return false;
    bool had_context = earlier_meet_contexts();
    if (had_context)
        set_flags(REC_HAD_CONTEXT);
    meet_python();
    if (had_context && !is_exiting)
        earlier_take_balance();
    return true;
}

static void name_recording(struct join_request *request)
{
    snprintf(request->answer, sizeof request->answer, "%s",
             tracer_ledger() ? tracer.writer.path : "");
}

static enum join_outcome serve(struct join_request *request, struct error *error)
{
    if (request->version != JOIN_VERSION) {
        fail(error, "it has loaded another version of cumemtrace, %s; use that one", CMT_VERSION);
        return JOIN_REFUSED;
    }
    if (traces_itself)
        return JOIN_SELF_TRACED;
    bool is_needed = gate_is_open() != (request->action == JOIN_ATTACH);
    if (is_needed && request->action == JOIN_ATTACH && !start(request, error))
        return JOIN_REFUSED;
    if (is_needed && request->action == JOIN_DETACH)
        stop();
    request->holds_forks = false;
    name_recording(request);
    if (is_needed && request->action == JOIN_DETACH)
        release_ledger();
    return is_needed ? JOIN_DONE : JOIN_UNCHANGED;
}

/* The stub calls this on a thread of its own. */
EXPORT void cumemtrace_serve_request(struct join_request *request)
{
    struct error error;
    lock_take(&lock);
    request->outcome = serve(request, &error);
    lock_release(&lock);
    if (request->outcome == JOIN_REFUSED)
        snprintf(request->answer, sizeof request->answer, "%s", error.message);
}

/* The Python package calls this without the GIL. It gives 0, or 1 and the reason. */
EXPORT int cumemtrace_join(char *reason, size_t size)
{
    struct error error = {""};
    lock_take(&lock);
    bool did_trace_itself = traces_itself;
    traces_itself = true;
    bool is_tracing = gate_is_open() || start(NULL, &error);
    traces_itself = is_tracing || did_trace_itself;
    if (is_tracing)
        frameworks_use_all_adapters();
    lock_release(&lock);
    snprintf(reason, size, "%s", error.message);
    return !is_tracing;
}
