#include "analysis/purpose/backward.h"

#include "analysis/holders/python_source.h"
#include "analysis/purpose/nesting.h"
#include "analysis/purpose/purpose.h"
#include "analysis/purpose/words.h"
#include "common/text.h"

/* The names that may lead to the graph of a loop's passes. */
typedef LIST(const char *) names;

static bool uses_any(const char *text, const names *known)
{
    EACH (name, *known)
        if (find_word(text, text, *name))
            return true;
    return false;
}

/* Where the targets end, or else the object whose method is called. */
static const char *end_of_targets(const char *text)
{
    if (starts_with_word(text, "for"))
        return find_word(text, text, "in") ?: text;
    const char *end = find_assignment(text);
    return end ?: memrchr(text, '.', strcspn(text, "(")) ?: text;
}

/* With `only_carried`, a plain assignment counts only if the value is made from the name. */
static void add_targets(struct arena *arena, const char *text, bool only_carried, names *known)
{
    const char *end = end_of_targets(text);
    for (const char *at = text; at < end; at = MAX(skip_word(at), at + 1)) {
        const char *name = name_in(arena, at);
        bool adds = *end == '.' || strchr("+-", end[-1]);
        if (!begins_with(name, WORDS("self", "for")) &&
            (!only_carried || adds || find_word(text, end, name)))
            *ARENA_PUSH(arena, *known) = name;
    }
}

/* The least indentation of what runs whenever the statement has. A `with` is no branch. */
static uint32_t margin_of(const statements *all, const struct statement *statement)
{
    uint32_t margin = statement->indent;
    while (statement-- > all->items)
        if (statement->indent < margin) {
            if (!starts_with_word(statement->text, "with"))
                break;
            margin = statement->indent;
        }
    return margin;
}

/* Reads the statement at a line, and those that follow it in its block. What a backward() retains
 * may go on into the next one's graph. */
static enum backward_place read_on(struct accounting *accounting, const char *file, uint32_t line)
{
    statements all = accounting_statements(accounting, file);
    const struct statement *first = statement_from(&all, line);
    if (!first)
        return BACKWARD_UNKNOWN;
    const struct statement *end = all.items + all.count;
    uint32_t margin = margin_of(&all, first);
    bool is_header = begins_with(first->text, WORDS("for", "while")), is_inside = is_header;
    names graph = {0};
    for (const struct statement *next = first + is_header; next < end && next->indent >= margin;
         next++) {
        is_inside &= next->indent > first->indent;
        bool has_graph = next == first || uses_any(next->text, &graph);
        if (!strstr(next->text, ".backward(")) {
            if (is_inside || has_graph)
                add_targets(&accounting->scratch, next->text, is_inside, &graph);
        } else if (is_inside || strstr(next->text, "retain_graph=True")) {
            return BACKWARD_INSIDE;
        } else if (has_graph && next->indent <= first->indent) {
            return BACKWARD_AFTER;
        }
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
            read_on(accounting, frame->file, has_loop ? frame->line : nesting.loop_lines[0]);
        if (place != BACKWARD_ABSENT || nesting.depth > !has_loop)
            return place;
        has_loop = true;
    }
    return has_loop ? BACKWARD_ABSENT : BACKWARD_UNKNOWN;
}

bool may_await_backward(const struct rec_path *path)
{
    return path->way == HOLD_GRAPH && path->backwards <= 1;
}

void find_graphs_of_one_step(struct accounting *accounting)
{
    const struct recording *recording = accounting->recording;
    bool *awaits = arena_alloc(&accounting->scratch, recording->paths.count, sizeof(bool));
    EACH (holding, recording->holdings) {
        const struct rec_path *path = &recording->paths.items[holding->path];
        const struct trace *made = accounting->accounts.items[holding->account].trace;
        if (holding->account && may_await_backward(path) && path->passes > 1 &&
            !awaits[holding->path])
            awaits[holding->path] = backward_place_of(accounting, made) == BACKWARD_AFTER;
    }
    EACH (holding, recording->holdings)
        accounting->accounts.items[holding->account].awaits_backward |= awaits[holding->path];
    EACH (holding, recording->holdings) {
        const struct rec_path *path = &recording->paths.items[holding->path];
        if (!awaits[holding->path] && holding->count >= LEAST_PASSES &&
            (path->flags & PATH_PILES || path->passes > 1))
            accounting->accounts.items[holding->account].awaits_backward = false;
    }
}
