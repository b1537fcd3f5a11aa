#include "preload/holders/torch.h"

#include "common/clock.h"
#include "common/text.h"
#include "preload/holders/torch/activity.h"

#include <stdlib.h>
#include <string.h>

enum {
    NODES_PER_LOOK = 256,
    TENSOR_COUNT = 8, /* of references, in a c10::TensorImpl */
    SAVED_HOOKS = 56, /* in a torch::autograd::SavedVariable, which begins with its tensor */
    MOST_GRAPH_NS = 200000000, /* A graph that is larger still is known well enough by its start. */
};

static object *method_of(object *value, const char *name)
{
    return value ? class_item(type_of(value), name) : NULL;
}

static bool open_torch(struct torch *torch, const struct heap *heap)
{
    if (torch->is_open)
        return torch->guard != NULL;
    torch->is_open = true;
    object *class = module_item("torch._C", "TensorBase");
    object *disable = module_item("torch._C", "DisableTorchFunction");
    if (!has_type_flag(class, TYPE_IS_TYPE) || !has_type_flag(disable, TYPE_IS_TYPE) ||
        !starts_with(as_type(disable)->name, "torch._C."))
        return false;
    torch->is_watched = activity_watch();
    if (torch->is_watched && !heap->backward_runs)
        torch->waited = activity_settle(heap->has_other_threads);
    /* data_ptr counts as a write: it copies a tensor that is shared until it is written to. */
    torch->address_of = module_item("torch._C", "_data_address") ?: class_item(class, "data_ptr");
    torch->bytes = getter_of(class, "nbytes");
    torch->base = getter_of(class, "_base");
    torch->gradient = getter_of(class, "grad");
    torch->graph = getter_of(class, "grad_fn");
    torch->is_leaf = getter_of(class, "is_leaf");
    torch->requires_gradient = getter_of(class, "requires_grad");
    torch->version = getter_of(class, "_version");
    const char *shows_stacks = getenv("TORCH_SHOW_CPP_STACKTRACES");
    torch->errors_are_loud = shows_stacks && strcmp(shows_stacks, "1") == 0;
    torch->has_storage = module_item("torch._C", "_has_storage");
    torch->is_nested = getter_of(class, "is_nested");
    object *guard = cpython.PyObject_CallFunctionObjArgs(disable, NULL);
    object *entered = call_native(method_of(guard, "__enter__"), guard);
    cpython.PyErr_Clear();
    if (entered)
        torch->guard = guard;
    cpython.Py_DecRef(entered ? entered : guard);
    return entered != NULL;
}

void torch_close(struct torch *torch)
{
    cpython.Py_DecRef(call_native(method_of(torch->guard, "__exit__"), torch->guard));
    cpython.Py_DecRef(torch->guard);
    free(torch->spent.items);
    in_place_close(&torch->in_place);
}

static bool is_true(const struct getter *getter, object *tensor)
{
    object *answer = call_getter(getter, tensor);
    cpython.Py_DecRef(answer);
    return answer == cpython._Py_TrueStruct;
}

bool torch_is_tracing(void)
{
    object *answer = call_native(module_item("torch._C", "_is_tracing"), NULL);
    cpython.Py_DecRef(answer);
    return answer == cpython._Py_TrueStruct;
}

/* Such a class may answer any question in Python. It has no memory of its own: the tensors that it
 * wraps are its attributes. */
static bool dispatches(struct torch *torch, object *tensor)
{
    object *type = type_of(tensor);
    if (type != torch->recent_class) {
        object *handler = class_item(type, "__torch_dispatch__");
        torch->recent_class = type;
        torch->recent_dispatches = handler && !is_native(handler);
    }
    return torch->recent_dispatches;
}

/* backward() changes graphs on threads of its own, also while its caller runs a hook. This is asked
 * anew each time, since another framework's answer may have let the threads go on. */
static bool is_autograd_busy(struct torch *torch, const struct heap *heap)
{
    bool is_busy = heap->backward_runs || activity_in_destructor() ||
                   (torch->is_watched ? activity_in_operation() : heap->has_other_threads);
    torch->was_busy |= is_busy && torch->is_watched;
    return is_busy;
}

/* The frames tell of an assignment that began before the watch did. */
bool torch_gradients_are_still(struct torch *torch, const struct heap *heap)
{
    return !is_autograd_busy(torch, heap) && !heap->gradient_changes &&
           !activity_may_drop_gradient();
}

/* To ask a view for its graph, its gradient or whether it is a leaf rebuilds the graph, if the base
 * has been changed in place. That runs operations, under a lock that this thread may hold. */
