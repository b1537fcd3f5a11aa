/* What a walk uses of CPython, found at run time, since the tracer is built for no one version.
 * Unless a comment says otherwise, the caller holds the GIL.
 *
 * The functions here that only read run none of the program's code, make no object and take no
 * lock. They may be called while the other threads stand still. */
#ifndef CMT_HOLDERS_INTERPRETER_H
#define CMT_HOLDERS_INTERPRETER_H

#include "preload/python/frames.h"
#include "preload/python/layout.h"

#include <stddef.h>
#include <stdint.h>

typedef struct object object;
typedef int object_visitor(object *, void *);

/* clang-format off */
/* X(result, name, parameters...) */
#define INTERPRETER_FUNCTIONS(X) \
    X(int, Py_IsInitialized, void) \
    X(int, Py_AddPendingCall, int (*)(void *), void *) \
    X(int, PyGILState_Check, void) \
    X(int, PyGILState_Ensure, void) \
    X(void, PyGILState_Release, int) \
    X(void *, PyEval_SaveThread, void) \
    X(void, PyEval_RestoreThread, void *) \
    X(void *, PyThreadState_Get, void) \
    X(void *, PyInterpreterState_Get, void) \
    X(void *, PyInterpreterState_Main, void) \
    X(void *, PyInterpreterState_ThreadHead, void *) \
    X(void, Py_IncRef, object *) \
    X(void, Py_DecRef, object *) \
    X(void, _Py_Dealloc, object *) \
    X(void, PyErr_Clear, void) \
    X(void, PyErr_Fetch, object **, object **, object **) \
    X(void, PyErr_Restore, object *, object *, object *) \
    X(object *, PyImport_GetModuleDict, void) \
    X(object *, PyImport_ImportModule, const char *) \
    X(object *, PyModule_GetDict, object *) \
    X(object *, PyCFunction_NewEx, const void *, object *, object *) \
    X(object *, PyObject_CallFunctionObjArgs, object *, ...) \
    X(object *, PyObject_GenericGetDict, object *, void *) \
    X(int, PyObject_IS_GC, object *) \
    X(int, PyType_IsSubtype, object *, object *) \
    X(object *, PyList_New, ptrdiff_t) \
    X(object *, PyList_GetItem, object *, ptrdiff_t) \
    X(object *, PyTuple_GetItem, object *, ptrdiff_t) \
    X(int, PyDict_Next, object *, ptrdiff_t *, object **, object **) \
    X(long long, PyLong_AsLongLongAndOverflow, object *, int *) \
    X(object *, PyLong_FromLong, long) \
    X(double, PyFloat_AsDouble, object *) \
    X(ptrdiff_t, PyUnicode_GetLength, object *) \
    X(int, PyUnicode_CompareWithASCIIString, object *, const char *) \
    X(object *, PyFunction_GetCode, object *) \
    X(object *, PyFunction_GetGlobals, object *) \
    X(object *, PyFunction_GetClosure, object *) \
    X(object *, PyFunction_GetDefaults, object *)

/* Those that older versions lack. */
#define NEWER_INTERPRETER_FUNCTIONS(X) \
    X(int, PyGC_Enable, void) \
    X(int, PyGC_Disable, void) \
    X(void, PyUnstable_GC_VisitObjects, object_visitor *, void *)

#define INTERPRETER_OBJECTS(X) \
    X(_Py_NoneStruct) X(_Py_TrueStruct) X(PyLong_Type) X(PyCell_Type) X(PyFunction_Type) \
    X(PyCFunction_Type) X(PyInstanceMethod_Type) X(PyProperty_Type) X(PyGetSetDescr_Type) \
    X(PyModule_Type) X(PyFrame_Type) X(PyGen_Type) X(PyCoro_Type) X(PyAsyncGen_Type) \
    X(PySet_Type) X(PyFrozenSet_Type) X(PyMethod_Type) X(PyTraceBack_Type)
/* clang-format on */

#define INTERPRETER_FUNCTION(result, name, ...) result (*name)(__VA_ARGS__);
#define INTERPRETER_OBJECT(name) object *name;
struct interpreter_api {
    INTERPRETER_FUNCTIONS(INTERPRETER_FUNCTION)
    NEWER_INTERPRETER_FUNCTIONS(INTERPRETER_FUNCTION)
    INTERPRETER_OBJECTS(INTERPRETER_OBJECT)
};

extern __attribute__((visibility("hidden"))) struct interpreter_api cpython;

/* Fills `cpython`, for an interpreter whose frames can be read. It needs no GIL. */
bool interpreter_bind(void);

/* PyMemberDef, PyGetSetDef and PyMethodDef. */
struct member {
    const char *name;
    int kind;
    ptrdiff_t offset;
    int flags;
    const char *doc;
};

struct getter {
    const char *name;
    object *(*get)(object *self, void *closure);
    void *set, *doc, *closure;
};

