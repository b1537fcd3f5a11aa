#include "preload/pools/cupy/first_hook.h"

_Atomic bool cupy_may_have_hooks = true;

static object *note_lookup(object *target, object *arguments, object *keywords)
{
    (void)keywords;
    cupy_may_have_hooks = true;
    object *name = py.PyTuple_GetItem(arguments, 0);
    return name ? py.PyObject_GetAttr(target, name) : NULL;
}

/* The module's `collections` becomes a stand-in, which gives the target's attributes. */
static bool watch_lookups(object *module, object *target)
{
    static const struct method method = {"__getattr__", note_lookup, TAKES_KEYWORDS, NULL};
    object *stand_in = py.PyModule_New("collections");
    object *function = stand_in ? py.PyCFunction_NewEx(&method, target, NULL) : NULL;
    bool is_set = function && py.PyObject_SetAttrString(stand_in, method.name, function) == 0 &&
                  py.PyObject_SetAttrString(module, "collections", stand_in) == 0;
    py.Py_DecRef(function);
    py.Py_DecRef(stand_in);
    cupy_may_have_hooks = !is_set;
    return is_set;
}

/* The proof: making the thread's hooks fails, once, when the lookup does. */
void cupy_await_first_hook(object *(*get_hooks)(int))
{
    object *module = py.PyImport_ImportModule("cupy.cuda.memory_hook");
    object *collections = module ? py.PyObject_GetAttrString(module, "collections") : NULL;
    object *none = py.Py_BuildValue("");
    if (collections && none && watch_lookups(module, none)) {
        object *hooks = get_hooks(0);
        py.PyErr_Clear();
        if (hooks || !cupy_may_have_hooks || !watch_lookups(module, collections)) {
            cupy_may_have_hooks = true;
            py.PyObject_SetAttrString(module, "collections", collections);
        }
        py.Py_DecRef(hooks);
    }
    py.Py_DecRef(none);
    py.Py_DecRef(collections);
    py.Py_DecRef(module);
    py.PyErr_Clear();
}
