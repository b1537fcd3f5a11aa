/* A loader's iterator orders each batch with one method, which is wrapped in C and so adds no
 * frame.
 */
#include "preload/pools/torch_loader.h"

#include "preload/pools/lent_stacks.h"
#include "preload/pools/python_api.h"

#define ORDER "_try_put_index"

/* `self` is PyTorch's function, and the first argument the iterator. */
static object *order_batch(object *self, object *arguments, object *keywords)
{
    object *iterator = py.PyTuple_GetItem(arguments, 0);
    object *thread = iterator ? py.PyObject_GetAttrString(iterator, "_pin_memory_thread") : NULL;
    object *ident = thread ? py.PyObject_GetAttrString(thread, "ident") : NULL;
    pthread_t pinner = python_api_number(ident);
    py.Py_DecRef(ident);
    py.Py_DecRef(thread);
    if (pinner)
        lend_callers_stack_to(pinner);
    return py.PyObject_Call(self, arguments, keywords);
}

static int wrap_method(void *unused)
{
    (void)unused;
    static const struct method method = {ORDER, order_batch, TAKES_KEYWORDS, NULL};
    static _Atomic bool is_wrapped;
    object *module =
        py.PyDict_GetItemString(py.PyImport_GetModuleDict(), "torch.utils.data.dataloader");
    object *class = module && !is_wrapped
                        ? py.PyObject_GetAttrString(module, "_MultiProcessingDataLoaderIter")
                        : NULL;
    object *original = class ? py.PyObject_GetAttrString(class, ORDER) : NULL;
    object *function = original ? py.PyCFunction_NewEx(&method, original, NULL) : NULL;
    object *wrapper = function ? py.PyInstanceMethod_New(function) : NULL;
    if (wrapper)
        is_wrapped = py.PyObject_SetAttrString(class, ORDER, wrapper) == 0;
    py.Py_DecRef(wrapper);
    py.Py_DecRef(function);
    py.Py_DecRef(original);
    py.Py_DecRef(class);
    py.PyErr_Clear();
    return 0;
}

void torch_loader_follow_soon(void)
{
    if (python_api_find() && py.Py_IsInitialized())
        py.Py_AddPendingCall(wrap_method, NULL);
}
