#include "preload/holders/roots.h"

#include "common/text.h"
#include "preload/python/frames.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEXT_THREAD = 8, /* in a thread's state, in every version */
    LONGEST_FILE = 512,
};

/* This only orders the search. The report decides by the options whose a line is. */
static bool is_users_file(const char *file)
{
    return !strstr(file, "/site-packages/") && !strstr(file, "/dist-packages/") &&
           !strstr(file, "/lib/python3") && !strstr(file, "/lib64/python3") &&
           !starts_with(file, "<frozen");
}

object *module_file(const struct heap *heap, const struct module *module)
{
    object *file = dict_item(module->dict, "__file__");
    file = !file && is_text(module->name, "__main__") ? heap->script : file;
    return has_type_flag(file, TYPE_IS_STRING) ? file : NULL;
}

static bool is_users_module(const struct heap *heap, const struct module *module)
{
    /* There are thousands of libraries' modules, so each is known again by the addresses of its
     * dictionary and its name. Neither is read through this table. */
    static struct table libraries;
    if (table_get(&libraries, (uintptr_t)module->dict) == (uintptr_t)module->name)
        return false;
    object *file = module_file(heap, module);
    if (!file)
        return is_text(module->name, "__main__");
    char text[LONGEST_FILE];
    python_string_copy(file, text, sizeof text);
    if (is_users_file(text) && !ends_with(text, ".so"))
        return true;
    table_set(&libraries, (uintptr_t)module->dict, (uintptr_t)module->name);
    return false;
}

static void keep(struct heap *heap, object *value)
{
    cpython.Py_IncRef(value);
    heap_own(heap, value);
}

static void add_module(struct heap *heap, object *name, object *value)
{
    object *dict =
        heap_role_of(heap, value) == ROLE_MODULE ? cpython.PyModule_GetDict(value) : NULL;
    if (!has_type_flag(name, TYPE_IS_STRING) || !has_type_flag(dict, TYPE_IS_DICT) ||
        !object_set_add(&heap->seen, dict))
        return;
    struct module module = {.name = name, .dict = dict};
    module.is_users = is_users_module(heap, &module);
    if (!heap_check(heap, LIST_ADD(heap->modules, module)))
        return;
    keep(heap, name);
    keep(heap, dict);
}

static void add_globals(struct heap *heap, const struct module *module)
{
    struct root root = {.kind = ROOT_GLOBAL, .module = (uint32_t)(module - heap->modules.items)};
    object *value;
    for (ptrdiff_t at = 0; cpython.PyDict_Next(module->dict, &at, &root.name, &value);)
        if (has_type_flag(root.name, TYPE_IS_STRING))
            heap_add_root(heap, value, root);
}

/* Frames. They are read as they are, since f_locals would make a copy that keeps objects alive. */

static bool is_in_backward(const struct python_place *place)
{
    char function[32];
    python_place_function(place, function, sizeof function);
    return strcmp(function, "_engine_run_backward") == 0;
}

/* A frame notes the top of its stack as it ends, and otherwise only to call a Python function
 * directly. Some of the locals of one that ends are freed already, and nothing says which. */
static bool is_dying(const void *frame, const void *callee)
{
    enum {
        STACK_TOP = 64,
        IS_CALLED_FROM_C = 68,
    };
    return python_layout.shows_dying_frames && FIELD(int, frame, STACK_TOP) >= 0 &&
           (!callee || FIELD(bool, callee, IS_CALLED_FROM_C));
}

/* Each thread's outermost frame comes first. */
static void each_frame(struct heap *heap,
                       void (*action)(struct heap *, const struct python_place *))
{
    LIST(struct python_place) places = {0};
    const void *own = cpython.PyThreadState_Get();
    for (const void *thread =
             cpython.PyInterpreterState_ThreadHead(cpython.PyInterpreterState_Get());
         thread; thread = FIELD(void *, thread, NEXT_THREAD)) {
        const void *frame = python_frames_top_of(thread);
        struct python_place place;
        for (const void *callee = NULL; python_frames_read(&frame, &place); callee = place.frame) {
            /* In this thread's innermost frame, the engine has returned or not begun. */
            bool is_idle = thread == own && !callee && !heap->is_inside_call;
            heap->backward_runs |= !is_idle && is_in_backward(&place);
            heap->gradient_changes |=
                is_at_attribute(&place, "grad") || is_at_attribute(&place, "_grad");
            heap->has_other_threads |= thread != own;
            if (!is_dying(place.frame, callee))
                heap_check(heap, LIST_ADD(places, place));
        }
    }
    for (size_t i = places.count; i-- > 0;)
        action(heap, &places.items[i]);
    free(places.items);
}

