#include "analysis/memory/layers.h"

#include "common/text.h"

#include <string.h>

struct layer {
    const char *name;
    uint32_t root;
    /* Of a root: it has tensors at the moment. A model that was seen under several names, as before
     * and after it was given to a variable, has them under the latest. */
    bool is_present;
    bool is_listed; /* It is an item of a list of layers. */
    bool is_cut;    /* Its name is as long as names get, and its children have the same. */
    /* These belong to one search. */
    bool may_run;
    uint32_t distance; /* from 1: the steps down from a layer that may run; or 0 */
};

struct layers {
    struct accounting *accounting;
    struct layer *items; /* indexed like the recording's */
    struct made {
        const char *name;
        bool is_known;
    } * made; /* indexed like the accounts */
};

static struct layer describe(const struct layers *layers, uint32_t index)
{
    struct accounting *accounting = layers->accounting;
    const struct rec_layer *record = &accounting->recording->layers.items[index];
    const struct layer *parent = &layers->items[record->parent];
    const char *name = recording_text(accounting->recording, record->name);
    if (!record->parent)
        return (struct layer){accounting_printf(accounting, "%s", name), .root = index};
    if (parent->is_cut)
        return *parent;
    if (same_text(name, "*"))
        return (struct layer){accounting_printf(accounting, "%s[*]", parent->name), parent->root,
                              .is_listed = true};
    return (struct layer){accounting_printf(accounting, "%s.%s", parent->name, name), parent->root,
                          .is_cut = parent->is_listed};
}

struct layers *layers_open(const struct moment *moment)
{
    struct accounting *accounting = moment->accounting;
    const struct recording *recording = accounting->recording;
    struct arena *scratch = &accounting->scratch;
    struct layers *layers = ARENA_NEW(scratch, struct layers);
    layers->accounting = accounting;
    layers->items = arena_alloc(scratch, recording->layers.count, sizeof *layers->items);
    layers->made = arena_alloc(scratch, accounting->accounts.count, sizeof *layers->made);
    for (uint32_t i = 1; i < recording->layers.count; i++)
        layers->items[i] = describe(layers, i);
    EACH (block, moment->blocks)
        layers->items[layers->items[recording->labels.items[block->label].layer].root].is_present =
            true;
    return layers;
}

const char *layer_name(const struct layers *layers, uint32_t layer)
{
    return layers->items[layer].name;
}

static bool is_present(const struct layers *layers, size_t index)
{
    return layers->items[layers->items[index].root].is_present;
}

/* The first line of the forward method that this line is in, or 0. Equal texts have one offset,
 * but only the line's file has been made absolute. */
static uint32_t forward_around(const struct layers *layers, const struct rec_python_line *line)
{
    const struct recording *recording = layers->accounting->recording;
    const struct rec_python_line *lines = recording->python_lines.items;
    uint32_t nearest = 0;
    EACH (layer, recording->layers) {
        const struct rec_python_line *first = &lines[layer->forward];
        if (layer->forward && is_present(layers, (size_t)(layer - recording->layers.items)) &&
            first->function == line->function && first->line <= line->line &&
            first->line >= lines[nearest].line &&
            ends_with(recording_text(recording, line->file),
                      recording_text(recording, first->file)))
            nearest = layer->forward;
    }
    return nearest;
}

/* A forward method has been called. Of the layers that have it, those nearest below the ones that
 * might be running are now the ones that might be. A layer that is reached in another way than
 * through its parent, as under checkpointing, may be any that has the method. */
static void descend(struct layers *layers, uint32_t forward)
{
    const struct recording *recording = layers->accounting->recording;
    uint32_t nearest = UINT32_MAX;
    for (size_t i = 1; i < recording->layers.count; i++) {
        const struct rec_layer *record = &recording->layers.items[i];
        const struct layer *parent = &layers->items[record->parent];
        uint32_t distance = parent->may_run ? 1 : parent->distance ? parent->distance + 1 : 0;
        layers->items[i].distance = distance;
        if (distance && record->forward == forward)
            nearest = MIN(nearest, distance);
    }
    for (size_t i = 1; i < recording->layers.count; i++)
        layers->items[i].may_run = recording->layers.items[i].forward == forward &&
                                   is_present(layers, i) &&
                                   (nearest == UINT32_MAX || layers->items[i].distance == nearest);
}

static bool ends_step(char next)
{
    return next == '\0' || next == '.' || next == '[';
}

/* The steps that the names of all layers which might be running begin with. If they are of several
 * models, as a student and its teacher, a star stands for the model. */
static const char *common_name(const struct layers *layers)
{
    const char *root = NULL, *first = NULL;
    size_t length = 0;
    for (size_t i = 1; i < layers->accounting->recording->layers.count; i++) {
        const struct layer *layer = &layers->items[i];
        if (!layer->may_run)
            continue;
        const char *own_root = layers->items[layer->root].name;
        const char *steps = layer->name + strnlen(layer->name, strlen(own_root));
        root = !root || root == own_root ? own_root : "*";
        if (!first) {
            first = steps;
            length = strlen(steps);
        }
        while (length && (strncmp(first, steps, length) != 0 || !ends_step(first[length]) ||
                          !ends_step(steps[length])))
            length--;
    }
    if (!root || (!length && same_text(root, "*")))
        return NULL;
    return accounting_printf(layers->accounting, "%s%.*s", root, (int)length, first);
}

const char *layer_that_made(struct layers *layers, const struct account *account)
{
    const struct recording *recording = layers->accounting->recording;
    struct made *made = &layers->made[account - layers->accounting->accounts.items];
    if (made->is_known)
        return made->name;
    for (size_t i = 1; i < recording->layers.count; i++)
        layers->items[i].may_run = false;
    const struct rec_stack *stack = &recording->stacks.items[account->record->where.python];
    for (uint32_t depth = stack->depth; depth-- > 0;) {
        uint64_t line = recording->frames.items[stack->first + depth];
        uint32_t forward = forward_around(layers, &recording->python_lines.items[line]);
        if (forward)
            descend(layers, forward);
    }
    *made = (struct made){common_name(layers), true};
    return made->name;
}
