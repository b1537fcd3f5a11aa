#include "preload/holders/buffers.h"

#include "preload/holders/torch.h"

#include <string.h>

#define ARRAY_INTERFACE "__cuda_array_interface__"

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
        {"cupy._core.core._ndarray_base", ROLE_CUPY_ARRAY},
        {"cupy.cuda.memory.MemoryPointer", ROLE_CUPY_POINTER},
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

static object *call(object *value, const char *name)
{
    return call_native(class_item(type_of(value), name), value);
}

static void claim_whole(struct heap *heap, uint32_t node, uint64_t address)
{
    const struct live_block *block = heap_block_at(heap, address);
    heap_claim(heap, node, block, block ? block->size : 0);
}

static void ask_cupy_array(struct heap *heap, uint32_t node, object *array)
{
    object *pointer = get(array, "data");
    const struct live_block *block = heap_block_at(heap, take_number(get(pointer, "ptr")));
    cpython.Py_DecRef(pointer);
    object *base = base_named(type_of(array), "cupy._core.core._ndarray_base");
    heap_claim(heap, node, block, take_number(call_getter(getter_of(base, "nbytes"), array)));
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

static bool is_inside_cupy_array(const struct heap *heap, const struct node *node)
{
    if (node->edge != EDGE_REFERENCE || heap->nodes.items[node->parent].role != ROLE_CUPY_ARRAY)
        return false;
    object *array = heap->nodes.items[node->parent].object;
    object *part = get(array, node->role == ROLE_CUPY_ARRAY ? "base" : "data");
    cpython.Py_DecRef(part);
    return part == node->object;
}

static void ask(struct heap *heap, struct torch *torch, uint32_t node)
{
    struct node asked = heap->nodes.items[node];
    object *value = asked.object;
    /* A CuPy array's base and pointer would make a small view of a block look like all of it. */
    if ((asked.role == ROLE_CUPY_ARRAY || asked.role == ROLE_CUPY_POINTER) &&
        is_inside_cupy_array(heap, &asked))
        return;
    switch (asked.role) {
    case ROLE_CUPY_ARRAY:
        ask_cupy_array(heap, node, value);
        break;
    case ROLE_CUPY_POINTER:
        claim_whole(heap, node, take_number(get(value, "ptr")));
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

void buffers_ask(struct heap *heap, struct torch *torch)
{
    for (size_t i = 0; i < heap->to_ask.count && !heap->has_failed; i++)
        ask(heap, torch, heap->to_ask.items[i]);
    heap->to_ask.count = 0;
}
