#include "analysis/memory/tensors.h"

#include "analysis/purpose/nesting.h"
#include "analysis/sorted.h"
#include "common/text.h"

#include <string.h>

/* PyTorch rounds a size up, and gives a large tensor the whole of a free block that is only a
 * little larger. */
enum {
    ROUNDING = 512,
    LARGE = 1 << 20,
    LARGE_SLACK = 2 * LARGE,
    MOST_TRIES = 64,
};

struct candidate {
    uint64_t bytes;
    uint32_t label;
};

typedef LIST(struct candidate) candidates;

/* What an account's stack and labels say. */
struct origin {
    bool holds_tensors;
    bool in_backward, in_forward;
    bool in_engine_thread;  /* It is one of autograd's own. */
    enum memory_kind kind;  /* of what it makes to last, or MEMORY_BLOCKS if the stack is silent */
    enum memory_kind usual; /* among its labels, likewise */
    uint64_t usual_count;
    candidates labels;
};

struct matching {
    const struct moment *moment;
    const struct rec_label *labels;
    struct origin *origins; /* indexed like the accounts */
    uint64_t *taken;        /* indexed like the labels */
    candidates gradients;
    bool has_backward;
};

static void read_stack(const struct recording *recording, const struct rec_stack *stack,
                       struct origin *origin)
{
    origin->in_backward = origin->in_engine_thread = stack->flags & STACK_BORROWED;
    for (uint32_t i = 0; i < stack->depth; i++) {
        const struct rec_python_line *line =
            &recording->python_lines.items[recording->frames.items[stack->first + i]];
        const char *file = recording_text(recording, line->file);
        const char *function = recording_text(recording, line->function);
        bool in_module = ends_with(file, "/torch/nn/modules/module.py");
        origin->in_backward |= ends_with(function, "_engine_run_backward");
        origin->in_forward |= in_module && ends_with(function, "_call_impl");
        if (in_module && ends_with(function, "_apply"))
            origin->kind = MEMORY_PARAMETERS;
        else if (strstr(file, "/torch/optim/") && ends_with(function, "_init_group"))
            origin->kind = MEMORY_OPTIMIZER_STATE;
    }
}

/* SGD copies the first gradients as its momentum, and stores them only once it has them all. */
static bool makes_momentum(struct accounting *accounting, const struct trace *trace)
{
    const struct frame *frame = trace->stack.count ? trace->stack.items[0] : NULL;
    return frame && frame->python && ends_with(frame->file ?: "", "/torch/optim/sgd.py") &&
           pattern_matches("clone(", line_of(accounting, frame, frame->line));
}

static void read_origins(struct matching *matching)
{
    struct accounting *accounting = matching->moment->accounting;
    const struct recording *recording = accounting->recording;
    EACH_ACCOUNT (account, accounting) {
        struct origin *origin = &matching->origins[account_index(matching->moment, account)];
        const struct rec_stack *stack = &recording->stacks.items[account->record->where.python];
        origin->holds_tensors = same_text(account->pool, "PyTorch") && !account->is_segment;
        read_stack(recording, stack, origin);
        if (makes_momentum(accounting, account->trace))
            origin->kind = MEMORY_OPTIMIZER_STATE;
        matching->has_backward |= origin->in_engine_thread;
    }
    for (uint32_t i = 1; i < recording->labels.count; i++) {
        const struct rec_label *label = &matching->labels[i];
        struct origin *origin = &matching->origins[label->account];
        if (!label->account || label->kind == MEMORY_UNEXPLAINED)
            continue;
        origin->holds_tensors = !accounting->accounts.items[label->account].is_segment;
        *ARENA_PUSH(&accounting->scratch, origin->labels) = (struct candidate){label->bytes, i};
        if (label->kind == MEMORY_GRADIENTS)
            *ARENA_PUSH(&accounting->scratch, matching->gradients) =
                (struct candidate){label->bytes, i};
        if (label->count > origin->usual_count) {
            origin->usual = label->kind;
            origin->usual_count = label->count;
        }
    }
    for (size_t i = 0; i < accounting->accounts.count; i++)
        SORT_BY_KEY(matching->origins[i].labels);
    SORT_BY_KEY(matching->gradients);
}

static const struct origin *origin_of(const struct matching *matching,
                                      const struct held_block *block)
{
    return &matching->origins[account_index(matching->moment, block->account)];
}

/* backward() runs on autograd's own threads. So a gradient, which outlasts it, is freed by another
 * thread than the one that made it, and so is an activation that was saved for it. */
static bool is_fleeting(const struct matching *matching, const struct held_block *block)
{
    return block->is_freed && !block->is_handed_over && matching->has_backward;
}

static bool may_be(const struct matching *matching, const struct held_block *block, uint32_t kind)
{
    if (kind == MEMORY_GRADIENTS)
        return !origin_of(matching, block)->in_engine_thread || !is_fleeting(matching, block);
    if (kind == MEMORY_TENSORS || kind == MEMORY_TEMPORARIES)
        return !block->is_handed_over || origin_of(matching, block)->in_backward;
    return kind != MEMORY_ACTIVATIONS || !is_fleeting(matching, block);
}

static void take_label(struct matching *matching, struct held_block *block, uint32_t index)
{
    const struct rec_label *label = &matching->labels[index];
    matching->taken[index]++;
    block->label = index;
    bool is_state = origin_of(matching, block)->kind == MEMORY_OPTIMIZER_STATE;
    block->kind = is_state && (label->kind == MEMORY_TEMPORARIES || label->kind == MEMORY_TENSORS)
                      ? MEMORY_OPTIMIZER_STATE
                      : label->kind;
    block->used = label->bytes ? MIN(label->bytes, block->size) : block->size;
}

