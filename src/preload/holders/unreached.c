#include "preload/holders/unreached.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_CYCLE = 32
};

/* An object that has not been reached. Stray 0 is none. */
struct stray {
    object *object;
    uint32_t inner_references; /* from other strays */
    uint32_t referrer;         /* one of those that is garbage too */
    uint32_t search;           /* the last that has passed it */
};

struct strays {
    struct heap *heap;
    LIST(struct stray) list;
    struct table indices;
    uint32_t current;
};

static int note_stray(object *value, void *argument)
{
    struct strays *strays = argument;
    struct heap *heap = strays->heap;
    if (!object_set_has(&heap->seen, value) && reference_count(value) > 0 &&
        heap_check(heap, table_set(&strays->indices, (uintptr_t)value, strays->list.count) &&
                             LIST_ADD(strays->list, (struct stray){.object = value})))
        cpython.Py_IncRef(value);
    return 1;
}

static struct stray *stray_of(const struct strays *strays, const object *value)
{
    uint64_t index = table_get(&strays->indices, (uintptr_t)value);
    return index ? &strays->list.items[index] : NULL;
}

static int count_reference(object *value, void *strays)
{
    struct stray *stray = stray_of(strays, value);
    if (stray)
        stray->inner_references++;
    return 0;
}

/* An object's reference to itself is a cycle too, but one that another object explains better. */
static int note_referrer(object *value, void *argument)
{
    struct strays *strays = argument;
    struct stray *stray = stray_of(strays, value);
    if (stray && (!stray->referrer || &strays->list.items[stray->referrer] == stray))
        stray->referrer = strays->current;
    return 0;
}

static bool is_left(const struct strays *strays, const struct stray *stray)
{
    return stray->object && !object_set_has(&strays->heap->seen, stray->object) &&
           heap_role_of(strays->heap, stray->object) != ROLE_MODULE;
}

static void traverse_all(struct strays *strays, object_visitor *visitor)
{
    EACH (stray, strays->list) {
        const struct type *type = is_left(strays, stray) ? as_type(type_of(stray->object)) : NULL;
        strays->current = (uint32_t)(stray - strays->list.items);
        if (type && type->traverse)
            type->traverse(stray->object, visitor, strays);
    }
}

static bool is_instance_of_python_class(object *value)
{
    const struct type *type = as_type(type_of(value));
    return type->flags & TYPE_IS_MADE_AT_RUN_TIME && !strchr(type->name, '.');
}

/* Every piece of garbage has a referrer, so going back from any ends in a cycle. This gives the
 * object that best names it, or null if the way leads to one that has been reached. */
static struct stray *cycle_above(struct strays *strays, struct stray *stray)
{
    struct stray *all = strays->list.items;
    uint32_t search = (uint32_t)(stray - all);
    for (; stray->search != search; stray = &all[stray->referrer]) {
        if (stray->search || !is_left(strays, stray))
            return NULL;
        stray->search = search;
    }
    struct stray *best = stray;
    while (!is_instance_of_python_class(best->object) && &all[best->referrer] != stray)
        best = &all[best->referrer];
    return best;
}

/* The path goes once around the cycle, so that it names the references that make it. */
static void add_cycle(struct strays *strays, struct stray *start)
{
    struct heap *heap = strays->heap;
    struct stray *around[LONGEST_CYCLE];
    size_t length = 0;
    for (struct stray *stray = start; length < LONGEST_CYCLE && (!length || stray != start);
         stray = &strays->list.items[stray->referrer])
        around[length++] = stray;
    if (!heap_check(heap, LIST_ADD(heap->roots, (struct root){.kind = ROOT_CYCLE})))
        return;
    struct node node = {.object = start->object,
                        .parent = (uint32_t)heap->roots.count - 1,
                        .edge = EDGE_ROOT,
                        .role = ROLE_CONTAINER};
    for (length = length < LONGEST_CYCLE ? length : 0; length > 0; length--) {
        uint32_t parent = heap_add_node(heap, node);
        heap->spread = heap->nodes.count;
        node = (struct node){.object = around[length - 1]->object,
                             .parent = parent,
                             .edge = EDGE_REFERENCE,
                             .role = ROLE_CONTAINER};
    }
    node.role = (uint8_t)heap_role_of(heap, start->object);
    object_set_add(&heap->seen, start->object);
    heap_add_node(heap, node);
    heap_spread(heap);
}

/* One of the references is the walk's own. */
static void add_held_from_outside(struct strays *strays, bool are_buffers)
{
    struct heap *heap = strays->heap;
    EACH (stray, strays->list)
        if (is_left(strays, stray) &&
            (heap_role_of(heap, stray->object) >= ROLE_TENSOR) == are_buffers &&
            reference_count(stray->object) > (ptrdiff_t)stray->inner_references + 1)
            heap_add_root(heap, stray->object, (struct root){.kind = ROOT_UNNAMED});
    heap_spread(heap);
}

static void add_buffers(void *strays)
{
    add_held_from_outside(strays, true);
}

static void sort_strays(void *argument)
{
    struct strays *strays = argument;
    struct heap *heap = strays->heap;
    traverse_all(strays, count_reference);
    add_held_from_outside(strays, false);
    traverse_all(strays, note_referrer);
    EACH (stray, strays->list) {
        struct stray *start = is_left(strays, stray) ? cycle_above(strays, stray) : NULL;
        if (start && !heap->has_failed)
            add_cycle(strays, start);
    }
}

void unreached_add(struct heap *heap, void (*settle)(void *), void *argument)
{
    struct strays strays = {.heap = heap};
    heap->is_among_unreached = true;
    if (heap_check(heap, LIST_ADD(strays.list, (struct stray){0})))
        each_tracked_object(note_stray, &strays);
    if (!heap->has_failed)
        with_threads_still(sort_strays, &strays);
    /* A tensor that a graph has saved looks held from outside too, so tensors come after the graphs
     * that cycles hold. They get no turn if a graph or a gradient was left out. */
    settle(argument);
    if (!heap->has_failed && !heap->is_partial)
        with_threads_still(add_buffers, &strays);
    EACH (stray, strays.list)
        cpython.Py_DecRef(stray->object);
    free(strays.list.items);
    table_free(&strays.indices);
}