static bool is_users_frame(const struct python_place *place)
{
    char file[LONGEST_FILE];
    python_place_file(place, file, sizeof file);
    return is_users_file(file);
}

static void add_locals(struct heap *heap, const struct python_place *place)
{
    for (ptrdiff_t i = 0, count = local_count(place->code); i < count; i++) {
        object *value = local_value(place->frame, i);
        if (value)
            heap_add_root(
                heap, value,
                (struct root){ROOT_LOCAL, local_name(place->code, i), (object *)place->code, 0});
    }
}

static void add_users_frame(struct heap *heap, const struct python_place *place)
{
    if (is_users_frame(place))
        add_locals(heap, place);
}

static void add_librarys_frame(struct heap *heap, const struct python_place *place)
{
    if (!is_users_frame(place))
        add_locals(heap, place);
}

/* Up to 3.10 a frame is an object, and a traceback would lead into one that still runs. */
static void fence_frame(struct heap *heap, const struct python_place *place)
{
    if (python_layout.minor <= 10)
        object_set_add(&heap->seen, place->frame);
}

static void add_users_globals(void *argument)
{
    struct heap *heap = argument;
    object *modules = cpython.PyImport_GetModuleDict(), *name, *module;
    if (!has_type_flag(modules, TYPE_IS_DICT))
        return;
    /* The main module comes first, and by that name, though it may have another too. */
    for (ptrdiff_t at = 0;
         !heap->modules.count && cpython.PyDict_Next(modules, &at, &name, &module);)
        if (is_text(name, "__main__"))
            add_module(heap, name, module);
    for (ptrdiff_t at = 0; cpython.PyDict_Next(modules, &at, &name, &module);)
        add_module(heap, name, module);
    each_frame(heap, fence_frame);
    EACH (each, heap->modules)
        if (each->is_users)
            add_globals(heap, each);
    heap_spread(heap);
}

static void add_users_locals(void *heap)
{
    each_frame(heap, add_users_frame);
    heap_spread(heap);
}

static void add_libraries_locals(void *heap)
{
    each_frame(heap, add_librarys_frame);
    heap_spread(heap);
}

static void add_libraries_globals(void *argument)
{
    struct heap *heap = argument;
    EACH (module, heap->modules)
        if (!module->is_users)
            add_globals(heap, module);
    heap_spread(heap);
}

void roots_add_users_globals(struct heap *heap)
{
    /* Python takes __file__ away from a script that has ended, but its loader still knows it. */
    object *loader = module_item("__main__", "__loader__");
    if (loader && base_named(type_of(loader), "SourceFileLoader")) {
        object *attributes = cpython.PyObject_GenericGetDict(loader, NULL);
        cpython.PyErr_Clear();
        heap->script = dict_item(attributes, "path");
        heap_own(heap, attributes);
    }
    with_threads_still(add_users_globals, heap);
}

void roots_add_users_locals(struct heap *heap)
{
    with_threads_still(add_users_locals, heap);
}

void roots_add_libraries_locals(struct heap *heap)
{
    with_threads_still(add_libraries_locals, heap);
}

void roots_add_libraries_globals(struct heap *heap)
{
    with_threads_still(add_libraries_globals, heap);
}

const struct module *module_of_class(const struct heap *heap, object *type)
{
    object *name = dict_item(as_type(type)->dict, "__module__");
    if (!has_type_flag(name, TYPE_IS_STRING))
        return NULL;
    char text[LONGEST_FILE];
    python_string_copy(name, text, sizeof text);
    EACH (module, heap->modules)
        if (module->name == name || (module->is_users && is_text(module->name, text)))
            return module;
    return NULL;
}
