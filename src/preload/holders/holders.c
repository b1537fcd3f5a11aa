#include "preload/holders/holders.h"

#include "common/clock.h"
#include "common/lock.h"
#include "common/units.h"
#include "ledger/holders.h"
#include "ledger/moments/moments.h"
#include "preload/holders/interpreter.h"
#include "preload/holders/kinds/looks.h"
#include "preload/holders/pool_limits.h"
#include "preload/holders/torch/activity.h"
#include "preload/holders/torch/lightning.h"
#include "preload/holders/walk.h"
#include "preload/process/dump.h"
#include "preload/process/tracer.h"
#include "preload/python/frames.h"
#include "preload/system/events.h"
#include "preload/system/thread.h"
#include "recording/walk_request.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* The reasons to get the GIL. */
enum wish {
    WISH_SET_UP = 1 << 0,
    WISH_PILE = 1 << 1,
    WISH_FAILURE = 1 << 2,
    WISH_READER = 1 << 3,
    WISH_EXIT = 1 << 4,
    WISH_PROGRAM = 1 << 5,
    WISH_LOOK = 1 << 6,
};

/* The walks may take this much of a run, or while that is more, an allowance by what they are for.
 * So a short run gets its holders, and the cheap and the urgent walks are the last to be left out.
 */
enum {
    RUN_PER_WALK_TIME = 125,
    ALLOWANCE_FOR_REST_NS = 500000000,
    ALLOWANCE_FOR_NAMES_NS = 1000000000,
    ALLOWANCE_FOR_URGENT_NS = 2000000000,
    PAUSE_NS = 200000,
    HEAD_START_NS = 50000000,
    MOST_PAUSES = 25000,
    MOST_PAUSES_FOR_DUMP = 1000,
    PAUSES_FOR_HELPER = 100,
    ALLOWANCE_FOR_HELPERS_NS = 200000000,
    RUN_PER_WAIT_FOR_HELPERS = 1000,
    TAKES_ARGUMENTS = 1, /* METH_VARARGS */
};

_Atomic bool holders_are_due = true;

/* These two are the interpreter's, and outlive a fork. */
static _Atomic bool is_exit_hooked, is_torch_observed;
static _Atomic bool is_closed; /* Python has begun to exit. */

static struct schedule {
    struct lock start_lock;
    _Atomic bool is_started, is_listening, has_been_asked, has_main_ended;
    _Atomic unsigned wishes;
    _Atomic bool is_call_pending, is_helper_waiting, is_walking, is_dump_wanted;
    _Atomic int visitors;    /* threads of ours that have the GIL or wait for it */
    _Atomic int users;       /* threads that may use the ledger from outside a hook */
    _Atomic uint64_t waited; /* by the program's threads, for helpers to begin */
    _Atomic bool has_piled, has_torch, has_cupy;
    /* Only the thread that walks uses these. */
    uint64_t spent, names_time, rest_time; /* of the processor */
    uint64_t paused;                       /* by the clock, which is more on a busy machine */
} state;

static void forget_parent(void)
{
    state = (struct schedule){0};
    holders_are_due = true;
}
ON_EVENT(PROCESS_FORKED, forget_parent);

/* With the GIL. */

static bool can_afford(uint64_t time, uint64_t allowance)
{
    uint64_t total = state.spent + time;
    double slowdown = state.spent ? (double)state.paused / (double)state.spent : 1;
    return total <= allowance ||
           (double)total * slowdown * RUN_PER_WALK_TIME <= (double)tracer_time();
}

/* False if backward() was in the way. */
static bool walk_within_budget(unsigned wishes, bool is_inside_call)
{
    bool is_urgent = wishes & ~(unsigned)WISH_PILE, is_free = wishes & WISH_PROGRAM;
    /* What piled up only at the start, as a model does, is no reason to search for all the rest. */
    bool is_for_piles = !is_urgent || (wishes == WISH_EXIT && !ledger_is_piling(tracer.ledger));
    if (!is_free &&
        !can_afford(state.names_time, is_urgent ? ALLOWANCE_FOR_URGENT_NS : ALLOWANCE_FOR_NAMES_NS))
        return true;
    struct walk_order order = {is_for_piles ? REACH_FOR_PILES : REACH_EVERYTHING,
                               wishes & WISH_FAILURE, is_inside_call,
                               .is_at_exit = wishes & WISH_EXIT};
    if (!is_free && !can_afford(state.names_time + state.rest_time,
                                is_urgent ? ALLOWANCE_FOR_URGENT_NS : ALLOWANCE_FOR_REST_NS))
        order.reach = REACH_NAMES;
    uint64_t began = clock_ns(CLOCK_MONOTONIC);
    struct walk_outcome outcome = walk_heap(tracer.ledger, order);
    state.paused += is_free ? 0 : clock_ns(CLOCK_MONOTONIC) - began;
    pool_limits_record(tracer.ledger, state.has_torch, state.has_cupy);
    state.spent += is_free ? 0 : outcome.names_time + outcome.rest_time;
    state.names_time = outcome.names_time;
    state.rest_time = outcome.rest_time ? outcome.rest_time : state.rest_time;
    return !outcome.met_backward;
}

