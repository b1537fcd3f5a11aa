#include "preload/holders/paths.h"

#include "common/text.h"
#include "preload/holders/roots.h"
#include "preload/holders/trail.h"
#include "preload/python/frames.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STEPS = 16,
    LONGEST_PATH = 256,
    LONGEST_NAME = 64,
    LONGEST_KEY = 24, /* A longer key is more likely to be data than a name. */
    MOST_FILES = 500,
    MOST_KEYS = 4,
    KNOWN_KEYS = 61,
    MOST_ATTRIBUTES = 32,
    LEAST_VIEWED_BLOCK = 4096,
};

struct known_key {
    const object *key;
    bool is_short;
};

struct writing {
    struct heap *heap;
    struct ledger *ledger;
    struct trail trail;
    struct table known;   /* from the hash of a path's words to its index */
    struct table written; /* from the hash of a chain to the same */
    struct table shape_of;
    path_shapes shapes;
    struct known_key *keys;
};

/* The steps that are written, from the root. */
struct chain {
    struct step *steps[MOST_STEPS];
    size_t length;
    struct step *entry; /* the one that is an entry of the container that piles up, or null */
    bool goes_on;       /* through more objects like the last */
};

struct text {
    char bytes[LONGEST_PATH];
    size_t length;
};

__attribute__((format(printf, 2, 3))) static void append(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length =
        vsnprintf(text->bytes + text->length, LONGEST_PATH - text->length, format, arguments);
    va_end(arguments);
    if (length > 0 && text->length + (size_t)length < LONGEST_PATH)
        text->length += (size_t)length;
    text->bytes[text->length] = '\0';
}

struct name {
    char text[LONGEST_NAME];
};

static struct name name_of(object *string)
{
    struct name name = {""};
    if (string)
        python_string_copy(string, name.text, sizeof name.text);
    return name;
}

static struct name name_of_step(const struct step *step)
{
    struct name name = name_of(step->name);
    if (step->native_name)
        strncat(name.text, step->native_name, sizeof name.text - 1);
    return name;
}

static struct step *parent_of(const struct writing *writing, const struct step *step)
{
    return &writing->trail.steps.items[step->parent];
}

/* The object that a step is written after: not its dictionary, say, but the instance itself. */
static struct step *owner_of(const struct writing *writing, const struct step *step)
{
    struct step *owner = parent_of(writing, step);
    while (owner->part)
        owner = parent_of(writing, owner);
    return owner;
}

static const struct root *root_of(const struct writing *writing, const struct step *step)
{
    return &writing->heap->roots.items[step->root];
}

static bool reads_well(object *key)
{
    if (cpython.PyUnicode_GetLength(key) > LONGEST_KEY)
        return false;
    struct name name = name_of(key);
    for (const char *each = name.text; *each; each++)
        if ((unsigned char)*each < ' ' || *each == '\'' || *each == '\\')
            return false;
    return strlen(name.text) + 4 < sizeof name.text;
}

/* A container's entries mostly have the same few keys. */
static bool is_short_key(const struct writing *writing, object *key)
{
    struct known_key *known = &writing->keys[(uintptr_t)key / 16 % KNOWN_KEYS];
    if (known->key != key)
        *known = (struct known_key){key, reads_well(key)};
    return known->is_short;
}

static bool is_folded(const struct writing *writing, const struct step *step)
{
    uint32_t siblings = parent_of(writing, step)->children;
    switch (step->form) {
    case STEP_INDEX:
        return siblings > 1;
    case STEP_KEY:
        return siblings > MOST_KEYS || !is_short_key(writing, step->name);
    case STEP_ATTRIBUTE:
        return siblings > MOST_ATTRIBUTES;
    default:
        return step->form == STEP_ITEM || step->form == STEP_CACHED;
    }
}

/* As in a linked list. */
static bool repeats(const struct writing *writing, const struct step *a, const struct step *b)
{
    return a->form == STEP_ATTRIBUTE && b->form == STEP_ATTRIBUTE && a->name == b->name &&
           a->native_name == b->native_name &&
           type_of(owner_of(writing, a)->object) == type_of(owner_of(writing, b)->object);
}

static void gather(const struct writing *writing, struct step *step, struct chain *chain)
{
    if (step->parent)
        gather(writing, parent_of(writing, step), chain);
    if (step->form == STEP_HIDDEN || chain->goes_on)
        return;
    for (size_t i = 0; i < chain->length; i++)
        if (repeats(writing, chain->steps[i], step)) {
            chain->length = i + 1;
            chain->goes_on = true;
        }
    chain->goes_on |= chain->length == MOST_STEPS;
    if (!chain->goes_on)
        chain->steps[chain->length++] = step;
}

