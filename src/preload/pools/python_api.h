/* The part of Python's C API that adapters use, found at run time. All of it needs the GIL, but
 * for PyGILState_Check and _Ensure, Py_IsInitialized and Py_AddPendingCall. */
#ifndef CMT_POOLS_PYTHON_API_H
#define CMT_POOLS_PYTHON_API_H

#include <stdbool.h>
#include <stddef.h>

typedef struct object object;

/* clang-format off */
/* X(result, name, parameters...): what is used of Python's API. */
#define PYTHON_API(X) \
    X(int, PyGILState_Check, void) \
    X(int, PyGILState_Ensure, void) \
    X(void, PyGILState_Release, int) \
    X(object *, PyImport_ImportModule, const char *) \
    X(object *, PyModule_New, const char *) \
    X(object *, PyObject_GetAttr, object *, object *) \
    X(object *, PyObject_GetAttrString, object *, const char *) \
    X(int, PyObject_SetAttrString, object *, const char *, object *) \
    X(int, PyObject_IsInstance, object *, object *) \
    X(int, PyObject_IsSubclass, object *, object *) \
    X(object *, PyType_FromSpec, const void *) \
    X(void *, PyType_GetSlot, object *, int) \
    X(object *, PyObject_CallObject, object *, object *) \
    X(object *, PyCFunction_NewEx, const void *, object *, object *) \
    X(object *, PyInstanceMethod_New, object *) \
    X(object *, Py_BuildValue, const char *, ...) \
    X(object *, PyDict_GetItemString, object *, const char *) \
    X(object *, PyDict_Copy, object *) \
    X(int, PyDict_Update, object *, object *) \
    X(size_t, PyLong_AsSize_t, object *) \
    X(void *, PyCapsule_GetPointer, object *, const char *) \
    X(int, PyCapsule_SetPointer, object *, void *) \
    X(int, Py_IsInitialized, void) \
    X(int, Py_AddPendingCall, int (*)(void *), void *) \
    X(void *, PyEval_SaveThread, void) \
    X(void, PyEval_RestoreThread, void *) \
    X(object *, PyImport_GetModuleDict, void) \
    X(object *, PyObject_Call, object *, object *, object *) \
    X(object *, PyObject_CallMethod, object *, const char *, const char *, ...) \
    X(object *, PyList_GetItem, object *, ptrdiff_t) \
    X(ptrdiff_t, PyList_Size, object *) \
    X(object *, PyTuple_Pack, ptrdiff_t, ...) \
    X(object *, PyTuple_GetItem, object *, ptrdiff_t) \
    X(ptrdiff_t, PyTuple_Size, object *) \
    X(object *, PyUnicode_InternFromString, const char *) \
    X(int, PyUnicode_Compare, object *, object *) \
    X(object *, PyNumber_Long, object *) \
    X(void, PyErr_Clear, void) \
    X(void, PyErr_Fetch, object **, object **, object **) \
    X(void, PyErr_Restore, object *, object *, object *) \
    X(void, Py_IncRef, object *) \
    X(void, Py_DecRef, object *)
/* clang-format on */

#define API_FIELD(result, name, ...) result (*name)(__VA_ARGS__);
extern __attribute__((visibility("hidden"))) struct python_api {
    PYTHON_API(API_FIELD)
} py;

/* Python's PyMethodDef. */
struct method {
    const char *name;
    object *(*function)(object *self, object *arguments, object *keywords);
    int flags;
    const char *doc;
};

/* The same for a function that gets its arguments as an array, with those of keywords last. */
struct fast_method {
    const char *name;
    object *(*function)(object *self, object *const *values, ptrdiff_t positional, object *names);
    int flags;
    const char *doc;
};

/* Python's PyType_Slot and PyType_Spec. */
struct type_slot {
    int kind;
    const void *value;
};

struct type_spec {
    const char *name;
    int size, item_size;
    unsigned flags;
    const struct type_slot *slots;
};

enum {
    SLOT_OF_DEALLOC = 52,       /* Py_tp_dealloc */
    SLOT_OF_METHODS = 64,       /* Py_tp_methods */
    SLOT_OF_FINALIZE = 80,      /* Py_tp_finalize */
    TYPE_IS_PLAIN = 1 << 18,    /* Py_TPFLAGS_DEFAULT until 3.9, and ignored since */
    TAKES_KEYWORDS = 3,         /* METH_VARARGS | METH_KEYWORDS */
    TAKES_FAST_KEYWORDS = 0x82, /* METH_FASTCALL | METH_KEYWORDS */
};

/* Fills in `py`. False if the process has no Python, or it lacks a function. */
bool python_api_find(void);
/* What int() makes of the object, or 0 if it is null or no such number. */
size_t python_api_number(object *value);

#endif
