#include "preload/holders/trail.h"

#include "preload/python/frames.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_CROWD = 256
};

static uint32_t anchor_of(const struct heap *heap, uint32_t node)
{
    return heap->nodes.items[node].edge >= EDGE_GRAPH ? heap->nodes.items[node].parent : node;
}

struct step *trail_step_of(const struct trail *trail, const struct heap *heap, uint32_t node)
{
    return &trail->steps.items[trail->of_node[anchor_of(heap, node)]];
}

/* Objects that lie close get slots that do, which spares most cache misses. */
static size_t hash_of_object(const object *value)
{
    uintptr_t address = (uintptr_t)value;
    return (address / 1024 * 0x9e3779b97f4a7c15 >> 32) + address % 1024 / 32;
}

/* An object can be on the trail twice, since a path goes once around a cycle. So a step is known by
 * its parent too. The slot holds 0 if there is no such step. */
static uint32_t *slot_of_child(const struct trail *trail, size_t parent, const object *child)
{
    for (size_t index = hash_of_object(child);; index++) {
        uint32_t *slot = &trail->of_object[index & (trail->of_object_size - 1)];
        const struct step *step = &trail->steps.items[*slot];
        if (!*slot || (step->object == child && step->parent == parent))
            return slot;
    }
}

static void index_children(struct trail *trail, struct heap *heap)
{
    trail->of_object_size = 1;
    while (trail->of_object_size < 3 * trail->steps.count)
        trail->of_object_size *= 2;
    trail->of_object = calloc(trail->of_object_size, sizeof *trail->of_object);
    if (!heap_check(heap, trail->of_object != NULL))
        return;
    for (uint32_t i = 1; i < trail->steps.count; i++) {
        const struct step *step = &trail->steps.items[i];
        if (step->form == STEP_HIDDEN)
            *slot_of_child(trail, step->parent, step->object) = i;
    }
}

/* A path is as long as the search is deep, which bounds the recursion. */
static uint32_t add_step(struct trail *trail, struct heap *heap, uint32_t index)
{
    if (trail->of_node[index])
        return trail->of_node[index];
    const struct node *node = &heap->nodes.items[index];
    struct step step = {.object = node->object, .node = index, .oldest = UINT64_MAX};
    if (node->edge == EDGE_ROOT) {
        step.form = STEP_ROOT;
        step.root = node->parent;
    } else {
        step.parent = add_step(trail, heap, node->parent);
    }
    if (node->edge == EDGE_GRADIENT) {
        step.form = STEP_ATTRIBUTE;
        step.native_name = "grad";
    }
    uint32_t added = (uint32_t)trail->steps.count;
    if (!heap_check(heap, LIST_ADD(trail->steps, step)))
        return 0;
    trail->of_node[index] = added;
    trail->steps.items[step.parent].children++;
    return added;
}

/* From 3.11 an object may keep its attributes without a dictionary, and so without their names,
 * until it is asked for one. */
static void ask_owner(struct heap *heap, struct step *step)
{
    object *type = type_of(step->object);
    if (as_type(type)->flags & TYPE_IS_TYPE) {
        step->dict = as_type(step->object)->dict;
    } else if (as_type(type)->dict_offset || as_type(type)->flags & TYPE_MANAGES_DICT) {
        step->dict = cpython.PyObject_GenericGetDict(step->object, NULL);
        cpython.PyErr_Clear();
        heap_own(heap, step->dict);
    }
    if (heap_role_of(heap, step->object) == ROLE_BOUNDED)
        step->bound =
            take_number(call_getter(getter_of(base_named(type, DEQUE), "maxlen"), step->object));
}

/* Objects of a derived class may also have attributes. */
static bool has_only_items(const object *container)
{
    const struct type *type = as_type(type_of(container));
    return strcmp(type->name, "list") == 0 ? !(type->flags & TYPE_IS_MADE_AT_RUN_TIME)
                                           : strcmp(type->name, DEQUE) == 0;
}

