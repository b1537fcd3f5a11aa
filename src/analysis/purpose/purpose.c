#include "analysis/purpose/purpose.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/nesting.h"
#include "analysis/purpose/pointers.h"
#include "analysis/purpose/words.h"
#include "common/text.h"

#include <string.h>

static const char *const *const set_up_verbs =
    WORDS("load", "loader", "upload", "init", "initialize", "setup", "build", "create", "prepare",
          "alloc", "allocate", "reserve");
static const char *const *const wholes = WORDS("model", "network", "net", "checkpoint");
static const char *const *const parts =
    WORDS("layer", "weight", "param", "parameter", "tensor", "shard", "expert", "depth");
static const char *const *const units_of_work =
    WORDS("step", "epoch", "iter", "iteration", "trial", "request", "frame", "batch", "batches",
          "test", "bench", "benchmark", "serve", "handle", "forward", "infer", "decode");

bool names_model_parts(const char *name)
{
    /* `weights` are a model's, but `saved_weights` are copies. */
    return has_word(name, WORDS("layer", "block", "module", "stage", "ensemble")) ||
           (!strchr(name, '_') && (has_word(name, parts) || has_word(name, WORDS("head"))));
}

/* Loops. */

struct source_loop {
    const struct frame *frame; /* a line of its body */
    uint32_t line;
    const char *header;
};

typedef LIST(struct source_loop) loop_list;

/* Outermost first. */
static loop_list loops_of(struct accounting *accounting, const struct trace *trace)
{
    loop_list loops = {0};
    for (size_t i = trace->stack.count; i-- > 0;) {
        const struct frame *frame = trace->stack.items[i];
        struct nesting nesting = nesting_of(accounting, frame);
        for (size_t depth = nesting.depth; depth-- > 0;) {
            uint32_t line = nesting.loop_lines[depth];
            const char *header = line_of(accounting, frame, line);
            *ARENA_PUSH(&accounting->scratch, loops) = (struct source_loop){frame, line, header};
        }
    }
    return loops;
}

static bool is_in_loop(struct accounting *accounting, const struct trace *trace,
                       const struct source_loop *loop)
{
    loop_list loops = loops_of(accounting, trace);
    EACH (own, loops)
        if (own->line == loop->line && same_text(own->frame->file, loop->frame->file))
            return true;
    return false;
}

const struct frame *line_in_loop(struct accounting *accounting, const struct trace *trace)
{
    loop_list loops = loops_of(accounting, trace);
    return loops.count ? loops.items[loops.count - 1].frame : NULL;
}

/* Whether allocations outside the loop, or marks, came between the account's. The loop may be null.
 */
static bool was_left_in_between(struct accounting *accounting, const struct rec_account *record,
                                const struct source_loop *loop)
{
    const struct rec_account_history *own = &record->history;
    for (size_t i = 0; loop && i < REC_PREDECESSORS; i++) {
        struct rec_predecessor before = own->predecessors[i];
        if (before.times > 1 && before.account && before.account < accounting->accounts.count &&
            !is_in_loop(accounting, accounting->accounts.items[before.account].trace, loop))
            return true;
    }
    EACH (series, accounting->recording->series)
        if (series->marks >= LEAST_PASSES && series->windows[0].serial < record->last_serial &&
            series->last_serial > record->first_serial)
            return true;
    return false;
}

/* Whether the account's loop came to an end and was begun anew. The loop may be null. */
static bool was_run_again(struct accounting *accounting, const struct rec_account *record,
                          const struct source_loop *loop)
{
    const struct rec_account_history *own = &record->history;
    /* A program that waits now and then, but not for each layer, waits for whole steps. */
    uint64_t waits = less(own->last_waits, own->first_waits);
    return was_left_in_between(accounting, record, loop) || own->refill_serial ||
           (waits > 1 && 2 * waits <= record->allocated.count);
}

bool is_in_loop_of(struct accounting *accounting, const struct trace *trace,
                   const struct account *account)
{
    loop_list loops = loops_of(accounting, account->trace);
    if (!loops.count)
        return false;
    const struct source_loop *innermost = &loops.items[loops.count - 1];
    bool has_come_round = was_run_again(accounting, account->record, innermost);
    return is_in_loop(accounting, trace, has_come_round ? loops.items : innermost);
}

/* From Python 3.12 it has no frame of its own. */
bool is_in_comprehension(const struct trace *trace)
{
    EACH (item, trace->stack) {
        const struct frame *frame = *item;
        if (frame->python && frame->mine &&
            (ends_with(frame->function, "comp>") ||
             pattern_matches("[* for * in *]", frame->source)))
            return true;
    }
    return false;
}

/* Names. */

static bool sets_up(const char *function)
{
    return (has_word(function, set_up_verbs) || is_constructor(function)) &&
           !has_word(function, units_of_work);
}

/* Whether a loop's header names a unit of work, or has no end. */
static bool counts_work(const char *header)
{
    bool is_always_true = strstr(header, "(1)") || has_word(header, WORDS("true"));
    return has_word(header, units_of_work) || strstr(header, ";;") ||
           (is_always_true && has_word(header, WORDS("while")));
}

bool is_in_loop_of_work(struct accounting *accounting, const struct frame *line,
                        const struct trace *trace)
{
    struct nesting nesting = nesting_in_any_file(accounting, line);
    struct source_loop loop = {line, nesting.loop_lines[0],
                               line_of(accounting, line, nesting.loop_lines[0])};
    return loop.header && counts_work(loop.header) && is_in_loop(accounting, trace, &loop);
}