static bool is_worth_adding(const struct writing *writing, const struct step *step)
{
    if ((step->form != STEP_ATTRIBUTE && step->form != STEP_KEY) || is_folded(writing, step))
        return false;
    char first[2] = "";
    if (step->name)
        python_string_copy(step->name, first, sizeof first);
    return (step->native_name ?: first)[0] != '_';
}

/* Of the containers on the way, the one that piles up is the one whose entries began furthest apart
 * in time. What lies inside its entries is left out, but for one telling name. */
static void cut_at_pile(const struct writing *writing, struct chain *chain)
{
    size_t pile = 0;
    uint64_t widest = 0;
    for (size_t i = 1; i < chain->length; i++) {
        const struct step *container = parent_of(writing, chain->steps[i]);
        uint64_t span = container->youngest_child - container->oldest + 1;
        if (is_folded(writing, chain->steps[i]) && span > widest) {
            pile = i;
            widest = span;
        }
    }
    if (!pile)
        return;
    chain->entry = chain->steps[pile];
    bool has_tail = pile + 1 < chain->length && is_worth_adding(writing, chain->steps[pile + 1]);
    chain->length = pile + 1 + has_tail;
    chain->goes_on = false;
}

static void write_root(const struct writing *writing, const struct step *step, struct text *text)
{
    const struct root *root = root_of(writing, step);
    if (!root->name) {
        const char *type = as_type(type_of(step->object))->name, *dot = strrchr(type, '.');
        append(text, "<%.*s>", LONGEST_NAME, dot ? dot + 1 : type);
        return;
    }
    object *module =
        root->kind == ROOT_GLOBAL ? writing->heap->modules.items[root->module].name : NULL;
    /* multiprocessing gives a script a second name, which outlasts the first. */
    if (module && !is_script_name(module) && !is_text(module, "__mp_main__"))
        append(text, "%s.", name_of(module).text);
    append(text, "%s", name_of(root->name).text);
}

static void write_step(const struct writing *writing, const struct step *step, struct text *text)
{
    if (step->form == STEP_ROOT)
        write_root(writing, step, text);
    else if (is_folded(writing, step))
        append(text, step->form == STEP_CACHED      ? "(*)"
                     : step->form == STEP_ATTRIBUTE ? ".*"
                                                    : "[*]");
    else if (step->form == STEP_INDEX)
        append(text, "[%" PRIu64 "]", step->index);
    else if (step->form == STEP_ATTRIBUTE)
        append(text, ".%s", name_of_step(step).text);
    else
        append(text, "%s['%s']",
               step->form == STEP_ENCLOSED  ? ".__closure__"
               : step->form == STEP_DEFAULT ? ".__defaults__"
                                            : "",
               name_of_step(step).text);
}

/* The names by which the line that keeps the memory is looked for. */

static uint32_t scope_of_file(const struct writing *writing, object *file, const char *function,
                              uint32_t line)
{
    char text[REC_MAX_TEXT] = "";
    if (file)
        python_string_copy(file, text, sizeof text);
    return ledger_python_line(writing->ledger, text, function, line);
}

static uint32_t scope_of_code(const struct writing *writing, const void *code)
{
    struct python_place start = {.code = code, .offset = -1};
    return scope_of_file(writing, FIELD(object *, code, python_layout.file),
                         name_of(FIELD(object *, code, python_layout.name)).text,
                         python_place_line(&start));
}

static uint32_t scope_of_function(const struct writing *writing, object *function)
{
    bool is_python = function && type_of(function) == cpython.PyFunction_Type;
    return is_python ? scope_of_code(writing, cpython.PyFunction_GetCode(function)) : 0;
}

