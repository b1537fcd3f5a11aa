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

typedef int setter(object *tensor, object *value, void *closure);

/* Each thread counts itself, so that a forked child knows what is left. */
static __thread unsigned own_assignments, own_destructors;
/* An operation lasts until its thread has the GIL again. These are changed only under the GIL. */
static _Atomic unsigned operations, returns_ended, assignments, destructors;
/* A thread has asked for the GIL back, after an operation or after anything else. */
static _Atomic unsigned returns_begun, other_returns;
static setter *assign_gradient;
static uint64_t watched_since;

static struct dl_phdr_info module;
static struct getter *getters;
static _Atomic bool has_tried, is_watching;
/* Each watch counts from zero, since an operation may have ended unseen after the last one. */
static _Atomic unsigned watches;
static __thread unsigned operation_watch; /* 0 unless the thread is in an operation */

static bool is_operating(void)
{
    return (operation_watch != 0) & (operation_watch == watches);
}

static void forget_other_threads(void)
{
    operations = is_operating();
    returns_begun = returns_ended = other_returns = 0;
    assignments = own_assignments;
    destructors = own_destructors;
}
ON_EVENT(PROCESS_FORKED, forget_other_threads);

/* This runs several times in each operation, and the GIL spares it a barrier. */
static void add_under_gil(_Atomic unsigned *counter, int change)
{
    if (RARELY(python_layout.is_free_threaded)) {
        *counter += (unsigned)change;
        return;
    }
    unsigned value = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, value + (unsigned)change, memory_order_relaxed);
}

static void set_operating(bool operates)
{
    add_under_gil(&operations, operates - is_operating());
    operation_watch = operates ? watches : 0;
}

/* PyTorch's own threads let go of the GIL for good, and work only while a caller waits for them. */
EVERY_CALL static void *release_gil(void)
{
    set_operating(python_frames_top_of(cpython.PyThreadState_Get()) != NULL);
    return cpython.PyEval_SaveThread();
}

EVERY_CALL static void regain_gil(void *thread)
{
    if (USUALLY(is_operating())) {
        returns_begun++;
        cpython.PyEval_RestoreThread(thread);
        add_under_gil(&returns_ended, 1);
        set_operating(false);
    } else {
        other_returns++;
        cpython.PyEval_RestoreThread(thread);
        other_returns--;
    }
}

/* The old gradient's finalizers run in here, and a walk may begin in one of those. */
static int count_assignment(object *tensor, object *value, void *closure)
{
    own_assignments++, add_under_gil(&assignments, 1);
    int result = assign_gradient(tensor, value, closure);
    own_assignments--, add_under_gil(&assignments, -1);
    return result;
}

EVERY_CALL static void count_destructor(object *value)
{
    own_destructors++, add_under_gil(&destructors, 1);
    cpython._Py_Dealloc(value);
    own_destructors--, add_under_gil(&destructors, -1);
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
    operations = 0;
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
    return (int)(operations - is_operating() - (returns_begun - returns_ended)) > 0;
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

bool activity_may_drop_gradient(void)
{
    return assignments || operations > is_operating() || other_returns;
}