/* With no source, the loop may be in any of the functions, so one must say what it sets up. */
static bool is_named_a_loader(const struct trace *trace)
{
    EACH (frame, trace->stack) {
        const char *function = (*frame)->mine ? (*frame)->function : NULL;
        if (sets_up(function) && (has_word(function, wholes) || has_word(function, parts)))
            return true;
    }
    return false;
}

/* A model that is loaded inside another loop may have been loaded many times. */
static bool goes_through_layers(struct accounting *accounting, const struct account *account,
                                loop_list loops)
{
    const struct rec_account *record = account->record;
    if (record->allocated.count > MOST_TENSORS)
        return false;
    if (!loops.count)
        return is_named_a_loader(account->trace) && !was_run_again(accounting, record, NULL);
    EACH (loop, loops) {
        bool has_parts = has_word(loop->header, parts);
        bool is_of_layers =
            sets_up(loop->frame->function)
                ? loop == loops.items && (has_parts || !has_word(loop->header, units_of_work))
                : has_parts && record->allocated.count <= MOST_LAYERS;
        if (is_of_layers)
            return !was_run_again(accounting, record, loop);
    }
    return false;
}

/* The first pass of an outer loop goes through a collection, and gives each item its buffer. */
static bool equips_items(struct accounting *accounting, const struct account *account,
                         loop_list loops)
{
    const struct source_loop *loop = loops.count > 1 ? &loops.items[loops.count - 1] : NULL;
    return loop && !counts_work(loop->header) &&
           (strstr(loop->header, " : ") ||
            has_text(loop->frame->source, WORDS("].", "]->", "],", "] = ")) ||
            pattern_matches("(&*])", loop->frame->source)) &&
           is_made_on_first_use(accounting, account->trace) &&
           !was_run_again(accounting, account->record, loop);
}

enum purpose purpose_of(struct accounting *accounting, const struct account *account)
{
    if (loses_pointer(accounting, account->trace))
        return PURPOSE_WORK;
    loop_list loops = loops_of(accounting, account->trace);
    if (goes_through_layers(accounting, account, loops) || equips_items(accounting, account, loops))
        return PURPOSE_LAYERS;
    /* Only the innermost loop tells, since all may have happened in one pass of any other. */
    bool works = loops.count && counts_work(loops.items[loops.count - 1].header);
    return works ? PURPOSE_WORK : PURPOSE_UNKNOWN;
}

/* Collections. */

/* It allocates, fills or stores a buffer, gives up after an error, or makes no call. */
static bool is_bare_line(const char *text)
{
    return !strchr(text, '(') || sets_up(text) ||
           has_word(text,
                    WORDS("for", "malloc", "memset", "memcpy", "back", "exit", "abort", "fprintf"));
}

/* Kernel launches are not recorded, so only the source shows that a native loop has none. */
static bool has_bare_body(struct accounting *accounting, const struct source_loop *loop)
{
    const uint32_t longest_body = 16;
    for (uint32_t line = loop->line + 1; line <= loop->line + longest_body; line++) {
        const char *text = line_of(accounting, loop->frame, line);
        if (!text || strchr("{#/", text[indent_of(text)]))
            continue;
        if (indent_of(text) <= indent_of(loop->header))
            return true;
        if (!is_bare_line(text))
            return false;
    }
    return false;
}

bool fills_array(struct accounting *accounting, const struct account *account)
{
    const struct rec_account *record = account->record;
    loop_list loops = loops_of(accounting, account->trace);
    const struct source_loop *loop = loops.items;
    return loops.count == 1 && !record->where.python && !account->is_created &&
           record->allocated.count <= MOST_TENSORS &&
           has_text(loop->frame->source, WORDS("]", "_back(")) &&
           record->history.last_waits == record->history.first_waits &&
           !was_run_again(accounting, record, loop) && has_bare_body(accounting, loop);
}

/* The text is what follows `in`. */
static bool names_a_model(const char *items)
{
    const char *const *name = WORDS("model", "net", "weights", "layers", "checkpoint", "ckpt");
    while (*name && !find_word(items, items, *name))
        name++;
    return *name || has_text(items, WORDS("parameters(", "buffers(", "modules(", "children(",
                                          "state_dict", ".blocks"));
}

bool fills_collection(struct accounting *accounting, const struct account *account)
{
    const struct rec_account *record = account->record;
    const struct trace *trace = account->trace;
    loop_list loops = loops_of(accounting, trace);
    const struct source_loop *loop = loops.items;
    if (!loops.count || was_left_in_between(accounting, record, loop))
        return false;
    bool waits = record->history.last_waits > record->history.first_waits;
    if (!record->where.python && is_named_a_loader(trace))
        return goes_through_layers(accounting, account, loops);
    if (!record->where.python)
        return !record->live.count &&
               ((is_constructor(loop->frame->function) &&
                 goes_through_layers(accounting, account, loops)) ||
                (!waits && !counts_work(loop->header) && has_bare_body(accounting, loop)));
    const char *items = strstr(loop->header, " in ");
    if (!items || names_a_model(items))
        return items;
    /* Before Python 3.12, a comprehension's line is in two frames. */
    if (!same_text(loop->header, loops.items[loops.count - 1].header))
        return false;
    /* A pool's segments come in between, but no temporaries do. An upload waits for the GPU. */
    bool is_alone = record->last_serial - record->first_serial < 2 * record->allocated.count;
    /* A function of the user's that a comprehension calls may do any work. */
    if (is_in_comprehension(trace))
        return is_alone || trace->site->line == loop->frame->line;
    return (is_alone || !waits) && !counts_work(loop->header) &&
           !has_word(items, WORDS("range", "count", "loader"));
}
