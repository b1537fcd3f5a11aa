/* cupy.cuda.memory asks cupy.cuda.memory_hook for the thread's hooks through two C functions, which
 * it takes from capsules as it is imported. They are replaced just before. All here runs under the
 * GIL, and the hook is made of C functions, so it adds no frame to a traceback or a profile. */
#include "preload/pools/cupy/hook.h"

#include "common/text.h"
#include "common/util.h"
#include "preload/holders/holders.h"
#include "preload/pools/adapter.h"
#include "preload/pools/cupy/first_hook.h"
#include "preload/pools/cupy/shortcuts.h"
#include "preload/pools/python_api.h"

#include <string.h>

static struct pool_ref *const pool = &known_pools[POOL_CUPY];

static const struct cupy_listener *listener;
static int (*program_has_hooks)(int);
static object *(*program_hooks)(int);
static object *our_hooks; /* a dict with one hook */
static object *none, *size_name, *address_name, *device_name;

/* The values of a call's keywords, and the tuple of their names. */
struct keywords {
    object *const *values;
    object *names;
};

static size_t number(struct keywords keywords, object *name)
{
    ptrdiff_t count = keywords.names ? py.PyTuple_Size(keywords.names) : 0;
    /* Cython interns the names, so the first loop finds them. */
    for (ptrdiff_t i = 0; i < count; i++)
        if (py.PyTuple_GetItem(keywords.names, i) == name)
            return python_api_number(keywords.values[i]);
    for (ptrdiff_t i = 0; i < count; i++)
        if (py.PyUnicode_Compare(py.PyTuple_GetItem(keywords.names, i), name) == 0)
            return python_api_number(keywords.values[i]);
    return 0;
}

static object *ignore(object *self, object *const *values, ptrdiff_t positional, object *names)
{
    (void)self, (void)values, (void)positional, (void)names;
    py.Py_IncRef(none);
    return none;
}

static object *before_malloc(object *self, object *const *values, ptrdiff_t positional,
                             object *names)
{
    cupy_shortcuts_learn(0);
    return ignore(self, values, positional, names);
}

static object *after_malloc(object *self, object *const *values, ptrdiff_t positional,
                            object *names)
{
    struct keywords keywords = {values + positional, names};
    size_t size = number(keywords, size_name), address = number(keywords, address_name);
    int device = (int)number(keywords, device_name);
    if (address)
        listener->on_alloc(pool, address, size, device);
    else if (size)
        listener->on_failure(pool, size, device);
    holders_serve(); /* CuPy calls this with the GIL, and without its pool's lock. */
    return ignore(self, values, positional, names);
}

static object *before_free(object *self, object *const *values, ptrdiff_t positional, object *names)
{
    size_t address = number((struct keywords){values + positional, names}, address_name);
    cupy_shortcuts_learn(address);
    listener->on_free(pool, address);
    return ignore(self, values, positional, names);
}

/* CuPy makes four of these calls for each array. With the usual convention, Python would build a
 * dict for each, which takes longer than all of the tracer's own work. */
static const struct fast_method methods[] = {
    {"alloc_preprocess", ignore, TAKES_FAST_KEYWORDS, NULL},
    {"alloc_postprocess", ignore, TAKES_FAST_KEYWORDS, NULL},
    {"malloc_preprocess", before_malloc, TAKES_FAST_KEYWORDS, NULL},
    {"malloc_postprocess", after_malloc, TAKES_FAST_KEYWORDS, NULL},
    {"free_preprocess", before_free, TAKES_FAST_KEYWORDS, NULL},
    {"free_postprocess", ignore, TAKES_FAST_KEYWORDS, NULL},
    {0},
};

EVERY_CALL static int has_hooks(int skip_dispatch)
{
    return !cupy_shortcuts_take(RARELY(cupy_may_have_hooks) && program_has_hooks(skip_dispatch));
}

static object *all_hooks(int skip_dispatch)
{
    if (!program_has_hooks(skip_dispatch)) {
        py.Py_IncRef(our_hooks);
        return our_hooks;
    }
    object *theirs = program_hooks(skip_dispatch);
    object *all = theirs ? py.PyDict_Copy(our_hooks) : NULL;
    if (all && py.PyDict_Update(all, theirs) != 0) {
        py.Py_DecRef(all);
        all = NULL;
    }
    py.Py_DecRef(theirs);
    return all;
}

static object *make_hooks(void)
{
    if (!(none = py.Py_BuildValue("")) ||
        !(size_name = py.PyUnicode_InternFromString("mem_size")) ||
        !(address_name = py.PyUnicode_InternFromString("mem_ptr")) ||
        !(device_name = py.PyUnicode_InternFromString("device_id")))
        return NULL;
    static const struct type_slot slots[] = {{SLOT_OF_METHODS, methods}, {0}};
    static const struct type_spec spec = {"cumemtrace.MemoryHook", 0, 0, TYPE_IS_PLAIN, slots};
    object *type = py.PyType_FromSpec(&spec);
    object *hook = type ? py.PyObject_CallObject(type, NULL) : NULL;
    py.Py_DecRef(type);
    return hook ? py.Py_BuildValue("{sN}", "cumemtrace hook", hook) : NULL;
}

/* A capsule's name is its function's signature, so one that has changed is left alone. */
static void replace_functions(object *capsules)
{
    object *has = py.PyDict_GetItemString(capsules, "_has_memory_hooks");
    object *get = py.PyDict_GetItemString(capsules, "get_memory_hooks");
    program_has_hooks = py.PyCapsule_GetPointer(has, "int (int __pyx_skip_dispatch)");
    program_hooks = py.PyCapsule_GetPointer(get, "PyObject *(int __pyx_skip_dispatch)");
    our_hooks = program_has_hooks && program_hooks ? make_hooks() : NULL;
    if (our_hooks) {
        py.PyCapsule_SetPointer(has, has_hooks);
        py.PyCapsule_SetPointer(get, all_hooks);
    }
}

/* The import makes Python look up another init function, so the adapter is entered again. */
bool cupy_bind(const struct cupy_listener *to, struct cupy_function functions[2])
{
    if (!our_hooks && python_api_find() && py.PyGILState_Check()) {
        listener = to;
        object *module = py.PyImport_ImportModule("cupy.cuda.memory_hook");
        object *capsules = module ? py.PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
        if (capsules)
            replace_functions(capsules);
        py.Py_DecRef(capsules);
        py.Py_DecRef(module);
        py.PyErr_Clear();
        if (our_hooks)
            adapter_vouch_for(POOL_CUPY);
    }
    functions[0] = (struct cupy_function){program_has_hooks, has_hooks};
    functions[1] = (struct cupy_function){program_hooks, all_hooks};
    return our_hooks != NULL;
}

static void bind(const char *path, const char *function)
{
    static const struct cupy_listener directly = {pool_on_alloc, pool_on_free, pool_on_failure};
    if (our_hooks) {
        if (listener == &directly && py.PyGILState_Check())
            cupy_shortcuts_bind();
    } else if (same_text(function, pool_rows[POOL_CUPY].symbol) &&
               strstr(path, "cupy/cuda/memory.") &&
               cupy_bind(&directly, (struct cupy_function[2]){0}) && !program_has_hooks(0)) {
        cupy_await_first_hook(program_hooks);
    }
}

POOL_ADAPTER(CUPY, .on_import = bind);
