#include "preload/holders/interpreter.h"

#include "preload/python/gc_link.h"
#include "preload/system/exports.h"

#include <string.h>

struct interpreter_api cpython;

bool interpreter_bind(void)
{
    bool found = true;
#define FIND_IF_THERE(result, name, ...) cpython.name = exports_find(#name);
#define FIND_OBJECT(name) found &= (cpython.name = exports_find(#name)) != NULL;
#define FIND_FUNCTION(result, name, ...) FIND_OBJECT(name)
    INTERPRETER_FUNCTIONS(FIND_FUNCTION)
    NEWER_INTERPRETER_FUNCTIONS(FIND_IF_THERE)
    INTERPRETER_OBJECTS(FIND_OBJECT)
    return found && (python_layout.minor < 12 || cpython.PyUnstable_GC_VisitObjects);
}

bool is_text(object *value, const char *ascii)
{
    return has_type_flag(value, TYPE_IS_STRING) &&
           cpython.PyUnicode_CompareWithASCIIString(value, ascii) == 0;
}

bool read_number(object *value, uint64_t *number)
{
    if (!value || type_of(value) != cpython.PyLong_Type)
        return false;
    int overflow;
    long long read = cpython.PyLong_AsLongLongAndOverflow(value, &overflow);
    *number = (uint64_t)read;
    return read >= 0;
}

object *tuple_item(object *tuple, ptrdiff_t index)
{
    bool is_there = has_type_flag(tuple, TYPE_IS_TUPLE) && index >= 0 && index < item_count(tuple);
    return is_there ? cpython.PyTuple_GetItem(tuple, index) : NULL;
}

/* A lookup by hash could call the __eq__ of a key. */
object *dict_item(object *dict, const char *key)
{
    object *each, *value;
    for (ptrdiff_t at = 0;
         has_type_flag(dict, TYPE_IS_DICT) && cpython.PyDict_Next(dict, &at, &each, &value);)
        if (is_text(each, key))
            return value;
    return NULL;
}

object *class_item(object *type, const char *name)
{
    object *base, *found = NULL;
    for (ptrdiff_t i = 0; type && !found && (base = tuple_item(as_type(type)->mro, i)); i++)
        found = dict_item(as_type(base)->dict, name);
    return found;
}

object *base_named(object *type, const char *name)
{
    while (type && strcmp(as_type(type)->name, name) != 0)
        type = as_type(type)->base;
    return type;
}

const struct getter *getter_of(object *type, const char *name)
{
    for (; type; type = as_type(type)->base)
        for (const struct getter *getter = as_type(type)->getters; getter && getter->name; getter++)
            if (getter->get && strcmp(getter->name, name) == 0)
                return getter;
    return NULL;
}

object *member_value(const object *owner, const struct member *member)
{
    enum {
        OBJECT = 6,
        OBJECT_OR_ERROR = 16
    };
    bool is_object = member->kind == OBJECT || member->kind == OBJECT_OR_ERROR;
    return is_object ? FIELD(object *, owner, member->offset) : NULL;
}

ptrdiff_t reference_count(const object *value)
{
    enum {
        OWNERS_COUNT = 12,
        OTHERS_COUNT = 16,
        OTHERS_FLAG_BITS = 2
    };
    if (!python_layout.is_free_threaded)
        return FIELD(uint32_t, value, 0);
    return FIELD(uint32_t, value, OWNERS_COUNT) +
           (FIELD(ptrdiff_t, value, OTHERS_COUNT) >> OTHERS_FLAG_BITS);
}

/* Up to 3.10 the names are in three tuples, which lie in the order: locals, free, cells. */
static object *names_in(const void *code, int part)
{
    static const int places[] = {0, 16, 8};
    bool is_there = part == 0 || (part < 3 && python_layout.minor <= 10);
    return is_there ? FIELD(object *, code, python_layout.local_names + places[part]) : NULL;
}

ptrdiff_t local_count(const void *code)
{
    ptrdiff_t count = 0;
    for (int part = 0; has_type_flag(names_in(code, part), TYPE_IS_TUPLE); part++)
        count += item_count(names_in(code, part));
    return count;
}

object *local_name(const void *code, ptrdiff_t index)
{
    for (int part = 0; has_type_flag(names_in(code, part), TYPE_IS_TUPLE); part++) {
        if (index < item_count(names_in(code, part)))
            return tuple_item(names_in(code, part), index);
        index -= item_count(names_in(code, part));
    }
    return NULL;
}

/* Opcodes change from version to version, but the byte after one is always its argument: for an
 * attribute, the low byte of its place among the code's names. */