/* A tensor that leads to nothing else has the path of its fellows, and needs no step of its own. */
static uint32_t step_for(struct trail *trail, struct heap *heap, uint32_t index, bool is_parent)
{
    const struct node *node = &heap->nodes.items[index];
    bool is_plain = node->edge == EDGE_REFERENCE && node->role == ROLE_TENSOR && !is_parent;
    uint32_t above = is_plain ? trail->of_node[node->parent] : 0;
    const struct step *parent = &trail->steps.items[above];
    if (parent->crowd)
        return trail->of_node[index] = parent->crowd;
    bool gathers = above && parent->children >= LEAST_CROWD && has_only_items(parent->object);
    uint32_t added = add_step(trail, heap, index);
    if (gathers && added) {
        trail->steps.items[above].crowd = added;
        trail->steps.items[added].is_crowd = true;
        trail->steps.items[added].form = STEP_ITEM;
    }
    return added;
}

static void add_steps(struct trail *trail, struct heap *heap, bool *are_parents)
{
    EACH (node, heap->nodes)
        are_parents[node->edge == EDGE_ROOT ? 0 : node->parent] = true;
    for (size_t i = 0; i < heap->block_count && !heap->has_failed; i++) {
        uint32_t anchor = anchor_of(heap, heap->claims[i].node);
        uint32_t last = anchor ? step_for(trail, heap, anchor, are_parents[anchor]) : 0;
        if (!last)
            continue;
        struct step *step = &trail->steps.items[last], *parent = &trail->steps.items[step->parent];
        step->oldest = MIN(step->oldest, heap->blocks[i].serial);
        if (step->is_crowd)
            parent->youngest_child = MAX(parent->youngest_child, heap->blocks[i].serial);
    }
}

void trail_build(struct trail *trail, struct heap *heap)
{
    trail->of_node = calloc(heap->nodes.count, sizeof *trail->of_node);
    bool *are_parents = calloc(heap->nodes.count, sizeof *are_parents);
    if (heap_check(heap, trail->of_node && are_parents && LIST_ADD(trail->steps, (struct step){0})))
        add_steps(trail, heap, are_parents);
    free(are_parents);
    if (heap->has_failed)
        return;
    for (size_t i = trail->steps.count - 1; i > 0 && !heap->has_failed; i--) {
        struct step *step = &trail->steps.items[i], *parent = &trail->steps.items[step->parent];
        parent->oldest = MIN(parent->oldest, step->oldest);
        parent->youngest_child = MAX(parent->youngest_child, step->oldest);
        if (step->children)
            ask_owner(heap, step);
    }
    index_children(trail, heap);
}

void trail_free(struct trail *trail)
{
    free(trail->steps.items);
    free(trail->of_node);
    free(trail->of_object);
}

/* Words. Each function looks at the references of one step's object, and names those of its
 * children that have no name yet. */

struct naming {
    struct trail *trail;
    struct step *owner;
};

/* Null unless the value is such a child. */
static struct step *child_for(const struct naming *naming, const object *value)
{
    struct trail *trail = naming->trail;
    size_t owner = (size_t)(naming->owner - trail->steps.items);
    struct step *child = &trail->steps.items[*slot_of_child(trail, owner, value)];
    return value && child->object == value && child->form == STEP_HIDDEN && !child->part ? child
                                                                                         : NULL;
}

static void name_child(const struct naming *naming, object *value, enum step_form form,
                       object *name, uint64_t index)
{
    struct step *child = child_for(naming, value);
    if (child) {
        child->form = (uint8_t)form;
        child->name = name;
        child->index = index;
    }
}

static void mark_part(const struct naming *naming, object *value, enum step_part part)
{
    struct step *child = child_for(naming, value);
    if (child)
        child->part = (uint8_t)part;
}

static bool is_numeral(object *name, uint64_t *number)
{
    char text[16], *end;
    python_string_copy(name, text, sizeof text);
    *number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end;
}

