#include "preload/holders/kinds/models.h"

#include "ledger/moments/labels.h"
#include "preload/python/frames.h"

#include <stdlib.h>
#include <string.h>

enum {
    KIND_BITS = 8,
    LONGEST_NAME = 64,
    LONGEST_FUNCTION = 256,
    DEEPEST_MODULE = 32,
    MOST_DECORATORS = 8,
    DEEPEST_STATE = 4,
};

struct reading {
    struct heap *heap;
    struct ledger *ledger;
    struct table *purposes;
    struct table dicts;    /* of the modules and the optimizers */
    struct table children; /* the modules that are another's */
    struct table forwards; /* from a class to its method's first line, plus 1 */
    struct table visited;
    LIST(object *) parameters;
};

struct purpose purpose_of(const struct table *purposes, const object *tensor)
{
    uint64_t entry = table_get(purposes, (uintptr_t)tensor);
    return (struct purpose){(enum memory_kind)(entry & ((1 << KIND_BITS) - 1)),
                            (uint32_t)(entry >> KIND_BITS)};
}

/* A tensor keeps its first purpose, as a tied weight has the first of its names in PyTorch. */
static void assign(struct reading *reading, object *tensor, enum memory_kind kind, uint32_t layer)
{
    struct heap *heap = reading->heap;
    if (!tensor || !base_named(type_of(tensor), TORCH_TENSOR) ||
        table_get(reading->purposes, (uintptr_t)tensor))
        return;
    cpython.Py_IncRef(tensor);
    heap_own(heap, tensor);
    heap_check(heap, table_set(reading->purposes, (uintptr_t)tensor,
                               (uint64_t)layer << KIND_BITS | kind) &&
                         (kind != MEMORY_PARAMETERS || LIST_ADD(reading->parameters, tensor)));
}

static object *attribute_of(const struct reading *reading, const object *owner, const char *name)
{
    return dict_item((object *)(uintptr_t)table_get(&reading->dicts, (uintptr_t)owner), name);
}

/* Goes through the items of what may be null, or no dictionary. */
static bool next_item(object *dict, ptrdiff_t *at, object **key, object **value)
{
    return has_type_flag(dict, TYPE_IS_DICT) && cpython.PyDict_Next(dict, at, key, value);
}

static object *list_item(object *list, ptrdiff_t index)
{
    bool is_there = has_type_flag(list, TYPE_IS_LIST) && index < item_count(list);
    return is_there ? cpython.PyList_GetItem(list, index) : tuple_item(list, index);
}

/* Modules. */

static bool is_function(object *value)
{
    return value && type_of(value) == cpython.PyFunction_Type;
}

/* The function that a decorator has wrapped is among those that its wrapper encloses. */
static object *undecorated(object *function)
{
    object *name = FIELD(object *, cpython.PyFunction_GetCode(function), python_layout.name), *cell;
    if (is_text(name, "forward"))
        return NULL;
    for (ptrdiff_t i = 0; (cell = tuple_item(cpython.PyFunction_GetClosure(function), i)); i++)
        if (is_function(cell_content(cell)))
            return cell_content(cell);
    return NULL;
}

static uint32_t record_forward(struct reading *reading, object *class)
{
    object *function = class_item(class, "forward"), *inner;
    if (!is_function(function))
        return 0;
    for (int i = 0; i < MOST_DECORATORS && (inner = undecorated(function)); i++)
        function = inner;
    struct python_place start = {.code = (const char *)cpython.PyFunction_GetCode(function),
                                 .offset = -1};
    char file[REC_MAX_TEXT], name[LONGEST_FUNCTION];
    python_place_file(&start, file, sizeof file);
    python_place_function(&start, name, sizeof name);
    return ledger_python_line(reading->ledger, file, name, python_place_line(&start));
}

static uint32_t forward_of(struct reading *reading, object *module)
{
    uintptr_t class = (uintptr_t)type_of(module);
    if (!table_get(&reading->forwards, class))
        table_set(&reading->forwards, class,
                  record_forward(reading, type_of(module)) + UINT64_C(1));
    return (uint32_t)MAX(table_get(&reading->forwards, class), 1) - 1;
}

static void read_module(struct reading *reading, object *module, uint32_t parent, const char *name,
                        int depth)
{
    if (depth > DEEPEST_MODULE || !table_get(&reading->dicts, (uintptr_t)module) ||
        table_get(&reading->visited, (uintptr_t)module) ||
        !table_set(&reading->visited, (uintptr_t)module, 1))
        return;
    uint32_t layer = ledger_layer(reading->ledger, parent, name, forward_of(reading, module));
    object *parameters = attribute_of(reading, module, "_parameters");
    object *buffers = attribute_of(reading, module, "_buffers");
    object *children = attribute_of(reading, module, "_modules"), *key, *value;
    for (ptrdiff_t at = 0; next_item(parameters, &at, &key, &value);)
        assign(reading, value, MEMORY_PARAMETERS, layer);
    for (ptrdiff_t at = 0; next_item(buffers, &at, &key, &value);)
        assign(reading, value, MEMORY_BUFFERS, layer);
    for (ptrdiff_t at = 0; next_item(children, &at, &key, &value);) {
        char text[LONGEST_NAME] = "";
        if (has_type_flag(key, TYPE_IS_STRING))
            python_string_copy(key, text, sizeof text);
        read_module(reading, value, layer, text[strspn(text, "0123456789")] ? text : "*",
                    depth + 1);
    }
}

