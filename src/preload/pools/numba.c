/* Numba frees an array some time after the program has dropped it. So each array is a pool block
 * that fills its own segment, and the block ends when the free is queued. A stream or an event
 * counts as kept from then on. Numba makes that moment's finalizers with four functions, which are
 * wrapped in C and so add no frame. */
#include "common/text.h"
#include "preload/pools/adapter.h"
#include "preload/pools/python_api.h"
#include "preload/process/tracer.h"
#include "preload/python/frames.h"
#include "preload/system/exports.h"

/* An array's maker gets (memory_manager, ptr, alloc_key, size, ...), and the others get
 * (deallocations, handle). */
enum {
    HANDLE_ARGUMENT = 1,
    ADDRESS_ARGUMENT = 2,
    SIZE_ARGUMENT = 3
};

static struct pool_ref *const pool = &known_pools[POOL_NUMBA];
static _Atomic bool is_bound;

/* In a finalizer's wrapper, `self` is a tuple of Numba's own and these. */
enum {
    ADDRESS_ITEM = 1, /* or the handle */
    RESOURCE_ITEM = 2 /* of a handle */
};

static size_t item_of(object *self, ptrdiff_t item)
{
    return py.PyLong_AsSize_t(py.PyTuple_GetItem(self, item));
}

EVERY_CALL static object *drop_array(object *self, object *arguments, object *keywords)
{
    pool_on_free(pool, item_of(self, ADDRESS_ITEM));
    return py.PyObject_Call(py.PyTuple_GetItem(self, 0), arguments, keywords);
}

/* CUDA goes on charging for the handle, so it stays in the books. The new entry ends the old one.
 */
static void book_anew_as_kept(struct block_key key)
{
    struct rec_block handle;
    struct rec_account account;
    if (!tracer_ledger() || !ledger_find(tracer.ledger, key, &handle, &account))
        return;
    struct call_facts facts = tracer_facts(NUMBA_QUEUE_CALL, NO_STACKS);
    facts.where = account.where;
    facts.time = tracer_time();
    ledger_alloc(tracer.ledger, &facts,
                 &(struct new_block){key, 0, handle.context, account.device, ACCOUNT_KEPT, false});
    /* The ledger takes the flag to mean a keep scope, which keeps nothing until it has ended. */
    if (!this_thread.keep_depth)
        ledger_end_keep_scope(tracer.ledger, facts.thread);
}

static object *drop_handle(object *self, object *arguments, object *keywords)
{
    int saved;
    enum resource resource = (enum resource)item_of(self, RESOURCE_ITEM);
    if (tracer_enter(&saved)) {
        book_anew_as_kept((struct block_key){item_of(self, ADDRESS_ITEM), resource, 0});
        tracer_leave(saved);
    }
    return py.PyObject_Call(py.PyTuple_GetItem(self, 0), arguments, keywords);
}

/* If the maker's arguments have changed, its result is left as it is. */
static object *choose(object *finalizer, object *wrapper, bool is_known)
{
    py.Py_DecRef(is_known ? finalizer : wrapper);
    if (RARELY(!is_known))
        py.PyErr_Clear();
    return is_known ? wrapper : finalizer;
}

/* In these, `self` is Numba's maker. */
EVERY_CALL static object *make_for_array(object *self, object *arguments, object *keywords)
{
    static const struct method method = {"core", drop_array, TAKES_KEYWORDS, NULL};
    object *finalizer = py.PyObject_Call(self, arguments, keywords);
    if (!finalizer)
        return NULL;
    size_t size = python_api_number(py.PyTuple_GetItem(arguments, SIZE_ARGUMENT));
    object *address =
        size ? py.PyNumber_Long(py.PyTuple_GetItem(arguments, ADDRESS_ARGUMENT)) : NULL;
    object *items = address ? py.PyTuple_Pack(2, finalizer, address) : NULL;
    object *wrapper = items ? py.PyCFunction_NewEx(&method, items, NULL) : NULL;
    bool is_known = wrapper && pool_on_whole_segment(pool, py.PyLong_AsSize_t(address), size);
    py.Py_DecRef(items);
    py.Py_DecRef(address);
    return choose(finalizer, wrapper, is_known);
}