struct method {
    const char *name;
    object *(*function)(object *self, object *arguments);
    int flags;
    const char *doc;
};

/* PyTypeObject after its header. Extensions are compiled against this, so it has never changed. */
struct type {
    ptrdiff_t item_count;
    const char *name;
    ptrdiff_t size, item_size;
    void *dealloc_to_as_async[5];
    object *(*repr)(object *);
    void *as_number_to_as_buffer[9];
    unsigned long flags;
    const char *doc;
    int (*traverse)(object *, object_visitor *, void *);
    void *clear_to_methods[6];
    const struct member *members;
    const struct getter *getters;
    object *base, *dict;
    object *(*descriptor_get)(object *descriptor, object *self, object *type);
    void *descriptor_set;
    ptrdiff_t dict_offset;
    void *init_to_free[4];
    void *is_gc;
    object *bases, *mro;
};

enum type_flag {
    TYPE_MANAGES_DICT = 1 << 4,
    TYPE_IS_MADE_AT_RUN_TIME = 1 << 9,
    TYPE_IS_COLLECTED = 1 << 14,
    TYPE_IS_LIST = 1 << 25,
    TYPE_IS_TUPLE = 1 << 26,
    TYPE_IS_STRING = 1 << 28,
    TYPE_IS_DICT = 1 << 29,
    TYPE_IS_EXCEPTION = 1 << 30,
};
#define TYPE_IS_TYPE (1UL << 31)

static inline const struct type *as_type(const object *type)
{
    return (const struct type *)((const char *)type + python_layout.header);
}

static inline object *type_of(const object *value)
{
    return python_type_of(value);
}

/* The value may be null. */
static inline bool has_type_flag(const object *value, unsigned long flag)
{
    return value && as_type(type_of(value))->flags & flag;
}

/* Of a list, a tuple or a deque. */
static inline ptrdiff_t item_count(const object *sequence)
{
    return FIELD(ptrdiff_t, sequence, python_layout.header);
}

#define DEQUE "collections.deque"
#define LRU_CACHE "functools._lru_cache_wrapper"

/* Its maxlen follows its length, two blocks, two indices and a state, and is -1 if it has none. */
static inline bool deque_has_bound(const object *deque)
{
    return FIELD(ptrdiff_t, deque, python_layout.header + 6 * 8) >= 0;
}

static inline object *cell_content(const object *cell)
{
    return FIELD(object *, cell, python_layout.header);
}

/* From 3.14 the low bits of a frame's references are tags, one of which marks a bare number. */
static inline object *untagged(uintptr_t reference)
{
    return (reference & 3) == 3 ? NULL : (object *)(reference & ~(uintptr_t)3);
}

/* Null if the local is not set. */
static inline object *local_value(const void *frame, ptrdiff_t index)
{
    return untagged(FIELD(uintptr_t, frame, python_layout.locals + index * 8));
}

/* These only read. They take null, and give null or false for it. What they give is borrowed. */

bool is_text(object *value, const char *ascii);
/* False if it is no int, or a negative or very large one. */
bool read_number(object *value, uint64_t *number);
object *tuple_item(object *tuple, ptrdiff_t index);
object *dict_item(object *dict, const char *key);
/* What a class or its bases define by that name. The built-in classes are left out. */
object *class_item(object *type, const char *name);
/* The first class among the type and its bases that native code has given this name. */
object *base_named(object *type, const char *name);
const struct getter *getter_of(object *type, const char *name);
/* A member that native code or __slots__ has declared. */
object *member_value(const object *owner, const struct member *member);
/* Says whether an extension made the callable. Any other may be a stand-in of the program's. */
bool is_native(object *function);
/* The getter of a class's property, if it is native. */
object *native_property(object *type, const char *name);
ptrdiff_t reference_count(const object *value);
/* The names of a code object's locals, cells and free variables, as its frames have them. */
ptrdiff_t local_count(const void *code);
object *local_name(const void *code, ptrdiff_t index);
/* Says whether the instruction that a frame is at may be about an attribute of this name. */
bool is_at_attribute(const struct python_place *place, const char *name);

/* An item of a module that has been imported, or null. It imports nothing. Borrowed. */
object *module_item(const char *module, const char *name);
/* These run native code only, and clear any error. They give a new reference, or null. */
object *call_getter(const struct getter *getter, object *self);
object *call_native(object *function, object *argument);
/* Takes over the reference. 0 if it is no number. */
uint64_t take_number(object *value);

/* Runs `work` while no other thread runs Python code. The work may only read. */
void with_threads_still(void (*work)(void *), void *argument);
/* Calls the visitor, which may only read and count references, for all that the collector tracks.
 * The visitor returns 1. */
void each_tracked_object(object_visitor *visitor, void *argument);
/* Up to 3.11, making an object can start a collection. The first gives what the second takes. */
bool collector_pause(void);
void collector_resume(bool was_paused);

#endif