static void serve(unsigned wishes, bool is_inside_call);

static object *none(void)
{
    cpython.Py_IncRef(cpython._Py_NoneStruct);
    return cpython._Py_NoneStruct;
}

/* The locals are gone by now, but the modules are whole. */
static object *at_python_exit(object *self, object *arguments)
{
    (void)self, (void)arguments;
    state.users++;
    if (state.has_torch)
        serve(WISH_LOOK, true);
    is_closed = true;
    if (state.visitors) {
        void *thread = cpython.PyEval_SaveThread();
        while (state.visitors)
            lock_pause(PAUSE_NS);
        cpython.PyEval_RestoreThread(thread);
    }
    if (state.is_started && (state.has_piled || ledger_is_piling(tracer.ledger)))
        serve(WISH_EXIT, true);
    if (state.is_started) {
        ledger_check_graphs(tracer.ledger, false);
        lightning_read_rank();
    }
    state.users--;
    return none();
}

/* PyTorch calls this with the GIL and without its lock, before the error unwinds any frame. The
 * arguments are the device, the request, the most that it may reserve, and what is free. */
static object *at_torch_failure(object *self, object *arguments)
{
    (void)self;
    uint64_t device, allowed;
    if (state.is_started && read_number(tuple_item(arguments, 0), &device) &&
        read_number(tuple_item(arguments, 2), &allowed))
        ledger_pool_cap(tracer.ledger, (int)device, allowed);
    serve(0, true);
    return none();
}

static void register_function(const char *module, const char *registrar,
                              const struct method *method)
{
    object *function = cpython.PyCFunction_NewEx(method, NULL, NULL);
    if (function)
        cpython.Py_DecRef(call_native(module_item(module, registrar), function));
    cpython.Py_DecRef(function);
}

static void set_up(void)
{
    static const struct method exit_method = {"cumemtrace", at_python_exit, TAKES_ARGUMENTS, NULL};
    static const struct method failure_method = {"cumemtrace", at_torch_failure, TAKES_ARGUMENTS,
                                                 NULL};
    if (!atomic_exchange(&is_exit_hooked, true)) {
        if (!module_item("atexit", "register"))
            cpython.Py_DecRef(cpython.PyImport_ImportModule("atexit"));
        cpython.PyErr_Clear();
        register_function("atexit", "register", &exit_method);
    }
    if (state.has_torch)
        activity_watch();
    if (state.has_torch && !atomic_exchange(&is_torch_observed, true))
        register_function("torch._C", "_cuda_attach_out_of_memory_observer", &failure_method);
    cpython.PyErr_Clear();
}

static void serve_if_started(unsigned wishes, bool is_inside_call)
{
    if (!state.is_started || (is_closed && wishes != WISH_EXIT) ||
        cpython.PyInterpreterState_Get() != cpython.PyInterpreterState_Main())
        return;
    int saved = errno;
    object *error[3];
    cpython.PyErr_Fetch(&error[0], &error[1], &error[2]);
    set_up();
    lightning_read_rank();
    /* If another thread is walking, it finds the wishes as it ends. */
    unsigned postponed = 0;
    while ((wishes || state.wishes) && !atomic_exchange(&state.is_walking, true)) {
        wishes = (wishes | atomic_exchange(&state.wishes, 0)) & ~(unsigned)WISH_SET_UP;
        unsigned others = wishes & ~(unsigned)WISH_LOOK;
        if (others && !walk_within_budget(others, is_inside_call))
            postponed |= wishes & (WISH_PILE | WISH_FAILURE);
        if (wishes & WISH_LOOK)
            looks_take(is_inside_call);
        state.is_walking = false;
        if (wishes & WISH_READER)
            walk_request_answer(tracer.writer.header);
        wishes = 0;
    }
    /* The call that is pending on the main thread may come after backward() has returned. */
    if (state.is_call_pending)
        state.wishes |= postponed;
    cpython.PyErr_Restore(error[0], error[1], error[2]);
    errno = saved;
}

