#include "preload/holders/buffers.h"

#include "preload/holders/torch.h"

#include <string.h>

#define ARRAY_INTERFACE "__cuda_array_interface__"
#define CUPY_ARRAY "cupy._core.core._ndarray_base"
#define CUPY_POINTER "cupy.cuda.memory.MemoryPointer"

/* The class may be any of the bases, and its name is a common one. */
static bool is_model(object *type)
{
    object *base;
    for (ptrdiff_t i = 0; (base = tuple_item(as_type(type)->mro, i)); i++)
        if (strcmp(as_type(base)->name, "Module") == 0 &&
            dict_item(as_type(base)->dict, "_named_members"))
            return true;
    return false;
}

enum role buffer_role(object *type)
{
    static const struct {
        const char *base;
        enum role role;
    } known[] = {
        {TORCH_TENSOR, ROLE_TENSOR},
        {TORCH_STORAGE, ROLE_STORAGE},
        {CUPY_ARRAY, ROLE_CUPY_ARRAY},
        {CUPY_POINTER, ROLE_CUPY_POINTER},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (base_named(type, known[i].base))
            return known[i].role;
    if (is_model(type))
        return ROLE_MODEL;
    if (getter_of(type, "next_functions"))
        return ROLE_GRAPH_NODE;
    /* Its module has changed from version to version. */
    if (strstr(as_type(type)->name, "ArrayImpl") &&
        is_native(class_item(type, "unsafe_buffer_pointer")))
        return ROLE_JAX_ARRAY;
    if (getter_of(type, ARRAY_INTERFACE) || native_property(type, ARRAY_INTERFACE))
        return ROLE_CUDA_ARRAY;
    return ROLE_LEAF;
}

static object *get(object *value, const char *name)
{
    return value ? call_getter(getter_of(type_of(value), name), value) : NULL;
}

/* CuPy's own getters, which are looked up when the first array or pointer is met. */
struct cupy {
    const struct getter *data, *base, *bytes, *address;
};

static void meet_cupy_array(struct cupy *cupy, object *array)
{
    if (cupy->data)
        return;
    object *class = base_named(type_of(array), CUPY_ARRAY);
    cupy->data = getter_of(class, "data");
    cupy->base = getter_of(class, "base");
    cupy->bytes = getter_of(class, "nbytes");
}

static uint64_t cupy_address(struct cupy *cupy, object *pointer)
{
    if (!pointer || pointer == cpython._Py_NoneStruct)
        return 0;
    cupy->address = cupy->address ?: getter_of(base_named(type_of(pointer), CUPY_POINTER), "ptr");
    return take_number(call_getter(cupy->address, pointer));
}

static object *call(object *value, const char *name)
{
    return call_native(class_item(type_of(value), name), value);
}

static void claim_whole(struct heap *heap, uint32_t node, uint64_t address)
{
    const struct live_block *block = heap_block_at(heap, address);
    heap_claim(heap, node, block, block ? block->size : 0);
}

static void ask_cupy_array(struct heap *heap, struct cupy *cupy, uint32_t node, object *array)
{
    meet_cupy_array(cupy, array);
    object *pointer = call_getter(cupy->data, array);
    const struct live_block *block = heap_block_at(heap, cupy_address(cupy, pointer));
    cpython.Py_DecRef(pointer);
    heap_claim(heap, node, block, take_number(call_getter(cupy->bytes, array)));
}

static void ask_jax_array(struct heap *heap, uint32_t node, object *array)
{
    /* The address of one that is still being computed might have to be waited for. */
    object *is_ready = call(array, "is_ready");
    heap->is_partial |= is_ready && is_ready != cpython._Py_TrueStruct;
    cpython.Py_DecRef(is_ready);
    if (is_ready != cpython._Py_TrueStruct)
        return;
    uint64_t address = take_number(call(array, "unsafe_buffer_pointer"));
    if (!address) { /* It is spread over devices, and has an array for each. */
        object *shards = call_native(native_property(type_of(array), "_arrays"), array);
        heap_add_owned(heap, node, EDGE_REFERENCE, shards);
        return;
    }
    /* An array has no views, so a block that is much larger is an arena that it merely lies in. */
    const struct live_block *block = heap_block_at(heap, address);
    enum {
        ROUNDING = 4096
    };
    if (block &&
        (block->is_framework ||
         block->size <= 2 * take_number(call(array, "on_device_size_in_bytes")) + ROUNDING))
        claim_whole(heap, node, address);
}

static void ask_cuda_array(struct heap *heap, uint32_t node, object *array)
{
    object *interface = get(array, ARRAY_INTERFACE)
                            ?: call_native(native_property(type_of(array), ARRAY_INTERFACE), array);
    uint64_t address;
    if (read_number(tuple_item(dict_item(interface, "data"), 0), &address))
        claim_whole(heap, node, address);
    cpython.Py_DecRef(interface);
}

static bool is_inside_cupy_array(const struct heap *heap, struct cupy *cupy,
                                 const struct node *node)
{
    if (node->edge != EDGE_REFERENCE || heap->nodes.items[node->parent].role != ROLE_CUPY_ARRAY)
        return false;
    object *array = heap->nodes.items[node->parent].object;
    meet_cupy_array(cupy, array);
    object *part = call_getter(node->role == ROLE_CUPY_ARRAY ? cupy->base : cupy->data, array);
    cpython.Py_DecRef(part);
    return part == node->object;
}

static void ask(struct heap *heap, struct torch *torch, struct cupy *cupy, uint32_t node)
{
    struct node asked = heap->nodes.items[node];
    object *value = asked.object;
    /* A CuPy array's base and pointer would make a small view of a block look like all of it. */
    if ((asked.role == ROLE_CUPY_ARRAY || asked.role == ROLE_CUPY_POINTER) &&
        is_inside_cupy_array(heap, cupy, &asked))
        return;
    switch (asked.role) {
    case ROLE_CUPY_ARRAY:
        ask_cupy_array(heap, cupy, node, value);
        break;
    case ROLE_CUPY_POINTER:
        claim_whole(heap, node, cupy_address(cupy, value));
        break;
    case ROLE_JAX_ARRAY:
        ask_jax_array(heap, node, value);
        break;
    case ROLE_CUDA_ARRAY:
        ask_cuda_array(heap, node, value);
        break;
    case ROLE_MODEL:
        break;
    default:
        torch_ask(torch, heap, node);
    }
}

static object *tensor_to_ask(const struct heap *heap, size_t turn)
{
    const struct node *node =
        turn < heap->to_ask.count ? &heap->nodes.items[heap->to_ask.items[turn]] : NULL;
    return node && node->role == ROLE_TENSOR ? node->object : NULL;
}

void buffers_ask(struct heap *heap, struct torch *torch)
{
    struct cupy cupy = {0};
    for (size_t i = 0; i < heap->to_ask.count && !heap->has_failed; i++) {
        in_place_fetch_ahead(&torch->in_place, tensor_to_ask(heap, i + 6),
                             tensor_to_ask(heap, i + 12), tensor_to_ask(heap, i + 18));
        ask(heap, torch, &cupy, heap->to_ask.items[i]);
    }
    heap->to_ask.count = 0;
}
