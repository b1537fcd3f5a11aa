#include "preload/holders/kinds/labels.h"

#include "ledger/moments/labels.h"
#include "preload/holders/kinds/models.h"
#include "preload/python/fingerprint.h"
#include "preload/python/frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* PyTorch rounds a size up, and may add up to LARGE to a block that is larger than that. */
    ROUNDING = 512,
    LARGE = 1 << 20,
    DEEPEST_WRAPPER = 2,
    LONGEST_SHAPE = 96,
    LONGEST_DTYPE = 32,
    LONGEST_FILE = 512,
};

/* What the tensors in one block have in common. */
struct content {
    struct purpose purpose;
    uint64_t bytes;
    uint32_t node; /* of the tensor whose shape the block has, or 0 */
    uint32_t form; /* of that tensor's view */
};

struct labelling {
    struct heap *heap;
    struct ledger *ledger;
    struct table purposes;
    const struct getter *shape, *dtype; /* The first is null if it may not be asked. */
    const object *recent_dtype;
    char dtype_name[LONGEST_DTYPE];
    /* Many tensors are alike, so these are remembered. */
    struct table labels; /* by the hash of all that a label says */
    const object *recent_code;
    bool is_recent_code_passing;
};

static bool is_models(enum memory_kind kind)
{
    return kind >= MEMORY_PARAMETERS && kind <= MEMORY_OPTIMIZER_STATE;
}

/* Only a local of a forward method has it, or one of PyTorch's own code. */
static bool is_passing(struct labelling *labelling, const struct node *node)
{
    const struct heap *heap = labelling->heap;
    while (node->edge == EDGE_REFERENCE)
        node = &heap->nodes.items[node->parent];
    const struct root *root = node->edge == EDGE_ROOT ? &heap->roots.items[node->parent] : NULL;
    if (!root || root->kind != ROOT_LOCAL)
        return false;
    if (root->code != labelling->recent_code) {
        char file[LONGEST_FILE];
        python_place_file(&(struct python_place){.code = (const char *)root->code}, file,
                          sizeof file);
        labelling->recent_code = root->code;
        labelling->is_recent_code_passing =
            strstr(file, "/torch/") ||
            is_text(FIELD(object *, root->code, python_layout.name), "forward");
    }
    return labelling->is_recent_code_passing;
}

/* A tensor that wraps others, as a DTensor does, has its memory in them. */
static struct purpose purpose_at(struct labelling *labelling, uint32_t index)
{
    const struct node *nodes = labelling->heap->nodes.items, *node = &nodes[index];
    for (int level = 0; level <= DEEPEST_WRAPPER; level++) {
        struct purpose purpose = purpose_of(&labelling->purposes, node->object);
        if (purpose.kind)
            return purpose;
        if (node->edge == EDGE_GRADIENT)
            return (struct purpose){MEMORY_GRADIENTS, 0};
        if (node->edge != EDGE_REFERENCE)
            break;
        node = &nodes[node->parent];
    }
    if (nodes[index].edge == EDGE_GRAPH)
        return (struct purpose){MEMORY_ACTIVATIONS, 0};
    return (struct purpose){
        is_passing(labelling, &nodes[index]) ? MEMORY_TEMPORARIES : MEMORY_TENSORS, 0};
}

/* A model's tensors may lie side by side in a flat buffer. Any others in one block are views of the
 * same tensor, whose kind is that of the first: names have their turn before graphs. */
static void add_view(struct content *content, struct purpose purpose, const struct view *view)
{
    enum memory_kind known = content->purpose.kind;
    if (!known || (is_models(purpose.kind) && purpose.kind < known))
        *content = (struct content){purpose, view->bytes, view->node, view->form};
    else if (is_models(known) && purpose.kind == known)
        *content = (struct content){content->purpose, .bytes = content->bytes + view->bytes};
    else if (!is_models(known) && view->bytes > content->bytes)
        *content = (struct content){content->purpose, view->bytes, view->node, view->form};
}

static void write_shape(object *shape, char *text, size_t size)
{
    object *item;
    uint64_t extent;
    size_t length = 0;
    snprintf(text, size, "%s", shape ? "scalar" : "");
    for (ptrdiff_t i = 0; length < size && (item = tuple_item(shape, i)); i++)
        if (read_number(item, &extent))
            length +=
                (size_t)snprintf(text + length, size - length, "%s%" PRIu64, i ? "x" : "", extent);
}

/* PyTorch has one object for each dtype, which lives for ever, and whose class is final. */
static const char *name_of_dtype(struct labelling *labelling, object *dtype)
{
    if (dtype != labelling->recent_dtype) {
        /* PyObject_Repr would run the program's signal handlers, and a Ctrl-C would be lost. */
        object *name = dtype ? as_type(type_of(dtype))->repr(dtype) : NULL;
        cpython.PyErr_Clear();
        labelling->recent_dtype = dtype;
        labelling->dtype_name[0] = '\0';
        if (name)
            python_string_copy(name, labelling->dtype_name, sizeof labelling->dtype_name);
        cpython.Py_DecRef(name);
    }
    const char *dot = strchr(labelling->dtype_name, '.');
    return dot ? dot + 1 : NULL;
}

