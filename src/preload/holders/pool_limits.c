#include "preload/holders/pool_limits.h"

#include "ledger/holders.h"
#include "preload/driver/driver.h"
#include "preload/holders/interpreter.h"

static double torch_fraction(int device)
{
    object *index = cpython.PyLong_FromLong(device);
    object *answer =
        index ? call_native(module_item("torch._C", "_cuda_getMemoryFraction"), index) : NULL;
    double fraction = answer ? cpython.PyFloat_AsDouble(answer) : 0;
    cpython.PyErr_Clear();
    cpython.Py_DecRef(answer);
    cpython.Py_DecRef(index);
    return fraction > 0 && fraction < 1 ? fraction : 0;
}

static uint64_t cupy_limit(void)
{
    object *pool = module_item("cupy", "_default_memory_pool");
    object *class = pool ? base_named(type_of(pool), "cupy.cuda.memory.MemoryPool") : NULL;
    object *method = class && class == type_of(pool) ? class_item(class, "get_limit") : NULL;
    /* An extension's own class cannot be changed, so the method is CuPy's. */
    uint64_t limit =
        method ? take_number(cpython.PyObject_CallFunctionObjArgs(method, pool, NULL)) : 0;
    cpython.PyErr_Clear();
    return limit;
}

/* Only the thread's own device is asked about, since a question about another may switch to it. */
void pool_limits_record(struct ledger *ledger, bool has_torch, bool has_cupy)
{
    int device = has_torch || has_cupy ? driver_current().device : NO_DEVICE;
    if (device != NO_DEVICE)
        ledger_limit(ledger, device, has_cupy ? cupy_limit() : 0,
                     has_torch ? torch_fraction(device) : 0);
}