/* Some versions keep it in a ctypes pointer. */
static size_t number_of_handle(object *handle)
{
    object *value = handle ? py.PyObject_GetAttrString(handle, "value") : NULL;
    py.PyErr_Clear();
    size_t number = python_api_number(value ?: handle);
    py.Py_DecRef(value);
    return number;
}

static object *make_for_handle(object *self, object *arguments, object *keywords,
                               enum resource resource)
{
    static const struct method method = {"core", drop_handle, TAKES_KEYWORDS, NULL};
    object *finalizer = py.PyObject_Call(self, arguments, keywords);
    if (!finalizer)
        return NULL;
    size_t handle = number_of_handle(py.PyTuple_GetItem(arguments, HANDLE_ARGUMENT));
    struct block_key key = {handle, resource, 0};
    object *items = tracer_ledger() && ledger_find(tracer.ledger, key, NULL, NULL)
                        ? py.Py_BuildValue("(OKi)", finalizer, (unsigned long long)handle, resource)
                        : NULL;
    object *wrapper = items ? py.PyCFunction_NewEx(&method, items, NULL) : NULL;
    py.Py_DecRef(items);
    return choose(finalizer, wrapper, wrapper != NULL);
}

static object *make_for_stream(object *self, object *arguments, object *keywords)
{
    return make_for_handle(self, arguments, keywords, RESOURCE_STREAM);
}

static object *make_for_event(object *self, object *arguments, object *keywords)
{
    return make_for_handle(self, arguments, keywords, RESOURCE_EVENT);
}

static int wrap_makers(void *unused)
{
    (void)unused;
    static const struct method makers[] = {
        {"_alloc_finalizer", make_for_array, TAKES_KEYWORDS, NULL},
        {"_hostalloc_finalizer", make_for_array, TAKES_KEYWORDS, NULL},
        {"_stream_finalizer", make_for_stream, TAKES_KEYWORDS, NULL},
        {"_event_finalizer", make_for_event, TAKES_KEYWORDS, NULL},
    };
    object *driver =
        py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "numba.cuda.cudadrv.driver");
    if (!driver || is_bound)
        return 0;
    for (const struct method *maker = makers; maker < makers + COUNT_OF(makers); maker++) {
        object *original = py.PyObject_GetAttrString(driver, maker->name);
        object *wrapper = original ? py.PyCFunction_NewEx(maker, original, NULL) : NULL;
        if (wrapper && py.PyObject_SetAttrString(driver, maker->name, wrapper) == 0)
            is_bound = true;
        py.Py_DecRef(wrapper);
        py.Py_DecRef(original);
        py.PyErr_Clear();
    }
    return 0;
}

static bool is_called_by_numba(void)
{
    const void *frame = python_frames_are_readable() ? python_frames_top() : NULL;
    struct python_place place;
    char file[REC_MAX_TEXT] = "";
    if (python_frames_read(&frame, &place))
        python_place_file(&place, file, sizeof file);
    return ends_with(file, "numba/cuda/cudadrv/driver.py");
}

/* Numba calls cuInit before its first array, with no GIL and no native lock, so its thread can wait
 * for the GIL. Any other caller may hold a lock, and leaves the work to the main thread. */
static void bind_soon(void)
{
    if (is_bound || !exports_find("PyInit__helperlib") || !python_api_find() ||
        !py.Py_IsInitialized())
        return;
    if (!is_called_by_numba()) {
        py.Py_AddPendingCall(wrap_makers, NULL);
        return;
    }
    int state = py.PyGILState_Ensure();
    this_thread.inside--; /* The collector may run, and free what the program has dropped. */
    wrap_makers(NULL);
    this_thread.inside++;
    py.PyGILState_Release(state);
}

POOL_ADAPTER(NUMBA, .on_cuda_start = bind_soon);