SELDOM static void serve(unsigned wishes, bool is_inside_call)
{
    state.users++;
    serve_if_started(wishes, is_inside_call);
    state.users--;
}

EVERY_CALL void holders_serve(void)
{
    if (RARELY(state.wishes))
        serve(0, true);
}

/* Getting the GIL. */

/* A process whose main thread has ended lives until its last one does, which must not be ours. */
static void dismiss_listener(void *unused)
{
    (void)unused;
    state.users++;
    state.has_main_ended = true;
    for (int i = 0; state.is_started && state.is_listening && i < MOST_PAUSES; i++) {
        walk_request_send(tracer.writer.header);
        lock_pause(PAUSE_NS);
    }
    state.users--;
}

static void watch_main_thread(void)
{
    static pthread_key_t key;
    static bool has_key;
    has_key = has_key || pthread_key_create(&key, dismiss_listener) == 0;
    if (has_key)
        pthread_setspecific(key, &key);
}

static int on_main_thread(void *unused)
{
    (void)unused;
    watch_main_thread();
    state.is_call_pending = false;
    serve(0, false);
    return 0;
}

/* Python's exit waits for the visitors, so none can meet an interpreter that is half gone. It runs
 * the pending calls first, one of which has put that wait in place. */
static void visit(unsigned wishes, bool is_inside_call, _Atomic bool *is_waiting)
{
    state.visitors++;
    bool may_enter = !is_closed && cpython.Py_IsInitialized();
    int before = may_enter ? cpython.PyGILState_Ensure() : 0;
    if (is_waiting)
        *is_waiting = false;
    if (may_enter) {
        serve(wishes, is_inside_call);
        cpython.PyGILState_Release(before);
    }
    state.visitors--;
}

static void *on_helper_thread(void *unused)
{
    (void)unused;
    visit(0, true, &state.is_helper_waiting);
    return NULL;
}

static void wish_for(unsigned wishes, bool needs_helper)
{
    if (is_closed || !cpython.Py_IsInitialized())
        return;
    state.wishes |= wishes;
    if (wishes & WISH_PILE)
        state.has_piled = true;
    if (!atomic_exchange(&state.is_call_pending, true) &&
        cpython.Py_AddPendingCall(on_main_thread, NULL) != 0)
        state.is_call_pending = false;
    if (needs_helper && !atomic_exchange(&state.is_helper_waiting, true)) {
        if (!thread_start(on_helper_thread))
            state.is_helper_waiting = false;
        sched_yield();
    }
}

/* On a busy machine the thread could end, and its locals with it, before the helper has a turn. */
static void let_helper_begin(void)
{
    uint64_t allowed = MAX(ALLOWANCE_FOR_HELPERS_NS, tracer_time() / RUN_PER_WAIT_FOR_HELPERS);
    for (int i = 0; state.is_helper_waiting && i < PAUSES_FOR_HELPER && state.waited < allowed;
         i++) {
        state.waited += PAUSE_NS;
        lock_pause(PAUSE_NS);
    }
}

/* A thread with no Python frames works for one that has, such as a caller of backward(). */
static void wish_from_hook(unsigned wishes)
{
    bool needs_helper = tracer_learn_thread_id() != (uint32_t)tracer.pid && python_frames_top();
    wish_for(wishes, needs_helper);
    if (needs_helper && wishes & (WISH_PILE | WISH_FAILURE) && !cpython.PyGILState_Check())
        let_helper_begin();
}

/* A helper gets the GIL while the main thread is in PyTorch, where less can be read. So the main
 * thread has the first turn. */
static void wish_for_reader(const struct rec_header *header, uint32_t answers)
{
    wish_for(WISH_READER, !state.has_torch);
    if (!state.has_torch)
        return;
    walk_request_wait(header, answers, clock_ns(CLOCK_MONOTONIC) + HEAD_START_NS);
    if (state.wishes & WISH_READER)
        wish_for(0, true);
}

/* Readers and dumps. This thread never waits for the GIL itself, so a dump is made even if another
 * thread is stuck with it. */