/* A torch.nn.Module keeps what look like its attributes in three dictionaries. */
static bool is_modules_store(object *name, object *value)
{
    return has_type_flag(value, TYPE_IS_DICT) &&
           (is_text(name, "_modules") || is_text(name, "_parameters") || is_text(name, "_buffers"));
}

static void name_attributes(const struct naming *naming, object *dict)
{
    object *name, *value;
    uint64_t number;
    for (ptrdiff_t at = 0; dict && cpython.PyDict_Next(dict, &at, &name, &value);) {
        if (!child_for(naming, value) || !has_type_flag(name, TYPE_IS_STRING))
            continue;
        if (is_modules_store(name, value))
            mark_part(naming, value, PART_ATTRIBUTES);
        else if (is_numeral(name, &number))
            name_child(naming, value, STEP_INDEX, NULL, number);
        else
            name_child(naming, value, STEP_ATTRIBUTE, name, 0);
    }
}

static void name_members(const struct naming *naming)
{
    object *owner = naming->owner->object;
    for (object *type = type_of(owner); type; type = as_type(type)->base)
        for (const struct member *member = as_type(type)->members; member && member->name;
             member++) {
            struct step *child = child_for(naming, member_value(owner, member));
            if (child) {
                child->form = STEP_ATTRIBUTE;
                child->native_name = member->name;
            }
        }
}

static void name_entries(const struct naming *naming, object *dict)
{
    object *key, *value;
    uint64_t number;
    for (ptrdiff_t at = 0; cpython.PyDict_Next(dict, &at, &key, &value);) {
        if (has_type_flag(key, TYPE_IS_STRING))
            name_child(naming, value, STEP_KEY, key, 0);
        else if (read_number(key, &number))
            name_child(naming, value, STEP_INDEX, NULL, number);
        else
            name_child(naming, value, STEP_ITEM, NULL, 0);
        if (!has_type_flag(key, TYPE_IS_STRING) || has_type_flag(key, TYPE_IS_COLLECTED))
            name_child(naming, key, STEP_ITEM, NULL, 0);
    }
}

static void name_by_position(const struct naming *naming, object *sequence)
{
    bool is_list = has_type_flag(sequence, TYPE_IS_LIST);
    for (ptrdiff_t i = 0; i < item_count(sequence); i++)
        name_child(naming, is_list ? cpython.PyList_GetItem(sequence, i) : tuple_item(sequence, i),
                   STEP_INDEX, NULL, (uint64_t)i);
}

/* A closure's cells are the last of a code object's variables, and the defaults belong to the last
 * of its arguments. */
static void name_variables(const struct naming *naming, object *function)
{
    object *tuple = naming->owner->object, *code = cpython.PyFunction_GetCode(function);
    bool is_closure = naming->owner->part == PART_CLOSURE;
    ptrdiff_t end = is_closure ? local_count(code) : FIELD(int, code, python_layout.argument_count);
    for (ptrdiff_t i = 0; i < item_count(tuple); i++) {
        object *name = local_name(code, end - item_count(tuple) + i);
        if (name)
            name_child(naming, tuple_item(tuple, i), is_closure ? STEP_ENCLOSED : STEP_DEFAULT,
                       name, 0);
    }
}

static int name_item(object *value, void *naming)
{
    name_child(naming, value, STEP_ITEM, NULL, 0);
    return 0;
}

static int name_cached(object *value, void *argument)
{
    struct naming *naming = argument;
    /* A cache with no bound is a dictionary. The other kind refers to its entries itself. */
    if (!naming->owner->bound && !naming->owner->part && has_type_flag(value, TYPE_IS_DICT))
        mark_part(naming, value, PART_CACHE);
    else if (type_of(value) != cpython.PyFunction_Type)
        name_child(naming, value, STEP_CACHED, NULL, 0);
    return 0;
}

static int mark_threads_dicts(object *value, void *argument)
{
    struct naming *naming = argument;
    if (has_type_flag(value, TYPE_IS_DICT))
        mark_part(naming, value, naming->owner->part ? PART_ATTRIBUTES : PART_THREADS);
    return 0;
}