bool is_at_attribute(const struct python_place *place, const char *name)
{
    enum {
        OLD_BYTECODE = 48,
        OLD_NAMES = 64,
        BYTES_TEXT = 32,
        NAMES = 16, /* after the header */
    };
    bool is_old = python_layout.minor <= 10;
    if (place->offset < 0)
        return false;
    const uint8_t *instruction =
        is_old ? FIELD(uint8_t *, place->code, OLD_BYTECODE) + BYTES_TEXT + place->offset
               : FIELD(uint8_t *, place->frame, python_layout.instruction);
    object *names = FIELD(object *, place->code, is_old ? OLD_NAMES : python_layout.header + NAMES);
    for (ptrdiff_t index = instruction[1]; tuple_item(names, index); index += UINT8_MAX + 1)
        if (is_text(tuple_item(names, index), name))
            return true;
    return false;
}

struct item_search {
    const char *module, *name;
    object *found;
};

static void find_module_item(void *argument)
{
    struct item_search *search = argument;
    object *module = dict_item(cpython.PyImport_GetModuleDict(), search->module);
    if (module && cpython.PyType_IsSubtype(type_of(module), cpython.PyModule_Type))
        search->found = dict_item(cpython.PyModule_GetDict(module), search->name);
}

object *module_item(const char *module, const char *name)
{
    struct item_search search = {module, name, NULL};
    with_threads_still(find_module_item, &search);
    return search.found;
}

static object *without_error(object *result)
{
    if (!result)
        cpython.PyErr_Clear();
    return result;
}

object *call_getter(const struct getter *getter, object *self)
{
    return getter && self ? without_error(getter->get(self, getter->closure)) : NULL;
}

bool is_native(object *function)
{
    static const char *const types[] = {"builtin_function_or_method", "method_descriptor",
                                        "nanobind.nb_method", "pybind11_type"};
    if (function && type_of(function) == cpython.PyInstanceMethod_Type)
        function = cell_content(function); /* Like a cell, it has one field. */
    for (size_t i = 0; function && i < sizeof types / sizeof *types; i++)
        if (base_named(type_of(function), types[i]))
            return true;
    return false;
}

object *native_property(object *type, const char *name)
{
    object *property = class_item(type, name);
    if (!property || type_of(property) != cpython.PyProperty_Type)
        return NULL;
    object *function = cell_content(property); /* Its getter is its first field. */
    return is_native(function) ? function : NULL;
}

object *call_native(object *function, object *argument)
{
    if (!is_native(function))
        return NULL;
    return without_error(cpython.PyObject_CallFunctionObjArgs(function, argument, NULL));
}

uint64_t take_number(object *value)
{
    uint64_t number;
    bool is_number = read_number(value, &number);
    cpython.Py_DecRef(value);
    return is_number ? number : 0;
}

struct job {
    void (*work)(void *);
    void *argument;
};

static int run_job_once(object *unused, void *argument)
{
    (void)unused;
    struct job *job = argument;
    if (job->work)
        job->work(job->argument);
    job->work = NULL;
    return 0;
}

/* Visiting the objects is the one public way to stop the threads of a free-threaded build. */
void with_threads_still(void (*work)(void *), void *argument)
{
    if (python_layout.is_free_threaded)
        cpython.PyUnstable_GC_VisitObjects(run_job_once, &(struct job){work, argument});
    else
        work(argument);
}

/* The collector's lists up to 3.11. The module gc would run the program's audit hooks. */
struct generation {
    struct link head;
    int threshold, count;
};

enum {
    GENERATIONS = 3,
    ENABLED_BEFORE_GENERATIONS = 12, /* in 3.9 */
};

/* A new object is the last of the youngest generation, so it leads to that list's head. Since
 * making one can start a collection, and the heads never move, this is done once. */
static struct generation *generations(void)
{
    static struct generation *youngest;
    object *probe = youngest ? NULL : without_error(cpython.PyList_New(0));
    if (probe)
        youngest = (struct generation *)next_link((struct link *)probe - 1);
    cpython.Py_DecRef(probe);
    return youngest;
}

void each_tracked_object(object_visitor *visitor, void *argument)
{
    if (python_layout.minor >= 12) {
        cpython.PyUnstable_GC_VisitObjects(visitor, argument);
        return;
    }
    struct generation *all = generations();
    for (size_t i = 0; all && i < GENERATIONS; i++)
        for (struct link *link = next_link(&all[i].head); link != &all[i].head;
             link = next_link(link))
            visitor((object *)(link + 1), argument);
}

static bool set_collector(bool is_enabled)
{
    if (cpython.PyGC_Disable)
        return is_enabled ? cpython.PyGC_Enable() : cpython.PyGC_Disable();
    char *youngest = (char *)generations();
    if (!youngest)
        return false;
    int *flag = (int *)(youngest - ENABLED_BEFORE_GENERATIONS);
    bool was_enabled = *flag;
    *flag = is_enabled;
    return was_enabled;
}

bool collector_pause(void)
{
    return python_layout.minor < 12 && set_collector(false);
}

void collector_resume(bool was_paused)
{
    if (was_paused)
        set_collector(true);
}
