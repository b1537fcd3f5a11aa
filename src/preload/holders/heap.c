#include "preload/holders/heap.h"

#include "preload/holders/buffers.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 40,
    FETCHED_AHEAD = 32,
    NEAR_BLOCKS = 8,
    LEAST_CROWD = 4096,
    MOST_CROWD = 1 << 20,
    ATTRIBUTES_BEFORE = 32, /* an instance */
    LIST_ITEMS = 8,         /* after the header */
    DICT_KEYS = 16,
    TENSOR_AUTOGRAD = 24, /* in a c10::TensorImpl */
    MOST_NATIVE_BYTES = 256,
    ROLE_BITS =
        8, /* The rest of a type's entry is how many bytes native code has in its objects. */
    IS_KNOWN = 1 << 7,
    IS_OWNER = 1 << 6,
    IS_NO_OWNER = 1 << 5,
    ROLE_MASK = IS_NO_OWNER - 1,
};

#define MOST_VIEWED ((UINT64_C(1) << 48) - 1) /* An expanded tensor can have any size. */

bool heap_open(struct heap *heap, struct ledger *ledger)
{
    *heap = (struct heap){.spread = 1};
    heap->blocks = ledger_live_blocks(ledger, &heap->block_count);
    if (!heap->blocks)
        return false;
    heap->claims = calloc(heap->block_count, sizeof *heap->claims);
    return heap->claims && LIST_ADD(heap->nodes, (struct node){0});
}

void heap_close(struct heap *heap)
{
    EACH (pin, heap->pins)
        cpython.Py_DecRef(*pin);
    void *arrays[] = {heap->nodes.items,   heap->roots.items,     heap->modules.items,
                      heap->waiting.items, heap->to_ask.items,    (void *)heap->pins.items,
                      heap->blocks,        heap->leaf_uses.items, heap->claims};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    free(heap->views.items);
    object_set_free(&heap->seen);
    table_free(&heap->roles);
}

/* Roles. */

/* The names of classes that are written in Python have no dot, and nor have the built-in ones. */
static size_t native_bytes(object *type)
{
    while (type && !strchr(as_type(type)->name, '.'))
        type = as_type(type)->base;
    return type ? MIN((size_t)as_type(type)->size, MOST_NATIVE_BYTES) : 0;
}

static enum role plain_role(object *type)
{
    if (type == cpython.PyLong_Type)
        return ROLE_NUMBER;
    if (as_type(type)->flags & TYPE_IS_EXCEPTION || type == cpython.PyTraceBack_Type)
        return ROLE_EXCEPTION;
    if (type == cpython.PyFrame_Type || type == cpython.PyGen_Type || type == cpython.PyCoro_Type ||
        type == cpython.PyAsyncGen_Type)
        return ROLE_FRAME;
    if (base_named(type, DEQUE) || base_named(type, LRU_CACHE))
        return ROLE_BOUNDED;
    if (base_named(type, "Optimizer"))
        return ROLE_OPTIMIZER;
    if (cpython.PyType_IsSubtype(type, cpython.PyModule_Type))
        return ROLE_MODULE;
    if (native_bytes(type) && !(as_type(type)->flags & TYPE_IS_TYPE))
        return ROLE_NATIVE;
    return as_type(type)->flags & TYPE_IS_COLLECTED ? ROLE_CONTAINER : ROLE_LEAF;
}

static uint64_t entry_of(struct heap *heap, object *type)
{
    uint64_t entry = table_get(&heap->roles, (uintptr_t)type);
    if (entry)
        return entry;
    enum role role = buffer_role(type) ?: plain_role(type);
    entry = native_bytes(type) << ROLE_BITS | IS_KNOWN | role;
    /* The type is kept, or another might get its address while the threads go on. */
    if (heap_check(heap,
                   table_set(&heap->roles, (uintptr_t)type, entry) && LIST_ADD(heap->pins, type)))
        cpython.Py_IncRef(type);
    return entry;
}

enum role heap_role_of(struct heap *heap, object *value)
{
    return (enum role)(entry_of(heap, type_of(value)) & ROLE_MASK);
}

/* Pins and claims. */

static void pin_object(struct heap *heap, object *value)
{
    if (value && heap_check(heap, LIST_ADD(heap->pins, value)))
        cpython.Py_IncRef(value);
}

static void pin(struct heap *heap, uint32_t index)
{
    for (struct node *node = &heap->nodes.items[index]; !node->is_pinned;
         node = &heap->nodes.items[node->parent]) {
        node->is_pinned = true;
        pin_object(heap, node->object);
        if (node->edge == EDGE_ROOT) {
            pin_object(heap, heap->roots.items[node->parent].name);
            pin_object(heap, heap->roots.items[node->parent].code);
            return;
        }
    }
}