/* cache_info would run Python code. The closure of cache_parameters begins with maxsize too. */
static uint64_t maxsize_of(object *attributes)
{
    object *function = dict_item(attributes, "cache_parameters");
    if (!function || type_of(function) != cpython.PyFunction_Type)
        return 0;
    object *cell = tuple_item(cpython.PyFunction_GetClosure(function), 0);
    uint64_t maxsize;
    return cell && read_number(cell_content(cell), &maxsize) ? maxsize : 0;
}

static void name_contents(struct naming *naming)
{
    struct step *step = naming->owner;
    object *owner = step->object, *type = type_of(owner);
    if (type == cpython.PyFunction_Type) {
        mark_part(naming, cpython.PyFunction_GetClosure(owner), PART_CLOSURE);
        mark_part(naming, cpython.PyFunction_GetDefaults(owner), PART_DEFAULTS);
    } else if (has_type_flag(owner, TYPE_IS_DICT)) {
        name_entries(naming, owner);
    } else if (has_type_flag(owner, TYPE_IS_LIST | TYPE_IS_TUPLE)) {
        name_by_position(naming, owner);
    } else if (base_named(type, LRU_CACHE)) {
        step->bound = maxsize_of(step->dict);
        as_type(type)->traverse(owner, name_cached, naming);
    } else if (base_named(type, "_thread._local")) {
        as_type(type)->traverse(owner, mark_threads_dicts, naming);
    } else if (base_named(type, DEQUE) || cpython.PyType_IsSubtype(type, cpython.PySet_Type) ||
               cpython.PyType_IsSubtype(type, cpython.PyFrozenSet_Type)) {
        as_type(type)->traverse(owner, name_item, naming);
    }
    if (!has_type_flag(owner, TYPE_IS_TYPE))
        name_members(naming);
}

static int is_sought(object *value, void *sought)
{
    return value == sought;
}

/* The locals of a generator that is paused begin paths of their own, as they do while it runs. */
static void name_locals(const struct naming *naming, struct heap *heap)
{
    object *owner = naming->owner->object;
    const struct type *type = as_type(type_of(owner));
    /* Up to 3.10 a generator refers to a frame object. Since then it ends with its frame. */
    if ((type_of(owner) == cpython.PyFrame_Type) != (python_layout.minor <= 10))
        return;
    const char *frame = (const char *)owner;
    frame += python_layout.minor <= 10 ? 0 : type->size - python_layout.locals;
    object *code = untagged(FIELD(uintptr_t, frame, python_layout.code));
    if (!code || !type->traverse(owner, is_sought, code)) /* It has ended. */
        return;
    for (ptrdiff_t i = 0, count = local_count(code); i < count; i++) {
        struct step *child = child_for(naming, local_value(frame, i));
        if (child &&
            LIST_ADD(heap->roots, (struct root){ROOT_LOCAL, local_name(code, i), code, 0})) {
            child->form = STEP_ROOT;
            child->root = (uint32_t)heap->roots.count - 1;
            child->parent = 0;
        }
    }
}

void trail_name_steps(struct trail *trail, struct heap *heap)
{
    EACH (step, trail->steps) {
        if (!step->object || !step->children)
            continue;
        struct naming naming = {trail, step};
        if (heap->nodes.items[step->node].role == ROLE_FRAME) {
            name_locals(&naming, heap);
        } else if (step->part == PART_ATTRIBUTES) {
            name_attributes(&naming, step->object);
        } else if (step->part == PART_CACHE) {
            as_type(type_of(step->object))->traverse(step->object, name_cached, &naming);
        } else if (step->part == PART_THREADS) {
            as_type(type_of(step->object))->traverse(step->object, mark_threads_dicts, &naming);
        } else if (step->part) {
            name_variables(&naming, trail->steps.items[step->parent].object);
        } else {
            mark_part(&naming, step->dict, PART_ATTRIBUTES);
            name_attributes(&naming, step->dict);
            name_contents(&naming);
        }
    }
}