/* Gives no kind if the step has no such name. */
static struct path_name describe_name(const struct writing *writing, const struct step *step,
                                      struct name *name, bool *is_users)
{
    *is_users = true;
    *name = name_of_step(step);
    if (step->form == STEP_ROOT) {
        const struct root *root = root_of(writing, step);
        *name = name_of(root->name);
        if (root->kind == ROOT_LOCAL)
            return (struct path_name){name->text, NAME_LOCAL, scope_of_code(writing, root->code)};
        if (root->kind != ROOT_GLOBAL)
            return (struct path_name){0};
        object *file = module_file(writing->heap, &writing->heap->modules.items[root->module]);
        return (struct path_name){name->text, NAME_GLOBAL, scope_of_file(writing, file, "", 0)};
    }
    const struct step *owner = owner_of(writing, step);
    if (step->form == STEP_CACHED)
        return (struct path_name){
            NULL, NAME_CACHED, scope_of_function(writing, dict_item(owner->dict, "__wrapped__"))};
    if (step->form == STEP_ENCLOSED || step->form == STEP_DEFAULT)
        return (struct path_name){name->text, NAME_ENCLOSED,
                                  scope_of_function(writing, owner->object)};
    if (step->form != STEP_ATTRIBUTE || is_folded(writing, step) || !strncmp(name->text, "__", 2))
        return (struct path_name){0};
    object *class =
        has_type_flag(owner->object, TYPE_IS_TYPE) ? owner->object : type_of(owner->object);
    const struct module *module = module_of_class(writing->heap, class);
    *is_users = module && module->is_users;
    object *file = module ? module_file(writing->heap, module) : NULL;
    return (struct path_name){name->text, NAME_ATTRIBUTE,
                              scope_of_file(writing, file, as_type(class)->name, 0)};
}

static bool ends_at_gradient(const struct writing *writing, const struct chain *chain)
{
    return writing->heap->nodes.items[chain->steps[chain->length - 1]->node].edge == EDGE_GRADIENT;
}

/* From the container outwards; but a cycle from its start, where its references are. */
static void describe_names(const struct writing *writing, const struct chain *chain, bool is_cycle,
                           struct path_words *words, struct name names[2])
{
    size_t count = 0, end = chain->length;
    while (chain->entry && chain->steps[end - 1] != chain->entry)
        end--;
    for (size_t i = 0; i < end && count < 2; i++) {
        bool is_users;
        struct path_name name = describe_name(writing, chain->steps[is_cycle ? i : end - 1 - i],
                                              &names[count], &is_users);
        if (!name.kind || (count && !is_users))
            continue;
        words->names[count++] = name;
        if (is_users)
            return;
    }
}

static enum hold_way way_of(const struct writing *writing, const struct step *first, size_t block)
{
    const struct heap *heap = writing->heap;
    const struct claim *claim = &heap->claims[block];
    enum root_kind root = root_of(writing, first)->kind;
    enum edge edge = heap->nodes.items[claim->node].edge;
    uint64_t size = heap->blocks[block].size;
    if (root == ROOT_CYCLE)
        return HOLD_CYCLE;
    if (edge == EDGE_GRAPH || edge == EDGE_EXCEPTION)
        return edge == EDGE_GRAPH ? HOLD_GRAPH : HOLD_EXCEPTION;
    if (root == ROOT_UNNAMED)
        return edge == EDGE_ROOT ? HOLD_NATIVE : HOLD_UNNAMED;
    return size >= LEAST_VIEWED_BLOCK && claim->bytes <= size / 4 ? HOLD_VIEW : HOLD_REFERENCE;
}

uint32_t paths_native(struct ledger *ledger)
{
    return ledger_path(ledger, &(struct path_words){.text = "native code", .way = HOLD_NATIVE});
}

static uint32_t path_of(struct writing *writing, const struct chain *chain, enum hold_way way)
{
    if (way == HOLD_NATIVE)
        return paths_native(writing->ledger);
    struct text text = {.length = 0};
    for (size_t i = 0; i < chain->length; i++)
        write_step(writing, chain->steps[i], &text);
    append(&text, "%s", chain->goes_on ? "..." : "");
    struct path_words words = {.text = text.bytes, .way = way};
    const struct root *root = root_of(writing, chain->steps[0]);
    if (chain->entry) {
        words.bound = owner_of(writing, chain->entry)->bound;
        words.flags = PATH_PILES | (chain->entry->form == STEP_CACHED ? PATH_CACHE
                                    : words.bound                     ? PATH_DEQUE
                                                                      : 0);
    }
    struct fingerprint print = {stable_hash(text.bytes), way};
    uint64_t key = fingerprint_mix(print, (uintptr_t)root->code, words.bound).low + way;
    uint32_t path = (uint32_t)table_get(&writing->known, key | 1ULL << 63);
    if (path)
        return path;
    struct name names[2];
    struct name function =
        name_of(root->code ? FIELD(object *, root->code, python_layout.name) : NULL);
    words.function = function.text;
    if (chain->entry || !ends_at_gradient(writing, chain)) /* No line but backward() sets that. */
        describe_names(writing, chain, way == HOLD_CYCLE, &words, names);
    path = ledger_path(writing->ledger, &words);
    table_set(&writing->known, key | 1ULL << 63, path);
    return path;
}