static bool may_be_rebuilt(const struct torch *torch, object *tensor)
{
    object *base = call_getter(torch->base, tensor);
    bool is_view = base && base != cpython._Py_NoneStruct;
    bool may_be = is_view && (is_true(torch->requires_gradient, base) ||
                              take_number(call_getter(torch->version, tensor)) > 0);
    cpython.Py_DecRef(base);
    return may_be;
}

/* A tensor that is no leaf would print a warning if it were asked. */
object *torch_gradient_of(const struct torch *torch, object *tensor)
{
    bool may_ask = !may_be_rebuilt(torch, tensor) && is_true(torch->is_leaf, tensor);
    return may_ask ? call_getter(torch->gradient, tensor) : NULL;
}

static void follow_autograd(struct torch *torch, struct heap *heap, uint32_t node, object *tensor)
{
    /* A view's graph is its base's, with one more node. */
    object *base = call_getter(torch->base, tensor);
    if (base && base != cpython._Py_NoneStruct && is_true(torch->requires_gradient, base)) {
        heap_add_owned(heap, node, EDGE_REFERENCE, base);
        return;
    }
    cpython.Py_DecRef(base);
    bool may_ask = base == cpython._Py_NoneStruct || !may_be_rebuilt(torch, tensor);
    if (may_ask && !is_true(torch->is_leaf, tensor))
        heap_add_owned(heap, node, EDGE_GRAPH, call_getter(torch->graph, tensor));
    else if (!may_ask || !torch_gradients_are_still(torch, heap))
        heap->is_partial = true;
    else
        heap_add_owned(heap, node, EDGE_GRADIENT, call_getter(torch->gradient, tensor));
}

/* A sparse tensor or one of torch.func's has no address, and a nested one has no shape. */
static bool may_fail_loudly(const struct torch *torch, object *tensor)
{
    if (!torch->errors_are_loud)
        return false;
    object *has_storage = call_native(torch->has_storage, tensor);
    cpython.Py_DecRef(has_storage);
    return has_storage != cpython._Py_TrueStruct || is_true(torch->is_nested, tensor);
}

/* Says whether the tensor is sure to need no gradient. */
static bool claim_for_tensor(struct torch *torch, struct heap *heap, uint32_t node, object *tensor)
{
    struct glance seen = in_place_look(&torch->in_place, tensor);
    if (!seen.address) {
        seen.address = take_number(call_native(torch->address_of, tensor));
        in_place_confirm_address(&torch->in_place, tensor, seen.address);
    }
    const struct live_block *block = heap_block_at(heap, seen.address);
    if (block && !seen.form) {
        seen.bytes = take_number(call_getter(torch->bytes, tensor));
        in_place_confirm_bytes(&torch->in_place, tensor, seen.bytes);
    }
    heap_claim_as(heap, node, block, seen.bytes, seen.form);
    return seen.has_no_autograd;
}

static void ask_tensor(struct torch *torch, struct heap *heap, uint32_t node, object *tensor)
{
    bool may_ask = !dispatches(torch, tensor) && !may_fail_loudly(torch, tensor);
    if ((may_ask && claim_for_tensor(torch, heap, node, tensor)) ||
        !is_true(torch->requires_gradient, tensor))
        return;
    if (is_autograd_busy(torch, heap))
        heap->is_partial = true;
    else
        follow_autograd(torch, heap, node, tensor);
}

/* A storage's data_ptr counts as a write too, and warns if the storage is a fake tensor's. */
static void ask_storage(struct heap *heap, uint32_t node, object *storage)
{
    object *class = base_named(type_of(storage), TORCH_STORAGE);
    const struct storage *native =
        (const void *)take_number(call_getter(getter_of(class, "_cdata"), storage));
    const struct live_block *block = native ? heap_block_at(heap, native->address) : NULL;
    heap_claim(heap, node, block, block ? block->size : 0);
}

/* Graphs. */

/* PyTorch dies of a question about a saved tensor whose own pack hook is running, or has raised an
 * error. Only then does it have both hooks and a tensor. For no tensor, PyTorch has a stand-in that
 * counts no references. */
static bool is_half_packed(object *saved)
{
    uintptr_t native = FIELD(uintptr_t, saved, python_layout.header);
    return FIELD(void *, native, SAVED_HOOKS) &&
           FIELD(uint32_t, FIELD(void *, native, 0), TENSOR_COUNT) > 0;
}

