/* Tables with a row for each stack. Rows whose stacks begin alike show where they part. */
#include "render/text/sections.h"

#include "render/wording/phrase.h"

#include <string.h>

enum {
    LONGEST_LABEL = PAGE_WIDTH - 28 /* A longer one leaves out the call and its function. */
};

/* The first frame of the trace that the other lacks, counted from the site outwards and then
 * inwards. Null if they are the same. */
static const struct frame *parting_frame(const struct trace *trace, const struct trace *other)
{
    size_t site = site_depth(trace), other_site = site_depth(other);
    for (size_t i = site, j = other_site; i < trace->stack.count; i++, j++)
        if (j >= other->stack.count || !same_place(trace->stack.items[i], other->stack.items[j]))
            return trace->stack.items[i];
    for (size_t i = site, j = other_site; i > 0; i--, j--)
        if (j == 0 || !same_place(trace->stack.items[i - 1], other->stack.items[j - 1]))
            return trace->stack.items[i - 1];
    return NULL;
}

const char *difference_text(struct arena *arena, const struct trace *trace,
                            const struct trace *const *rivals, size_t count)
{
    const struct frame *frames[2] = {NULL, NULL};
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame =
            same_place(trace->site, rivals[i]->site) ? parting_frame(trace, rivals[i]) : NULL;
        if (frame && frame != frames[0])
            frames[frames[0] != NULL] = frame;
    }
    if (!frames[0])
        return "";
    const char *first = site_text(arena, frames[0]),
               *second = frames[1] ? site_text(arena, frames[1]) : "";
    if (strlen(first) + strlen(second) > LONGEST_LABEL / 2 && frames[1]) {
        first = place_text(arena, frames[0]);
        second = place_text(arena, frames[1]);
    }
    return arena_printf(arena, ", via %s", joined(arena, first, " and ", second));
}

void put_stack_rows(struct page *page, const struct holder *holders, size_t count, size_t most)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rll"};
    size_t shown = page_limit(page, count, most);
    const struct trace **traces = (const struct trace **)arena_alloc(arena, shown, sizeof(void *));
    for (size_t i = 0; i < shown; i++)
        traces[i] = &holders[i].trace;
    for (size_t i = 0; i < shown; i++) {
        const struct holder *holder = &holders[i];
        size_t from = i - MIN(i, most), to = MIN(shown, i + most + 1);
        const char *difference = difference_text(arena, traces[i], traces + from, to - from);
        const char *ending = or_else(difference, callers_text(arena, traces[i], 1));
        const char *label = joined(arena, call_text(arena, traces[i]), "", ending);
        if (strlen(label) > LONGEST_LABEL && !page->verbose)
            label = joined(arena, place_text(arena, traces[i]->site), "", ending);
        add_row(page, &table, PLAIN,
                is_handle(holder->resource) ? "" : size_text(arena, holder->bytes),
                counted(arena, (double)holder->count, item_noun(holder->resource)), label);
    }
    put_table(page, &table);
    put_rest(page, count - shown, "stack");
}
