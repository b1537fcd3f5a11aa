#include "preload/holders/roots.h"

#include "common/text.h"
#include "preload/python/frames.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NEXT_THREAD = 8, /* in a thread's state, in every version */
    LONGEST_FILE = 512,
    MOST_FIRST_KEYS = 16,
    MOST_CHAINED_ERRORS = 4,
    NEXT_TRACEBACK = 0, /* after the header, in every version */
    TRACEBACK_FRAME = 8,
    FRAME_DATA = 8, /* after a frame object's header, from 3.11 */
};

/* This only orders the search. The report decides by the options whose a line is. */
static bool is_users_file(const char *file)
{
    return !strstr(file, "/site-packages/") && !strstr(file, "/dist-packages/") &&
           !strstr(file, "/lib/python3") && !strstr(file, "/lib64/python3") &&
           !starts_with(file, "<frozen");
}

bool is_script_name(object *name)
{
    return is_text(name, "__main__") || is_text(name, "<run_path>");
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

static void list_module(struct heap *heap, struct module module)
{
    if (!heap_check(heap, LIST_ADD(heap->modules, module)))
        return;
    keep(heap, module.name);
    keep(heap, module.dict);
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
    list_module(heap, module);
}

/* Python's own keys are there before the script begins, so a large dictionary is not read whole. */
bool is_scripts_globals(object *value, struct module *module)
{
    object *name = NULL, *file = NULL, *builtins = NULL, *key, *item;
    ptrdiff_t at = 0;
    for (int i = 0; i < MOST_FIRST_KEYS && has_type_flag(value, TYPE_IS_DICT) &&
                    cpython.PyDict_Next(value, &at, &key, &item);
         i++) {
        name = is_text(key, "__name__") ? item : name;
        file = is_text(key, "__file__") ? item : file;
        builtins = is_text(key, "__builtins__") ? item : builtins;
    }
    if (!builtins || !has_type_flag(name, TYPE_IS_STRING) || !has_type_flag(file, TYPE_IS_STRING))
        return false;
    char text[LONGEST_FILE];
    python_string_copy(file, text, sizeof text);
    *module = (struct module){name, value, .is_users = true};
    return is_users_file(text);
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

typedef void frame_action(struct heap *heap, const struct python_place *place);

/* The frames that an uncaught error has unwound. */

struct unwinding {
    struct heap *heap;
    frame_action *action;
    int depth; /* in the chain of errors that were raised while others were handled */
};

static int is_sought(object *value, void *sought)
{
    return value == sought;
}

static void visit_unwound_frame(const struct unwinding *unwinding, object *frame)
{
    const void *data = frame;
    if (python_layout.minor > 10)
        data = FIELD(void *, frame, python_layout.header + FRAME_DATA);
    object *code = untagged(FIELD(uintptr_t, data, python_layout.code));
    /* A frame object refers to the code only if it owns the locals too. */
    if (code && as_type(type_of(frame))->traverse(frame, is_sought, code))
        unwinding->action(unwinding->heap,
                          &(struct python_place){.code = (const char *)code, .frame = data});
}

/* The value may be anything, or null. */
static int visit_error(object *value, void *argument)
{
    struct unwinding inner = *(struct unwinding *)argument;
    if (has_type_flag(value, TYPE_IS_EXCEPTION) && inner.depth++ < MOST_CHAINED_ERRORS)
        as_type(type_of(value))->traverse(value, visit_error, &inner);
    for (; value && type_of(value) == cpython.PyTraceBack_Type;
         value = FIELD(object *, value, python_layout.header + NEXT_TRACEBACK)) {
        object *frame = FIELD(object *, value, python_layout.header + TRACEBACK_FRAME);
        if (frame)
            visit_unwound_frame(&inner, frame);
    }
    return 0;
}

/* Only the function that atexit calls walks on the main thread with no Python frame around it. */
static bool is_at_exit(const struct heap *heap)
{
    const void *frame = python_frames_top_of(cpython.PyThreadState_Get());
    struct python_place place;
    return heap->is_inside_call && !python_frames_read(&frame, &place) &&
           syscall(SYS_gettid) == getpid();
}

/* Python keeps the error that has ended a program, which is not why the memory is there. In a
 * program that goes on, such as a notebook, it is. */
static void each_unwound_frame(struct heap *heap, frame_action *action)
{
    struct unwinding unwinding = {heap, action, 0};
    EACH (module, heap->modules)
        if (is_text(module->name, "sys")) {
            object *sys = module->dict; /* The action may move the modules. */
            visit_error(dict_item(sys, "last_traceback"), &unwinding);
            visit_error(dict_item(sys, "last_value"), &unwinding);
            return;
        }
}

/* Each thread's outermost frame comes first. */
static void each_frame(struct heap *heap, frame_action *action)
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
    if (is_at_exit(heap))
        each_unwound_frame(heap, action);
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

/* A tool such as cProfile runs a script in a dictionary that is no module's. */
static void add_scripts_of_frame(struct heap *heap, const struct python_place *place)
{
    if (is_users_frame(place))
        return;
    struct module script;
    for (ptrdiff_t i = 0, count = local_count(place->code); i < count; i++)
        if (is_scripts_globals(local_value(place->frame, i), &script) &&
            object_set_add(&heap->seen, script.dict))
            list_module(heap, script);
}

/* The addresses of the globals of the script that the latest walk saw, and of the one before it,
 * which has ended. They count only once they are found among the living objects. */
static uintptr_t running_script, ended_script;

static void note_running_script(const struct heap *heap)
{
    uintptr_t before = running_script;
    running_script = 0;
    EACH (module, heap->modules)
        if (module->is_users && is_script_name(module->name))
            running_script = (uintptr_t)module->dict;
    if (before && before != running_script)
        ended_script = before;
}

static int keep_ended_script(object *value, void *found)
{
    if ((uintptr_t)value == ended_script && reference_count(value) > 0) {
        cpython.Py_IncRef(value);
        *(object **)found = value;
    }
    return 1;
}

/* Its functions keep its globals alive until the collector runs. */
static void add_ended_script(void *argument)
{
    struct heap *heap = argument;
    struct module script;
    if (!is_scripts_globals((object *)ended_script, &script) ||
        !object_set_add(&heap->seen, script.dict))
        return;
    list_module(heap, script);
    if (!heap->has_failed)
        add_globals(heap, &heap->modules.items[heap->modules.count - 1]);
    heap_spread(heap);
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
    each_frame(heap, add_scripts_of_frame);
    note_running_script(heap);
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
    object *found = NULL;
    if (ended_script)
        each_tracked_object(keep_ended_script, (void *)&found);
    ended_script = (uintptr_t)found;
    if (found)
        with_threads_still(add_ended_script, heap);
    heap_own(heap, found);
    with_threads_still(add_libraries_globals, heap);
}

const struct module *module_of_class(const struct heap *heap, object *type)
{
    object *name = dict_item(as_type(type)->dict, "__module__");
    if (!has_type_flag(name, TYPE_IS_STRING))
        return NULL;
    char text[LONGEST_FILE];
    python_string_copy(name, text, sizeof text);
    /* A script has the name __main__ as well as the tool that runs it. */
    const struct module *library = NULL;
    EACH (module, heap->modules) {
        if (module->is_users && (module->name == name || is_text(module->name, text)))
            return module;
        library = !library && module->name == name ? module : library;
    }
    return library;
}