static object *saved_part(struct torch *torch, object *saved, int part)
{
    if (type_of(saved) != torch->saved_class) {
        torch->saved_class = type_of(saved);
        const char *const names[] = {"data", "unpack_hook"};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            torch->saved_parts[i] = native_property(type_of(saved), names[i]);
    }
    if (!torch->saved_parts[part] || is_half_packed(saved))
        return NULL;
    object *value = call_native(torch->saved_parts[part], saved);
    if (value != cpython._Py_NoneStruct)
        return value;
    cpython.Py_DecRef(value);
    return NULL;
}

/* Says whether anything is still saved there. No unpack hook runs: what a pack hook has made is
 * taken as it is, with what the other hook refers to. */
static bool follow_saved(struct torch *torch, struct heap *heap, uint32_t node, object *saved)
{
    if (has_type_flag(saved, TYPE_IS_TUPLE)) {
        bool any = false;
        for (ptrdiff_t i = 0; i < item_count(saved); i++)
            any |= follow_saved(torch, heap, node, tuple_item(saved, i));
        return any;
    }
    object *data = saved_part(torch, saved, 0);
    if (!data)
        return false;
    heap_add_owned(heap, node, EDGE_GRAPH, data);
    heap_add_owned(heap, node, EDGE_GRAPH, saved_part(torch, saved, 1));
    return true;
}

/* False if the node had saved tensors, and backward() has released them. */
static bool follow_all_saved(struct torch *torch, struct heap *heap, uint32_t node,
                             object *function)
{
    bool has_places = false, has_saved = false;
    for (object *type = type_of(function); type; type = as_type(type)->base)
        for (const struct getter *getter = as_type(type)->getters; getter && getter->name;
             getter++) {
            if (strcmp(getter->name, "variable") == 0)
                heap_add_owned(heap, node, EDGE_GRAPH, call_getter(getter, function));
            if (!starts_with(getter->name, "_raw_saved_"))
                continue;
            object *saved = call_getter(getter, function);
            has_places |= !has_type_flag(saved, TYPE_IS_TUPLE) || item_count(saved);
            has_saved |= saved && follow_saved(torch, heap, node, saved);
            cpython.Py_DecRef(saved);
        }
    return has_saved || !has_places;
}

static void follow_inputs(struct heap *heap, uint32_t node, object *function)
{
    object *edges = call_getter(getter_of(type_of(function), "next_functions"), function), *edge;
    for (ptrdiff_t i = 0; (edge = tuple_item(edges, i)); i++) {
        object *input = tuple_item(edge, 0);
        if (!input || input == cpython._Py_NoneStruct)
            continue;
        const struct node *from = &heap->nodes.items[node];
        if (strcmp(as_type(type_of(input))->name, "AccumulateGrad") == 0)
            heap_check(heap,
                       LIST_ADD(heap->leaf_uses,
                                (struct leaf_use){
                                    input, from->edge >= EDGE_GRAPH ? from->parent : node, 0}));
        cpython.Py_IncRef(input);
        heap_add_owned(heap, node, EDGE_GRAPH, input);
    }
    cpython.Py_DecRef(edges);
}

static void ask_graph_node(struct torch *torch, struct heap *heap, uint32_t node, object *function)
{
    /* The node of a Function in Python answers with an error once backward() has been through it.
     */
    if (is_autograd_busy(torch, heap) || torch->graph_time > MOST_GRAPH_NS ||
        (torch->errors_are_loud && base_named(type_of(function), "torch._C._FunctionBase"))) {
        heap->is_partial = true;
        return;
    }
    /* The processor's clock is slow to read, but does not run on while a busy machine waits. */
    if (torch->graph_nodes++ % NODES_PER_LOOK == 0) {
        uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        torch->graph_time += torch->graph_nodes > 1 ? now - torch->looked_at : 0;
        torch->looked_at = now;
    }
    if (follow_all_saved(torch, heap, node, function) || torch->follows_spent)
        follow_inputs(heap, node, function);
    else
        heap_check(heap, LIST_ADD(torch->spent, node));
}

void torch_follow_spent(struct torch *torch, struct heap *heap)
{
    torch->follows_spent = true;
    torch->graph_nodes = 0; /* The search of the modules in between does not count. */
    EACH (node, torch->spent)
        heap_check(heap, LIST_ADD(heap->to_ask, *node));
}

void torch_ask(struct torch *torch, struct heap *heap, uint32_t node)
{
    struct node asked = heap->nodes.items[node];
    if (!open_torch(torch, heap))
        heap->is_partial = true;
    else if (asked.role == ROLE_TENSOR)
        ask_tensor(torch, heap, node, asked.object);
    else if (asked.role == ROLE_STORAGE)
        ask_storage(heap, node, asked.object);
    else
        ask_graph_node(torch, heap, node, asked.object);
}