/* The largest label that fits the block, and that has not been given out as often as it was seen.
 */
static void match(struct matching *matching, struct held_block *block, const candidates *among,
                  uint64_t slack)
{
    const struct candidate *largest = LAST_AT_MOST(*among, block->size);
    size_t count = largest ? (size_t)(largest - among->items) + 1 : 0;
    for (size_t i = 0; i < MIN(count, MOST_TRIES) && !block->label; i++) {
        const struct candidate *candidate = largest - i;
        const struct rec_label *label = &matching->labels[candidate->label];
        if (block->size - candidate->bytes < slack && may_be(matching, block, label->kind) &&
            matching->taken[candidate->label] < label->count)
            take_label(matching, block, candidate->label);
    }
}

static enum memory_kind guess_kind(const struct matching *matching, const struct held_block *block)
{
    const struct origin *origin = origin_of(matching, block);
    if (origin->kind)
        return origin->kind;
    if (origin->in_engine_thread && !is_fleeting(matching, block) &&
        origin->usual != MEMORY_TENSORS && origin->usual != MEMORY_ACTIVATIONS)
        return MEMORY_GRADIENTS;
    if (block->is_handed_over && !origin->in_backward && matching->has_backward &&
        (origin->in_forward || origin->usual == MEMORY_ACTIVATIONS))
        return MEMORY_ACTIVATIONS;
    /* What a stack makes in many shapes, or piles up, has no label of its own. */
    bool lasts = !block->is_freed || block->account->growth;
    if (lasts && (origin->usual == MEMORY_ACTIVATIONS || origin->usual == MEMORY_TENSORS))
        return origin->usual;
    return lasts ? MEMORY_UNEXPLAINED : MEMORY_TEMPORARIES;
}

/* When backward() fails, autograd keeps what it was passing from node to node for as long as the
 * error lives. No Python object has those tensors. */
static bool is_left_by_engine(const struct matching *matching, const struct held_block *block,
                              uint32_t label)
{
    return matching->labels[label].kind == MEMORY_UNEXPLAINED &&
           origin_of(matching, block)->in_backward && !block->account->growth;
}

static bool is_undecided(const struct matching *matching, const struct held_block *block)
{
    return block->kind == MEMORY_BLOCKS && origin_of(matching, block)->holds_tensors;
}

static void match_all(struct matching *matching, bool is_exact)
{
    EACH (block, matching->moment->blocks) {
        if (!is_undecided(matching, block) || (!is_exact && block->size <= LARGE))
            continue;
        const struct origin *origin = origin_of(matching, block);
        uint64_t slack = is_exact ? ROUNDING : LARGE_SLACK;
        match(matching, block, &origin->labels, slack);
        /* The gradients are the same whichever line has called backward(). */
        if (origin->in_backward && !origin->labels.count)
            match(matching, block, &matching->gradients, slack);
    }
}

/* What autograd graphs held at a failure, by the walk that was made then. */
static uint64_t held_by_graphs(const struct moment *moment)
{
    const struct recording *recording = moment->accounting->recording;
    uint32_t walk = walk_at(moment);
    uint64_t bytes = 0;
    EACH (holding, recording->holdings)
        if (holding->failure == moment->record->failure && holding->walk == walk &&
            recording->paths.items[holding->path].way == HOLD_GRAPH)
            bytes += holding->bytes;
    return bytes;
}

/* A look after a failure finds the step's tensors under the error's traceback, and labels them as a
 * variable's. At the failure, a graph had them. No graph can be read during backward(), which needs
 * all that forward() has left. */
static void restore_activations(const struct matching *matching)
{
    const struct moment *moment = matching->moment;
    const struct recording *recording = moment->accounting->recording;
    const struct rec_failure *failure = &recording->failures.items[moment->record->failure];
    struct origin failed = {0};
    read_stack(recording, &recording->stacks.items[failure->event.where.python], &failed);
    uint64_t missing = held_by_graphs(moment);
    EACH (block, moment->blocks)
        missing = less(missing, block->kind == MEMORY_ACTIVATIONS ? block->size : 0);
    EACH (block, moment->blocks)
        if (block->kind == MEMORY_TENSORS && origin_of(matching, block)->in_forward &&
            (block->size <= missing || (failed.in_backward && !block->account->growth))) {
            block->kind = MEMORY_ACTIVATIONS;
            missing = less(missing, block->size);
        }
}

void classify_tensors(struct moment *moment)
{
    struct accounting *accounting = moment->accounting;
    const struct recording *recording = accounting->recording;
    if (!(recording->header.flags & REC_PYTHON))
        return;
    struct matching matching = {
        .moment = moment,
        .labels = recording->labels.items,
        .origins =
            arena_alloc(&accounting->scratch, accounting->accounts.count, sizeof(struct origin)),
        .taken = arena_alloc(&accounting->scratch, recording->labels.count, sizeof(uint64_t)),
    };
    read_origins(&matching);
    EACH (block, moment->blocks) {
        uint32_t label = block->label;
        block->label = 0;
        block->used = block->size;
        if (!is_undecided(&matching, block))
            continue;
        if (block->account->pool && block->account->is_library)
            block->kind = MEMORY_WORKSPACES;
        else if (label && is_left_by_engine(&matching, block, label))
            block->kind = MEMORY_TEMPORARIES;
        else if (label)
            take_label(&matching, block, label);
    }
    match_all(&matching, true);
    match_all(&matching, false);
    EACH (block, moment->blocks)
        if (is_undecided(&matching, block))
            block->kind = guess_kind(&matching, block);
    if (moment->record->failure)
        restore_activations(&matching);
}