static void *listen_for_readers(void *unused)
{
    (void)unused;
    struct rec_header *header = tracer.writer.header;
    while (walk_request_await(header) && state.is_started && !state.has_main_ended) {
        state.has_been_asked = true;
        uint32_t before = __atomic_load_n(&header->walk_answers, __ATOMIC_ACQUIRE);
        if (is_closed)
            walk_request_answer(header);
        else
            wish_for_reader(header, before);
        if (state.is_dump_wanted)
            walk_request_wait(header, before, clock_ns(CLOCK_MONOTONIC) + WALK_PATIENCE_NS);
        if (atomic_exchange(&state.is_dump_wanted, false))
            dump_now();
    }
    state.is_listening = false;
    return NULL;
}

/* Safe in a signal handler. */
static bool take_over_dump(void)
{
    if (!state.is_listening || is_closed)
        return false;
    state.is_dump_wanted = true;
    /* On a busy machine, a listener that has just been started may not be asleep yet. */
    for (int i = 0; i < MOST_PAUSES_FOR_DUMP; i++) {
        if (walk_request_send(tracer.writer.header))
            return true;
        if (state.has_been_asked || !state.is_listening)
            break;
        lock_pause(PAUSE_NS);
    }
    return !atomic_exchange(&state.is_dump_wanted, false);
}

static bool start(void)
{
    if (state.is_started)
        return true;
    if (!tracer_ledger() || !python_frames_are_readable())
        return false;
    static _Atomic bool cannot_start;
    bool is_bound = !cannot_start && interpreter_bind();
    cannot_start = !is_bound;
    lock_take(&state.start_lock);
    if (!state.is_started && is_bound && ledger_watch_piles(tracer.ledger, &holders_are_due)) {
        state.is_started = true;
        state.is_listening = thread_start(listen_for_readers);
        dump_hand_over_to(take_over_dump);
    }
    lock_release(&state.start_lock);
    return state.is_started;
}

SELDOM void holders_attend(void)
{
    int saved = errno;
    holders_are_due = false;
    bool was_started = state.is_started;
    if (start())
        wish_from_hook(was_started ? WISH_PILE : WISH_SET_UP);
    errno = saved;
}

/* These pools free their cache and try again, so only their own failure counts. */
void holders_after_failure(const struct failed_alloc *failure)
{
    int saved = errno;
    if ((failure->request.key.pool || !(state.has_torch || state.has_cupy)) && state.is_started)
        wish_from_hook(WISH_FAILURE);
    errno = saved;
}

void holders_notice_pool(const char *name)
{
    int saved = errno;
    if (strcmp(name, "CuPy") == 0)
        state.has_cupy = true;
    if (strcmp(name, "PyTorch") == 0) {
        state.has_torch = true;
        if (state.is_started)
            wish_from_hook(WISH_SET_UP);
    }
    errno = saved;
}

void holders_before_backward(void)
{
    if (state.is_started)
        ledger_check_graphs(tracer.ledger, true);
}

void holders_look_soon(void)
{
    int saved = errno;
    if (state.is_started)
        wish_from_hook(WISH_LOOK);
    errno = saved;
}

/* The engine has not begun, so this thread counts as being between two bytecodes. */
void holders_look_now(void)
{
    int saved = errno;
    if (state.is_started && python_frames_top())
        visit(WISH_LOOK, false, NULL);
    errno = saved;
}

void holders_find_now(void)
{
    int saved = errno;
    /* The walk in progress may be this thread's own, whose last reference ran a finalizer. */
    for (int i = 0; state.is_walking && i < MOST_PAUSES; i++)
        lock_pause(PAUSE_NS);
    if (state.is_started)
        visit(WISH_PROGRAM, true, NULL);
    errno = saved;
}

void holders_run_with_gil(void (*task)(void))
{
    if (!start())
        return;
    wish_for(WISH_SET_UP, false);
    state.visitors++;
    if (!is_closed && cpython.Py_IsInitialized()) {
        int before = cpython.PyGILState_Ensure();
        serve(0, true);
        task();
        cpython.PyGILState_Release(before);
    }
    state.visitors--;
}

bool holders_stop(void)
{
    state.is_started = false;
    walk_request_send(tracer.writer.header);
    if (state.users || state.is_listening)
        return false;
    state.wishes = 0;
    state.spent = state.paused = 0;
    state.waited = 0;
    state.has_piled = state.has_been_asked = false;
    holders_are_due = true;
    return true;
}