/* Chains with the same hash have the same words. Those of a container's entries mostly do, and to
 * write the words out for each would take longer than the search. */
static uint64_t hash_of_chain(const struct writing *writing, const struct chain *chain,
                              enum hold_way way)
{
    uint64_t bound = chain->entry ? owner_of(writing, chain->entry)->bound : 0;
    struct fingerprint print = {(uint64_t)way << 1 | chain->goes_on, 0};
    print = fingerprint_mix(print, (uintptr_t)chain->steps[0], bound);
    for (size_t i = 1; i < chain->length; i++) {
        const struct step *step = chain->steps[i];
        bool has_name = !is_folded(writing, step);
        print = fingerprint_mix(print, step->form, has_name);
        if (has_name)
            print = fingerprint_mix(print, (uintptr_t)step->name ^ (uintptr_t)step->native_name,
                                    step->index);
    }
    return print.low | 1ULL << 63;
}

static uint32_t remembered_path_of(struct writing *writing, const struct chain *chain,
                                   enum hold_way way)
{
    uint64_t key = hash_of_chain(writing, chain, way);
    uint32_t path = (uint32_t)table_get(&writing->written, key);
    if (!path)
        table_set(&writing->written, key, path = path_of(writing, chain, way));
    return path;
}

static struct path_shape *shape_of(struct writing *writing, uint32_t path)
{
    if (!table_get(&writing->shape_of, path) &&
        !(LIST_ADD(writing->shapes, (struct path_shape){.path = path}) &&
          table_set(&writing->shape_of, path, writing->shapes.count)))
        return NULL;
    return &writing->shapes.items[table_get(&writing->shape_of, path) - 1];
}

/* What was found for a block. The next is often in the same crowd. */
struct found_path {
    struct step *last;
    struct chain chain;
    enum hold_way way;
    uint32_t path;
};

static void find_path(struct writing *writing, size_t block, struct step *last,
                      struct found_path *found)
{
    const struct heap *heap = writing->heap;
    struct chain *chain = &found->chain;
    chain->length = 0, chain->entry = NULL, chain->goes_on = false;
    gather(writing, last, chain);
    enum hold_way way = way_of(writing, chain->steps[0], block);
    chain->goes_on |= heap->nodes.items[heap->claims[block].node].edge == EDGE_FAR;
    /* What piles up behind a gradient is its graph, and not the model's layers. */
    if (way != HOLD_CYCLE && !(way == HOLD_GRAPH && ends_at_gradient(writing, chain)))
        cut_at_pile(writing, chain);
    found->last = last;
    found->way = way;
    found->path = remembered_path_of(writing, chain, way);
}

static void write_block(struct writing *writing, size_t block, struct found_path *found)
{
    struct heap *heap = writing->heap;
    struct step *last = trail_step_of(&writing->trail, heap, heap->claims[block].node);
    if (!last->is_crowd || last != found->last ||
        way_of(writing, found->chain.steps[0], block) != found->way)
        find_path(writing, block, last, found);
    uint32_t path = heap->blocks[block].path = found->path;
    if (found->way == HOLD_GRAPH)
        last->graph_path = path;
    struct step *entry = found->chain.entry;
    struct path_shape *shape = path && entry ? shape_of(writing, path) : NULL;
    if (shape && (entry->is_crowd || entry->counted_for != path)) {
        entry->counted_for = path;
        shape->entries++;
    }
}

static int by_path_and_leaf(const void *left, const void *right)
{
    const struct leaf_use *a = left, *b = right;
    return a->path != b->path ? COMPARE(a->path, b->path)
                              : COMPARE((uintptr_t)a->leaf, (uintptr_t)b->leaf);
}

/* Each forward pass uses most parameters once, so the passes in a graph are the number of uses that
 * most of its leaves have. This is Boyer and Moore's vote. */
