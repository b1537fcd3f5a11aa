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
    LEAST_CROWD = 1024, /* blocks in a row with one label */
    CROWD_PER_QUESTION = 64,
};

/* What the tensors in one block have in common. */
struct content {
    struct purpose purpose;
    object *tensor; /* whose shape the block has, or null */
    uint64_t bytes;
};

struct labelling {
    struct heap *heap;
    struct ledger *ledger;
    const struct torch *torch;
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
static void add_view(struct content *content, struct purpose purpose, object *tensor,
                     uint64_t bytes)
{
    enum memory_kind known = content->purpose.kind;
    if (!known || (is_models(purpose.kind) && purpose.kind < known)) {
        *content = (struct content){purpose, tensor, bytes};
    } else if (is_models(known) && purpose.kind == known) {
        content->bytes += bytes;
        content->tensor = NULL;
    } else if (!is_models(known) && bytes > content->bytes) {
        content->tensor = tensor;
        content->bytes = bytes;
    }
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

static uint64_t hash_of_label(const struct live_block *block, const struct label_words *words,
                              object *shape, const object *dtype)
{
    struct fingerprint print = fingerprint_mix((struct fingerprint){0}, (uintptr_t)dtype, 0);
    print = fingerprint_mix(print, (uint64_t)block->account << 32 | words->layer, words->bytes);
    print = fingerprint_mix(print, words->kind, shape != NULL);
    object *item;
    uint64_t extent;
    for (ptrdiff_t i = 0; (item = tuple_item(shape, i)); i++)
        if (read_number(item, &extent))
            print = fingerprint_mix(print, extent, (uint64_t)i);
    return print.low | 1ULL << 63;
}

static uint32_t label_content(struct labelling *labelling, const struct live_block *block,
                              const struct content *content)
{
    uint64_t slack = block->size > LARGE ? LARGE + ROUNDING : ROUNDING;
    bool fills_block = content->bytes <= block->size && block->size - content->bytes < slack;
    struct label_words words = {content->purpose.kind, content->purpose.layer,
                                .bytes = block->size};
    if (fills_block)
        words.bytes = content->bytes;
    object *tensor = fills_block && labelling->shape ? content->tensor : NULL;
    object *shape = call_getter(labelling->shape, tensor);
    object *dtype = call_getter(labelling->dtype, tensor);
    uint64_t key = hash_of_label(block, &words, shape, dtype);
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

static bool is_like_previous(const struct live_block *block, const struct content *content)
{
    return block->account == block[-1].account && block->size == block[-1].size &&
           content->bytes == content[-1].bytes && !content->tensor == !content[-1].tensor &&
           content->purpose.kind == content[-1].purpose.kind &&
           content->purpose.layer == content[-1].purpose.layer;
}

/* To ask for a shape takes a fifth of a walk, so in a crowd of like tensors only some are asked. */
static void label_blocks(struct labelling *labelling, struct content *contents, uint32_t *labels)
{
    struct heap *heap = labelling->heap;
    EACH (view, heap->views)
        if (heap->nodes.items[view->node].role == ROLE_TENSOR)
            add_view(&contents[view->block], purpose_at(labelling, view->node),
                     heap->nodes.items[view->node].object, view->bytes);
    for (size_t i = 0, crowd = 0; i < heap->block_count; i++) {
        if (crowd >= LEAST_CROWD && i % CROWD_PER_QUESTION &&
            is_like_previous(&heap->blocks[i], &contents[i])) {
            labels[i] = labels[i - 1];
            continue;
        }
        if (i + 8 < heap->block_count)
            torch_fetch_ahead(labelling->torch, NULL, contents[i + 4].tensor,
                              contents[i + 8].tensor);
        if (contents[i].purpose.kind)
            labels[i] = label_content(labelling, &heap->blocks[i], &contents[i]);
        crowd = i && labels[i] == labels[i - 1] ? crowd + 1 : 0;
    }
    label_strays(labelling, labels);
    ledger_put_labels(labelling->ledger, heap->blocks, labels, heap->block_count);
}

void labels_write(struct heap *heap, struct torch *torch, struct ledger *ledger)
{
    if (!torch->guard || heap->has_failed)
        return;
    object *class = module_item("torch._C", "TensorBase");
    struct labelling labelling = {heap, ledger, torch,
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
