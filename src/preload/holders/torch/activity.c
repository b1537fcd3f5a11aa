#include "preload/holders/torch/activity.h"

#include "common/clock.h"
#include "common/lock.h"
#include "common/util.h"
#include "preload/holders/interpreter.h"
#include "preload/system/dynamic_section.h"
#include "preload/system/events.h"

#include <stdatomic.h>

enum {
    PAUSE_NS = 50000,
    PATIENCE_NS = 20000000,
};

enum stage {
    STAGE_OUTSIDE,
    STAGE_OPERATING, /* PyTorch has let go of the GIL. */
    STAGE_RETURNING, /* It has asked to get it back. */
    STAGE_COUNT,
};

typedef int setter(object *tensor, object *value, void *closure);

/* Each thread counts itself, so that a forked child knows what is left. */
static __thread enum stage own_stage;
static __thread int own_assignments, own_destructors;
static _Atomic int threads_at[STAGE_COUNT], assignments, destructors;
static setter *assign_gradient;
static uint64_t watched_since;

static struct dl_phdr_info module;
static struct getter *getters;
static _Atomic bool has_tried, is_watching;
/* Each watch counts from zero, since a thread may have left its stage unseen after the last one. */
static _Atomic unsigned watches;
static __thread unsigned own_watch;

static enum stage counted_stage(void)
{
    return own_watch == watches ? own_stage : STAGE_OUTSIDE;
}

static void forget_other_threads(void)
{
    for (enum stage stage = STAGE_OPERATING; stage < STAGE_COUNT; stage++)
        threads_at[stage] = stage == counted_stage();
    assignments = own_assignments;
    destructors = own_destructors;
}
ON_EVENT(PROCESS_FORKED, forget_other_threads);

static void move_to(enum stage stage)
{
    if (stage != STAGE_OUTSIDE)
        threads_at[stage]++;
    if (counted_stage() != STAGE_OUTSIDE)
        threads_at[own_stage]--;
    own_stage = stage;
    own_watch = watches;
}

static int others_at(enum stage stage)
{
    return threads_at[stage] - (counted_stage() == stage);
}

/* PyTorch's own threads let go of the GIL for good, and work only while a caller waits for them. */
static void *release_gil(void)
{
    move_to(python_frames_top() ? STAGE_OPERATING : STAGE_OUTSIDE);
    return cpython.PyEval_SaveThread();
}

static void regain_gil(void *thread)
{
    move_to(STAGE_RETURNING);
    cpython.PyEval_RestoreThread(thread);
    move_to(STAGE_OUTSIDE);
}

/* The old gradient's finalizers run in here, and a walk may begin in one of those. */
static int count_assignment(object *tensor, object *value, void *closure)
{
    own_assignments++, assignments++;
    int result = assign_gradient(tensor, value, closure);
    own_assignments--, assignments--;
    return result;
}

static void count_destructor(object *value)
{
    own_destructors++, destructors++;
    cpython._Py_Dealloc(value);
    own_destructors--, destructors--;
}

static bool replace_setter(setter *old, setter *new)
{
    for (struct getter *each = getters; each->name; each++)
        if (each->set == (void *)old && !dynamic_store(&module, &each->set, (void *)new))
            return false;
    return true;
}

static bool redirect(object *class)
{
    const struct getter *gradient = getter_of(class, "grad");
    if (!gradient || !gradient->set || !loader_find((uintptr_t)gradient->set, &module) ||
        !dynamic_slot(&module, "PyEval_SaveThread"))
        return false;
    assign_gradient = (setter *)gradient->set;
    getters = (struct getter *)as_type(class)->getters;
    if (!replace_setter(assign_gradient, count_assignment))
        return false;
    watches++;
    threads_at[STAGE_OPERATING] = threads_at[STAGE_RETURNING] = 0;
    watched_since = clock_ns(CLOCK_MONOTONIC);
    /* In this order, no thread can be counted in and never out. */
    return dynamic_redirect(&module, "_Py_Dealloc", (void *)count_destructor) &&
           dynamic_redirect(&module, "PyEval_RestoreThread", (void *)regain_gil) &&
           dynamic_redirect(&module, "PyEval_SaveThread", (void *)release_gil);
}

/* After detach, PyTorch's calls no longer pass through the tracer. */
static void end_watch(void)
{
    if (!is_watching || !replace_setter(count_assignment, assign_gradient))
        return;
    dynamic_redirect(&module, "PyEval_SaveThread", (void *)cpython.PyEval_SaveThread);
    dynamic_redirect(&module, "PyEval_RestoreThread", (void *)cpython.PyEval_RestoreThread);
    dynamic_redirect(&module, "_Py_Dealloc", (void *)cpython._Py_Dealloc);
    is_watching = has_tried = false;
}
ON_EVENT(TRACER_STOPPED, end_watch);

bool activity_watch(void)
{
    object *class = has_tried ? NULL : module_item("torch._C", "TensorBase");
    if (has_type_flag(class, TYPE_IS_TYPE) && !atomic_exchange(&has_tried, true))
        is_watching = redirect(class);
    /* Where there is no GIL, another thread may begin an operation at any moment. */
    return is_watching && !python_layout.is_free_threaded;
}

bool activity_in_operation(void)
{
    return others_at(STAGE_OPERATING) > 0;
}

uint64_t activity_settle(bool has_other_threads)
{
    uint64_t began = clock_ns(CLOCK_MONOTONIC), now = began;
    uint64_t earliest = has_other_threads ? watched_since + PATIENCE_NS : 0;
    while (now < earliest || (activity_in_operation() && now < began + PATIENCE_NS)) {
        lock_pause(PAUSE_NS);
        now = clock_ns(CLOCK_MONOTONIC);
    }
    return now - began;
}

bool activity_in_destructor(void)
{
    return destructors > 0;
}

/* A thread only ever moves on to the later stage, so in this order none is missed. */
bool activity_may_drop_gradient(void)
{
    return assignments || activity_in_operation() || others_at(STAGE_RETURNING) > 0;
}