static void count_passes(struct writing *writing)
{
    struct heap *heap = writing->heap;
    if (!heap->leaf_uses.count)
        return;
    EACH (use, heap->leaf_uses)
        use->path = trail_step_of(&writing->trail, heap, use->anchor)->graph_path;
    struct leaf_use *use = heap->leaf_uses.items, *end = use + heap->leaf_uses.count;
    qsort(use, heap->leaf_uses.count, sizeof *use, by_path_and_leaf);
    for (uint64_t lead = 0; use < end;) {
        const struct leaf_use *first = use;
        while (use < end && by_path_and_leaf(first, use) == 0)
            use++;
        struct path_shape *shape = first->path ? shape_of(writing, first->path) : NULL;
        if (!shape)
            continue;
        if (!shape->passes || !lead)
            shape->passes = (uint64_t)(use - first), lead = 0;
        lead = shape->passes == (uint64_t)(use - first) ? lead + 1 : lead - 1;
    }
}

/* Scripts that have ended, as after runpy.run_path. Their globals are no module's any more. */

static uint64_t key_of_file(const struct heap *heap, const struct module *module)
{
    char text[REC_MAX_TEXT] = "";
    if (module_file(heap, module))
        python_string_copy(module_file(heap, module), text, sizeof text);
    return stable_hash(text) | 1;
}

/* The table leads from a file to its globals, or to a number that is no address if it has many. */
static void note_run(struct heap *heap, struct table *runs, const struct module *module)
{
    uint64_t key = key_of_file(heap, module), known = table_get(runs, key);
    uint64_t globals = (uintptr_t)module->dict;
    heap_check(heap, table_set(runs, key, !known || known == globals ? globals : UINT64_MAX));
}

/* A script's globals begin paths of their own, as they did while it ran. If it has run many times,
 * then what keeps the runs is to blame, and their paths stay whole. */
static void begin_paths_at_scripts(struct writing *writing)
{
    struct heap *heap = writing->heap;
    struct table runs = {0}, module_of_step = {0};
    struct module script;
    EACH (step, writing->trail.steps)
        if (step->children && is_scripts_globals(step->object, &script))
            note_run(heap, &runs, &script);
    EACH (module, heap->modules)
        if (runs.count && module->is_users)
            note_run(heap, &runs, module);
    for (uint32_t i = 1; runs.count && i < writing->trail.steps.count; i++) {
        struct step *step = &writing->trail.steps.items[i];
        uint32_t modules = (uint32_t)table_get(&module_of_step, step->parent + 1ULL);
        if (modules && step->form == STEP_KEY &&
            LIST_ADD(heap->roots, (struct root){ROOT_GLOBAL, step->name, NULL, modules - 1})) {
            step->form = STEP_ROOT;
            step->root = (uint32_t)heap->roots.count - 1;
            step->parent = 0;
        }
        if (step->children && is_scripts_globals(step->object, &script) &&
            table_get(&runs, key_of_file(heap, &script)) == (uintptr_t)script.dict &&
            LIST_ADD(heap->modules, script))
            table_set(&module_of_step, i + 1ULL, heap->modules.count);
    }
    table_free(&runs);
    table_free(&module_of_step);
}

static void write_blocks(void *argument)
{
    struct writing *writing = argument;
    trail_name_steps(&writing->trail, writing->heap);
    begin_paths_at_scripts(writing);
    /* The line that keeps a block may be in a file that allocates nothing. */
    size_t files = 0;
    EACH (module, writing->heap->modules) {
        object *file = module->is_users ? module_file(writing->heap, module) : NULL;
        if (file && files++ < MOST_FILES)
            scope_of_file(writing, file, "", 0);
    }
    struct found_path found = {0};
    for (size_t i = 0; i < writing->heap->block_count; i++)
        if (writing->heap->claims[i].node)
            write_block(writing, i, &found);
}

static int by_path(const void *left, const void *right)
{
    const struct path_shape *a = left, *b = right;
    return COMPARE(a->path, b->path);
}

path_shapes paths_write(struct heap *heap, struct ledger *ledger)
{
    struct known_key keys[KNOWN_KEYS] = {0};
    struct writing writing = {.heap = heap, .ledger = ledger, .keys = keys};
    if (!heap->has_failed)
        trail_build(&writing.trail, heap);
    if (!heap->has_failed) {
        with_threads_still(write_blocks, &writing);
        count_passes(&writing);
    }
    if (writing.shapes.count)
        qsort(writing.shapes.items, writing.shapes.count, sizeof *writing.shapes.items, by_path);
    trail_free(&writing.trail);
    table_free(&writing.known);
    table_free(&writing.written);
    table_free(&writing.shape_of);
    return writing.shapes;
}