void heap_own(struct heap *heap, object *value)
{
    if (value && !heap_check(heap, LIST_ADD(heap->pins, value)))
        cpython.Py_DecRef(value);
}

/* What a container holds was mostly allocated in order, so the latest answer narrows the search. */
struct live_block *heap_block_at(struct heap *heap, uint64_t address)
{
    size_t low = heap->recent_block - MIN(heap->recent_block, NEAR_BLOCKS);
    size_t high = MIN(heap->recent_block + NEAR_BLOCKS, heap->block_count);
    if (heap->blocks[low].address > address ||
        (high < heap->block_count && heap->blocks[high].address <= address))
        low = 0, high = heap->block_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (heap->blocks[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    heap->recent_block = low ? low - 1 : 0;
    struct live_block *block = low ? &heap->blocks[low - 1] : NULL;
    return block && address - block->address < block->size ? block : NULL;
}

void heap_claim_as(struct heap *heap, uint32_t node, const struct live_block *block, uint64_t bytes,
                   uint16_t form)
{
    if (!block)
        return;
    struct claim *claim = &heap->claims[block - heap->blocks];
    if (!claim->node || claim->is_weak)
        *claim = (struct claim){.node = node};
    /* The base of a view lives on without a name, and does not make the view any larger. */
    if (claim->node == node || !heap->is_among_unreached)
        claim->bytes += bytes;
    struct view view = {node, (uint32_t)(block - heap->blocks),
                        MIN(bytes, MOST_VIEWED) & MOST_VIEWED, form};
    heap_check(heap, LIST_ADD(heap->views, view));
}

static struct live_block *block_starting_at(struct heap *heap, uint64_t address)
{
    if (address < heap->blocks[0].address || address > heap->blocks[heap->block_count - 1].address)
        return NULL;
    struct live_block *block = heap_block_at(heap, address);
    return block && block->address == address ? block : NULL;
}

static struct live_block *block_named_in(struct heap *heap, object *value, uint64_t entry)
{
    uint64_t address;
    if ((entry & ROLE_MASK) == ROLE_NUMBER)
        return read_number(value, &address) ? block_starting_at(heap, address) : NULL;
    struct live_block *block = NULL;
    for (size_t at = (size_t)python_layout.header; !block && at + 8 <= entry >> ROLE_BITS; at += 8)
        block = block_starting_at(heap, FIELD(uint64_t, value, at));
    return block;
}

static bool is_owner(struct heap *heap, object *type)
{
    uint64_t entry = entry_of(heap, type);
    if (!(entry & (IS_OWNER | IS_NO_OWNER))) {
        bool owns = as_type(type)->flags & TYPE_IS_MADE_AT_RUN_TIME &&
                    (class_item(type, "__cuda_array_interface__") || class_item(type, "__del__"));
        entry |= owns ? IS_OWNER : IS_NO_OWNER;
        table_set(&heap->roles, (uintptr_t)type, entry);
    }
    return entry & IS_OWNER;
}

/* The node just above this one whose object looks after GPU memory, or 0. */
static uint32_t owner_above(struct heap *heap, uint32_t index)
{
    for (int level = 0; level < 5 && heap->nodes.items[index].edge == EDGE_REFERENCE; level++) {
        index = heap->nodes.items[index].parent;
        if (is_owner(heap, type_of(heap->nodes.items[index].object)))
            return index;
    }
    return 0;
}

static bool is_numpy_array(const struct heap *heap, uint32_t index)
{
    const struct node *node = &heap->nodes.items[index];
    return node->role == ROLE_NATIVE && base_named(type_of(node->object), "numpy.ndarray");
}

static void claim_by_address(struct heap *heap, uint32_t index, const struct live_block *block)
{
    struct claim *claim = &heap->claims[block - heap->blocks];
    if (claim->node && !claim->is_weak)
        return;
    uint32_t owner = owner_above(heap, index);
    /* A framework's own books are full of addresses, which hold nothing. A NumPy array's address
     * is that of its pinned memory. */
    if (!owner && (claim->node || (block->is_framework && !is_numpy_array(heap, index))))
        return;
    /* A CuPy array is yet to be asked how much of the block it has in view. */
    bool is_asked = heap->nodes.items[owner].role == ROLE_CUPY_ARRAY;
    *claim = (struct claim){owner ? owner : index, !owner, is_asked ? 0 : block->size};
    pin(heap, claim->node);
}

/* The search. */

uint32_t heap_add_node(struct heap *heap, struct node node)
{
    uint32_t index = (uint32_t)heap->nodes.count;
    node.is_waiting = node.role >= ROLE_FRAME && node.role <= ROLE_GRAPH_NODE && !heap->is_late;
    if (!heap_check(heap, index < UINT32_MAX && LIST_ADD(heap->nodes, node)))
        return 0;
    if (node.is_waiting)
        heap_check(heap, LIST_ADD(heap->waiting, index));
    else if (node.role >= ROLE_GRAPH_NODE)
        heap_check(heap, LIST_ADD(heap->to_ask, index));
    else if (node.role != ROLE_OPTIMIZER) /* Its state is read at the end, for the labels. */
        return index;
    pin(heap, index);
    return index;
}

/* The model has the parent, the edge and the depth. */
static uint32_t reach(struct heap *heap, object *value, struct node model)
{
    uint64_t entry = entry_of(heap, type_of(value));
    enum role role = (enum role)(entry & ROLE_MASK);
    if (role == ROLE_LEAF || role == ROLE_MODULE)
        return 0;
    if (heap->skips_classes && model.edge != EDGE_ROOT && has_type_flag(value, TYPE_IS_TYPE))
        return 0;
    if (role == ROLE_BOUNDED && base_named(type_of(value), DEQUE) && !deque_has_bound(value))
        role = ROLE_CONTAINER;
    bool may_name = role == ROLE_NUMBER || role == ROLE_NATIVE;
    const struct live_block *block = may_name ? block_named_in(heap, value, entry) : NULL;
    bool is_leaf = role <= ROLE_NATIVE && !has_type_flag(value, TYPE_IS_COLLECTED);
    /* A number is not marked as seen, since the first to have it may not be its owner. */
    if (is_leaf ? !block : !object_set_add(&heap->seen, value))
        return 0;
    model.object = value;
    model.role = (uint8_t)role;
    if (role == ROLE_GRAPH_NODE && model.edge == EDGE_REFERENCE)
        model.edge = EDGE_GRAPH;
    uint32_t index = heap_add_node(heap, model);
    if (index && block)
        claim_by_address(heap, index, block);
    return index;
}

static struct node child_of(const struct heap *heap, uint32_t index, enum edge edge)
{
    const struct node *node = &heap->nodes.items[index];
    if (node->edge >= EDGE_GRAPH)
        return (struct node){.parent = node->parent, .edge = node->edge};
    if (node->role == ROLE_EXCEPTION)
        edge = EDGE_EXCEPTION;
    else if (node->depth >= DEEPEST && edge < EDGE_GRAPH)
        edge = EDGE_FAR;
    return (struct node){
        .parent = index, .edge = (uint8_t)edge, .depth = (uint8_t)(node->depth + 1)};
}

void heap_add_root(struct heap *heap, object *value, struct root root)
{
    if (!heap_check(heap, LIST_ADD(heap->roots, root)))
        return;
    uint32_t index = (uint32_t)heap->roots.count - 1;
    if (!reach(heap, value, (struct node){.parent = index, .edge = EDGE_ROOT}))
        heap->roots.count--;
}

uint32_t heap_add_owned(struct heap *heap, uint32_t from, enum edge edge, object *value)
{
    uint32_t index = value ? reach(heap, value, child_of(heap, from, edge)) : 0;
    if (index)
        pin(heap, index);
    heap_own(heap, value);
    return index;
}

/* Most of a walk is spent waiting for objects to arrive in the cache. So a reference is fetched as
 * it is met, and looked at some references later. */
struct visit {
    struct heap *heap;
    struct node model;
    struct node ahead[FETCHED_AHEAD];
    size_t met, done;
    size_t kin_end; /* The nodes before this one are known to begin no crowd. */
    node_list methods;
};

static void reach_next(struct visit *visit)
{
    struct node *next = &visit->ahead[visit->done++ % FETCHED_AHEAD];
    reach(visit->heap, next->object, *next);
}

static int visit_reference(object *value, void *argument)
{
    struct visit *visit = argument;
    __builtin_prefetch((char *)value + python_layout.header - sizeof(void *));
    if (visit->met - visit->done == FETCHED_AHEAD)
        reach_next(visit);
    struct node *next = &visit->ahead[visit->met++ % FETCHED_AHEAD];
    *next = visit->model;
    next->object = value;
    return 0;
}

static void follow_references(struct visit *visit, uint32_t index)
{
    struct heap *heap = visit->heap;
    const struct node *node = &heap->nodes.items[index];
    const struct type *type = as_type(type_of(node->object));
    /* Of classes, only those that were made at run time may be traversed. */
    if (node->is_waiting || !(type->flags & TYPE_IS_COLLECTED) || !type->traverse ||
        (type->is_gc && !cpython.PyObject_IS_GC(node->object)))
        return;
    visit->model = child_of(heap, index, EDGE_REFERENCE);
    type->traverse(node->object, visit_reference, visit);
}

/* A way through a bound method is seldom the plain one, so methods are followed last. */
static void follow_node(struct visit *visit, uint32_t index)
{
    if (type_of(visit->heap->nodes.items[index].object) == cpython.PyMethod_Type)
        heap_check(visit->heap, LIST_ADD(visit->methods, index));
    else
        follow_references(visit, index);
}

/* For two nodes that are soon to be followed. A tensor, a list, a dictionary and up to 3.12 an
 * instance have their references in a block apart, which can be fetched once the object itself is
 * there. GCC takes a function that only fetches for one with no effect, and drops it unless it is
 * inlined. */
__attribute__((always_inline)) static inline void fetch_ahead(const struct heap *heap,
                                                              size_t sooner_node, size_t later_node)
{
    const char *later = (const char *)heap->nodes.items[later_node].object;
    __builtin_prefetch(later - ATTRIBUTES_BEFORE);
    __builtin_prefetch(later + python_layout.header);
    const object *sooner = heap->nodes.items[sooner_node].object;
    unsigned long flags = as_type(type_of(sooner))->flags;
    if (heap->nodes.items[sooner_node].role == ROLE_TENSOR)
        __builtin_prefetch(FIELD(char *, sooner, python_layout.header) + TENSOR_AUTOGRAD);
    else if (flags & TYPE_IS_LIST)
        __builtin_prefetch(FIELD(void *, sooner, python_layout.header + LIST_ITEMS));
    else if (flags & TYPE_IS_DICT)
        __builtin_prefetch(FIELD(void *, sooner, python_layout.header + DICT_KEYS));
    else if (flags & TYPE_MANAGES_DICT && python_layout.minor <= 12)
        __builtin_prefetch(
            FIELD(void *, sooner, (python_layout.minor == 12 ? 8 : 0) - ATTRIBUTES_BEFORE));
}

/* Its grandparent, or its parent if that is a root. 0 if it has neither. */
static uint32_t family_of(const struct heap *heap, size_t index)
{
    const struct node *node = &heap->nodes.items[index];
    if (node->edge != EDGE_REFERENCE)
        return 0;
    const struct node *parent = &heap->nodes.items[node->parent];
    return parent->edge == EDGE_ROOT ? node->parent : parent->parent;
}

/* Many nodes of one family, such as a data set's samples, are followed in the order of their
 * addresses. What they refer to was mostly made with them, so it comes in order too, however they
 * were shuffled. Between families the order stays, since it decides between names. */
static bool follow_crowd(struct visit *visit)
{
    struct heap *heap = visit->heap;
    size_t first = heap->spread, end = first + 1;
    if (first < visit->kin_end || heap->nodes.count - first < LEAST_CROWD)
        return false;
    uint32_t family = family_of(heap, first);
    while (family && end < MIN(heap->nodes.count, first + MOST_CROWD) &&
           family_of(heap, end) == family &&
           heap->nodes.items[end].depth == heap->nodes.items[first].depth)
        end++;
    visit->kin_end = end;
    size_t count = end - first;
    struct placed *crowd = count < LEAST_CROWD ? NULL : malloc(2 * count * sizeof *crowd);
    if (!crowd)
        return false;
    for (size_t i = 0; i < count; i++)
        crowd[i] = placed_at(heap->nodes.items[first + i].object, (uint32_t)(first + i));
    placed_sort(crowd, crowd + count, count);
    heap->spread = end;
    for (size_t i = 0; i < count; i++) {
        if (i + FETCHED_AHEAD < count) {
            __builtin_prefetch(&heap->nodes.items[crowd[i + FETCHED_AHEAD].index]);
            fetch_ahead(heap, crowd[i + FETCHED_AHEAD / 4].index,
                        crowd[i + FETCHED_AHEAD / 2].index);
        }
        follow_node(visit, crowd[i].index);
    }
    free(crowd);
    return true;
}

void heap_spread(struct heap *heap)
{
    struct visit visit = {.heap = heap};
    for (size_t next_method = 0; !heap->has_failed;) {
        if (heap->spread < heap->nodes.count) {
            if (follow_crowd(&visit))
                continue;
            if (heap->spread + FETCHED_AHEAD < heap->nodes.count)
                fetch_ahead(heap, heap->spread + FETCHED_AHEAD / 2, heap->spread + FETCHED_AHEAD);
            follow_node(&visit, (uint32_t)heap->spread++);
        } else if (visit.done < visit.met) {
            reach_next(&visit);
        } else if (next_method < visit.methods.count) {
            follow_references(&visit, visit.methods.items[next_method++]);
        } else {
            break;
        }
    }
    free(visit.methods.items);
}

void heap_end_waiting(struct heap *heap)
{
    heap->is_late = true;
    EACH (index, heap->waiting)
        heap_add_node(heap, heap->nodes.items[*index]);
    heap->waiting.count = 0;
}