static struct fingerprint hash_of_use(const struct live_block *block,
                                      const struct label_words *words, uint32_t form)
{
    struct fingerprint print = {.low = (uint64_t)block->account << 32 | words->layer};
    return fingerprint_mix(fingerprint_mix(print, 0, words->bytes), words->kind, form);
}

static uint32_t label_by_asking(struct labelling *labelling, const struct live_block *block,
                                struct label_words words, object *tensor)
{
    object *shape = call_getter(labelling->shape, tensor), *item;
    object *dtype = call_getter(labelling->dtype, tensor);
    struct fingerprint print =
        fingerprint_mix(hash_of_use(block, &words, 0), (uintptr_t)dtype, shape != NULL);
    uint64_t extent;
    for (ptrdiff_t i = 0; (item = tuple_item(shape, i)); i++)
        if (read_number(item, &extent))
            print = fingerprint_mix(print, extent, (uint64_t)i);
    uint64_t key = print.low | 1ULL << 63;
    uint32_t label = (uint32_t)table_get(&labelling->labels, key);
    if (!label) {
        char text[LONGEST_SHAPE];
        write_shape(shape, text, sizeof text);
        words.shape = tensor ? text : NULL;
        words.dtype = name_of_dtype(labelling, dtype);
        label = ledger_label(labelling->ledger, block, &words);
        table_set(&labelling->labels, key, label);
    }
    cpython.Py_DecRef(shape);
    cpython.Py_DecRef(dtype);
    return label;
}

static uint32_t label_content(struct labelling *labelling, const struct live_block *block,
                              const struct content *content)
{
    uint64_t slack = block->size > LARGE ? LARGE + ROUNDING : ROUNDING;
    bool fills_block = content->bytes <= block->size && block->size - content->bytes < slack;
    struct label_words words = {content->purpose.kind, content->purpose.layer,
                                .bytes = fills_block ? content->bytes : block->size};
    uint32_t node = fills_block && labelling->shape ? content->node : 0;
    object *tensor = labelling->heap->nodes.items[node].object;
    if (!node || !content->form)
        return label_by_asking(labelling, block, words, tensor);
    uint64_t key = hash_of_use(block, &words, content->form).low | 1ULL << 63;
    uint32_t label = (uint32_t)table_get(&labelling->labels, key);
    if (!label)
        table_set(&labelling->labels, key,
                  label = label_by_asking(labelling, block, words, tensor));
    return label;
}

/* An expression that is being evaluated holds tensors with no name. A block that has been there
 * since the walk before is not one of those. */
static void label_strays(const struct labelling *labelling, uint32_t *labels)
{
    const struct heap *heap = labelling->heap;
    for (size_t i = 0; i < heap->block_count; i++) {
        const struct live_block *block = &heap->blocks[i];
        if (!labels[i] && block->is_framework && block->is_settled && !heap->is_partial)
            labels[i] = ledger_label(labelling->ledger, block,
                                     &(struct label_words){.kind = MEMORY_UNEXPLAINED});
    }
}

static void label_blocks(struct labelling *labelling, struct content *contents, uint32_t *labels)
{
    struct heap *heap = labelling->heap;
    EACH (view, heap->views)
        if (heap->nodes.items[view->node].role == ROLE_TENSOR)
            add_view(&contents[view->block], purpose_at(labelling, view->node), view);
    for (size_t i = 0; i < heap->block_count; i++)
        if (contents[i].purpose.kind)
            labels[i] = label_content(labelling, &heap->blocks[i], &contents[i]);
    label_strays(labelling, labels);
    ledger_put_labels(labelling->ledger, heap->blocks, labels, heap->block_count);
}

void labels_write(struct heap *heap, struct torch *torch, struct ledger *ledger)
{
    if (!torch->guard || heap->has_failed)
        return;
    object *class = module_item("torch._C", "TensorBase");
    struct labelling labelling = {heap, ledger,
                                  .shape = torch_is_tracing() ? NULL : getter_of(class, "shape"),
                                  .dtype = getter_of(class, "dtype")};
    models_read(heap, torch, ledger, &labelling.purposes);
    struct content *contents = calloc(heap->block_count, sizeof *contents);
    uint32_t *labels = calloc(heap->block_count, sizeof *labels);
    if (contents && labels && !heap->has_failed)
        label_blocks(&labelling, contents, labels);
    free(contents);
    free(labels);
    table_free(&labelling.purposes);
    table_free(&labelling.labels);
}
