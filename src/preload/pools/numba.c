/* Numba frees an array some time after the program has dropped it. So each array is a pool block
 * that fills its own segment, and the block ends when the free is queued. Numba makes that
 * moment's finalizer with one function, which is wrapped in C and so adds no frame. */
#include "preload/pools/adapter.h"
#include "preload/pools/python_api.h"
#include "preload/process/tracer.h"
#include "preload/system/exports.h"

#define MAKER "_alloc_finalizer"

/* Its arguments are (memory_manager, ptr, alloc_key, size). */
enum {
    ADDRESS_ARGUMENT = 2,
    SIZE_ARGUMENT = 3
};

static struct pool_ref *const pool = &known_pools[POOL_NUMBA];
static _Atomic bool is_bound;

/* `self` is Numba's finalizer and the address. */
EVERY_CALL static object *finalize(object *self, object *arguments, object *keywords)
{
    pool_on_free(pool, py.PyLong_AsSize_t(py.PyTuple_GetItem(self, 1)));
    return py.PyObject_Call(py.PyTuple_GetItem(self, 0), arguments, keywords);
}

/* Null if the arguments are not those of a block. */
static object *wrap(object *finalizer, object *arguments)
{
    static const struct method method = {"core", finalize, TAKES_KEYWORDS, NULL};
    object *size = py.PyTuple_GetItem(arguments, SIZE_ARGUMENT);
    object *address =
        size ? py.PyNumber_Long(py.PyTuple_GetItem(arguments, ADDRESS_ARGUMENT)) : NULL;
    object *both = address ? py.PyTuple_Pack(2, finalizer, address) : NULL;
    object *wrapper = both ? py.PyCFunction_NewEx(&method, both, NULL) : NULL;
    size_t bytes = wrapper ? python_api_number(size) : 0;
    bool is_block = bytes && pool_on_whole_segment(pool, py.PyLong_AsSize_t(address), bytes);
    py.Py_DecRef(both);
    py.Py_DecRef(address);
    if (USUALLY(is_block))
        return wrapper;
    py.Py_DecRef(wrapper);
    py.PyErr_Clear();
    return NULL;
}

/* `self` is Numba's function. If its arguments have changed, its result is left as it is. */
EVERY_CALL static object *make_finalizer(object *self, object *arguments, object *keywords)
{
    object *finalizer = py.PyObject_Call(self, arguments, keywords);
    object *wrapper = finalizer ? wrap(finalizer, arguments) : NULL;
    if (!wrapper)
        return finalizer;
    py.Py_DecRef(finalizer);
    return wrapper;
}

static int bind(void *unused)
{
    (void)unused;
    static const struct method method = {MAKER, make_finalizer, TAKES_KEYWORDS, NULL};
    object *driver =
        py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "numba.cuda.cudadrv.driver");
    object *maker = driver && !is_bound ? py.PyObject_GetAttrString(driver, MAKER) : NULL;
    object *wrapper = maker ? py.PyCFunction_NewEx(&method, maker, NULL) : NULL;
    if (wrapper)
        is_bound = py.PyObject_SetAttrString(driver, MAKER, wrapper) == 0;
    py.Py_DecRef(wrapper);
    py.Py_DecRef(maker);
    py.PyErr_Clear();
    return 0;
}

/* Numba calls cuInit before its first array, but without the GIL. The main thread binds for it. */
static void bind_soon(void)
{
    if (!is_bound && exports_find("PyInit__helperlib") && python_api_find() &&
        py.Py_IsInitialized())
        py.Py_AddPendingCall(bind, NULL);
}

POOL_ADAPTER(NUMBA, .on_cuda_start = bind_soon);