/* It is called by its variable, or by its class where it has no variable of its own. */
static void read_root(struct reading *reading, const struct node *node)
{
    const struct heap *heap = reading->heap;
    const struct node *named = node;
    /* A local that an inner function uses lies in a cell. */
    if (node->edge == EDGE_REFERENCE &&
        type_of(heap->nodes.items[node->parent].object) == cpython.PyCell_Type)
        named = &heap->nodes.items[node->parent];
    object *variable = named->edge == EDGE_ROOT ? heap->roots.items[named->parent].name : NULL;
    char name[LONGEST_NAME] = "";
    if (variable && !is_text(variable, "self"))
        python_string_copy(variable, name, sizeof name);
    else
        strncat(name, as_type(type_of(node->object))->name, sizeof name - 1);
    read_module(reading, node->object, 0, name, 0);
}

static void note_children(struct reading *reading, object *module)
{
    object *children = attribute_of(reading, module, "_modules"), *key, *value;
    for (ptrdiff_t at = 0; next_item(children, &at, &key, &value);)
        table_set(&reading->children, (uintptr_t)value, 1);
}

/* Optimizers. */

static void read_state(struct reading *reading, object *state, uint32_t layer, int depth)
{
    object *key, *value;
    assign(reading, state, MEMORY_OPTIMIZER_STATE, layer);
    for (ptrdiff_t at = 0; depth < DEEPEST_STATE && next_item(state, &at, &key, &value);)
        read_state(reading, value, layer ?: purpose_of(reading->purposes, key).layer, depth + 1);
    for (ptrdiff_t i = 0; depth < DEEPEST_STATE && (value = list_item(state, i)); i++)
        read_state(reading, value, layer, depth + 1);
}

static void read_optimizer(struct reading *reading, object *optimizer)
{
    object *groups = attribute_of(reading, optimizer, "param_groups"), *group, *parameter;
    for (ptrdiff_t i = 0; (group = list_item(groups, i)); i++) {
        object *parameters = dict_item(group, "params");
        for (ptrdiff_t j = 0; (parameter = list_item(parameters, j)); j++)
            assign(reading, parameter, MEMORY_PARAMETERS, 0);
    }
    read_state(reading, attribute_of(reading, optimizer, "state"), 0, 0);
}

static void read_all(void *argument)
{
    struct reading *reading = argument;
    EACH (node, reading->heap->nodes)
        if (node->role == ROLE_MODEL)
            note_children(reading, node->object);
    EACH (node, reading->heap->nodes)
        if (node->role == ROLE_MODEL && !table_get(&reading->children, (uintptr_t)node->object))
            read_root(reading, node);
    EACH (node, reading->heap->nodes)
        if (node->role == ROLE_OPTIMIZER)
            read_optimizer(reading, node->object);
}

/* To ask an object for its dictionary may make one, so the threads must be running. */
static void find_dicts(struct reading *reading)
{
    struct heap *heap = reading->heap;
    EACH (node, heap->nodes) {
        if (node->role != ROLE_MODEL && node->role != ROLE_OPTIMIZER)
            continue;
        object *dict = cpython.PyObject_GenericGetDict(node->object, NULL);
        cpython.PyErr_Clear();
        heap_own(heap, dict);
        if (dict)
            heap_check(heap, table_set(&reading->dicts, (uintptr_t)node->object, (uintptr_t)dict));
    }
}

static void find_gradients(struct reading *reading, const struct torch *torch)
{
    EACH (parameter, reading->parameters) {
        object *gradient = torch_gradient_of(torch, *parameter);
        assign(reading, gradient, MEMORY_GRADIENTS,
               purpose_of(reading->purposes, *parameter).layer);
        cpython.Py_DecRef(gradient);
    }
}

void models_read(struct heap *heap, struct torch *torch, struct ledger *ledger,
                 struct table *purposes)
{
    struct reading reading = {.heap = heap, .ledger = ledger, .purposes = purposes};
    find_dicts(&reading);
    if (!heap->has_failed)
        with_threads_still(read_all, &reading);
    if (!heap->has_failed && torch_gradients_are_still(torch, heap))
        find_gradients(&reading, torch);
    table_free(&reading.dicts);
    table_free(&reading.children);
    table_free(&reading.forwards);
    table_free(&reading.visited);
    free((void *)reading.parameters.items);
}
