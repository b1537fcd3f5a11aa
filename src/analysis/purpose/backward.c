#include "analysis/purpose/backward.h"

#include "analysis/purpose/nesting.h"
#include "analysis/purpose/purpose.h"
#include "analysis/purpose/words.h"
#include "common/text.h"

enum {
    FARTHEST = 100 /* lines */
};

/* Null for a blank line or a comment too. */
static const char *code_at(struct accounting *accounting, const struct frame *frame, uint32_t line)
{
    const char *text = line_of(accounting, frame, line);
    return text && text[indent_of(text)] != '#' ? text : NULL;
}

/* The least indentation of what runs whenever the statement has. A `with` is no branch. */
static size_t margin_of(struct accounting *accounting, const struct frame *frame, uint32_t line,
                        size_t indent)
{
    for (uint32_t above = line - 1; above > less(line, FARTHEST); above--) {
        const char *text = code_at(accounting, frame, above);
        if (!text || indent_of(text) >= indent)
            continue;
        if (!starts_with(text + indent_of(text), "with "))
            break;
        indent = indent_of(text);
    }
    return indent;
}

/* Reads a statement, and those that follow it in its block. What a backward() retains may go on
 * into the next one's graph. */
static enum backward_place read_on(struct accounting *accounting, const struct frame *frame,
                                   uint32_t first)
{
    size_t own = indent_of(code_at(accounting, frame, first) ?: "");
    size_t margin = margin_of(accounting, frame, first, own);
    bool is_inside = true;
    for (uint32_t line = first; line < first + FARTHEST; line++) {
        const char *text = code_at(accounting, frame, line);
        if (text && indent_of(text) < margin)
            break;
        is_inside &= !text || line == first || indent_of(text) > own;
        if (!text || !strstr(text, ".backward("))
            continue;
        bool is_body = line > first ? is_inside : begins_with(text + own, WORDS("for", "while"));
        if (is_body || strstr(text, "retain_graph=True"))
            return BACKWARD_INSIDE;
        if (indent_of(text) <= own)
            return BACKWARD_AFTER;
    }
    return BACKWARD_ABSENT;
}

/* A function may return its loop's graph, so its callers are read as far as the next loop. */
enum backward_place backward_place_of(struct accounting *accounting, const struct trace *trace)
{
    bool has_loop = false;
    EACH (item, trace->stack) {
        const struct frame *frame = *item;
        struct nesting nesting = nesting_of(accounting, frame);
        if (!frame->python || (!has_loop && !nesting.depth))
            continue;
        if (!frame->source)
            return BACKWARD_UNKNOWN;
        enum backward_place place =
            read_on(accounting, frame, has_loop ? frame->line : nesting.loop_lines[0]);
        if (place != BACKWARD_ABSENT || nesting.depth > !has_loop)
            return place;
        has_loop = true;
    }
    return has_loop ? BACKWARD_ABSENT : BACKWARD_UNKNOWN;
}

/* A graph that outlives a second backward() was not waiting for the first. */
void find_graphs_of_one_step(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    bool *awaits = arena_alloc(&accounting->scratch, recording->paths.count, sizeof(bool));
    EACH (holding, recording->holdings) {
        const struct rec_path *path = &recording->paths.items[holding->path];
        const struct trace *made = accounting->accounts.items[holding->account].trace;
        if (holding->account && path->way == HOLD_GRAPH && path->backwards <= 1 &&
            path->passes > 1 && !awaits[holding->path])
            awaits[holding->path] = backward_place_of(accounting, made) == BACKWARD_AFTER;
    }
    EACH (holding, recording->holdings)
        accounting->accounts.items[holding->account].awaits_backward |= awaits[holding->path];
    EACH (holding, recording->holdings)
        if (!awaits[holding->path] && recording->paths.items[holding->path].flags & PATH_PILES &&
            holding->count >= LEAST_PASSES)
            accounting->accounts.items[holding->account].awaits_backward = false;
}
