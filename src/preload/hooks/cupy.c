/* cupy.cuda.memory asks cupy.cuda.memory_hook for the thread's hooks through two C functions, which
 * it takes from capsules as it is imported. They are replaced just before. All here runs under the
 * GIL, and the hook is made of C functions, so it adds no frame to a traceback or a profile. */
#include "preload/hooks/cupy.h"

#include "common/util.h"
#include "preload/exports.h"
#include "preload/hooks/pool.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef struct object object;

/* clang-format off */
/* X(result, name, parameters...): what is used of Python's API. */
#define PYTHON_API(X) \
    X(int, PyGILState_Check, void) \
    X(object *, PyImport_ImportModule, const char *) \
    X(object *, PyObject_GetAttrString, object *, const char *) \
    X(int, PyObject_SetAttrString, object *, const char *, object *) \
    X(object *, PyModule_New, const char *) \
    X(object *, PyCFunction_NewEx, const void *, object *, object *) \
    X(object *, Py_BuildValue, const char *, ...) \
    X(object *, PyDict_GetItemString, object *, const char *) \
    X(object *, PyDict_Copy, object *) \
    X(int, PyDict_Update, object *, object *) \
    X(size_t, PyLong_AsSize_t, object *) \
    X(void *, PyCapsule_GetPointer, object *, const char *) \
    X(int, PyCapsule_SetPointer, object *, void *) \
    X(void, PyErr_Clear, void) \
    X(void, Py_IncRef, object *) \
    X(void, Py_DecRef, object *)
/* clang-format on */

#define API_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
static struct {
    PYTHON_API(API_FIELD)
} py;

/* Python's PyMethodDef. */
struct method {
    const char *name;
    object *(*function)(object *self, object *arguments, object *keywords);
    int flags;
    const char *doc;
};

enum {
    TAKES_KEYWORDS = 3 /* METH_VARARGS | METH_KEYWORDS */
};

static struct pool_ref pool = {.name = "CuPy", .is_framework = true};
static const char call[] = "CuPy allocator";

static int (*program_has_hooks)(int);
static object *(*program_hooks)(int);
static object *our_hooks; /* a dict with one hook */

static size_t number(object *keywords, const char *name)
{
    object *value = keywords ? py.PyDict_GetItemString(keywords, name) : NULL;
    size_t result = value ? py.PyLong_AsSize_t(value) : 0;
    if (result != SIZE_MAX)
        return result;
    py.PyErr_Clear();
    return 0;
}

static object *ignore(object *self, object *arguments, object *keywords)
{
    (void)self, (void)arguments, (void)keywords;
    return py.Py_BuildValue("");
}

static object *after_malloc(object *self, object *arguments, object *keywords)
{
    size_t size = number(keywords, "mem_size"), address = number(keywords, "mem_ptr");
    int device = (int)number(keywords, "device_id");
    if (address)
        pool_on_alloc(&pool, call, address, size, device);
    else if (size)
        pool_on_failure(&pool, call, size, device);
    return ignore(self, arguments, keywords);
}

static object *before_free(object *self, object *arguments, object *keywords)
{
    pool_on_free(&pool, call, number(keywords, "mem_ptr"));
    return ignore(self, arguments, keywords);
}

static const struct method methods[] = {
    {"alloc_preprocess", ignore, TAKES_KEYWORDS, NULL},
    {"alloc_postprocess", ignore, TAKES_KEYWORDS, NULL},
    {"malloc_preprocess", ignore, TAKES_KEYWORDS, NULL},
    {"malloc_postprocess", after_malloc, TAKES_KEYWORDS, NULL},
    {"free_preprocess", before_free, TAKES_KEYWORDS, NULL},
    {"free_postprocess", ignore, TAKES_KEYWORDS, NULL},
};

static int has_hooks(int skip_dispatch)
{
    (void)skip_dispatch;
    return 1;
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
    /* A module serves as a plain object that takes attributes. */
    object *hook = py.PyModule_New("cumemtrace hook");
    for (size_t i = 0; hook && i < COUNT_OF(methods); i++) {
        object *function = py.PyCFunction_NewEx(&methods[i], NULL, NULL);
        if (!function || py.PyObject_SetAttrString(hook, methods[i].name, function) != 0) {
            py.Py_DecRef(hook);
            hook = NULL;
        }
        py.Py_DecRef(function);
    }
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

static bool find_python(void)
{
    bool found = true;
#define API_FIND(result, name, ...) found &= (py.name = exports_find(#name)) != NULL;
    PYTHON_API(API_FIND)
    return found;
}

static bool is_cupy(void *handle)
{
    /* A real handle is the module's link map. dlinfo would say the same, but clears dlerror. */
    return handle != RTLD_DEFAULT && handle != RTLD_NEXT &&
           strstr(((const struct link_map *)handle)->l_name, "cupy/cuda/memory.");
}

void cupy_notice_lookup(void *handle, const char *name)
{
    if (our_hooks || strcmp(name, "PyInit_memory") != 0 || !is_cupy(handle) || !find_python() ||
        !py.PyGILState_Check())
        return;
    object *module = py.PyImport_ImportModule("cupy.cuda.memory_hook");
    object *capsules = module ? py.PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    if (capsules)
        replace_functions(capsules);
    py.Py_DecRef(capsules);
    py.Py_DecRef(module);
    /* If that failed, the report shows the pool from outside and says so. */
    py.PyErr_Clear();
}
