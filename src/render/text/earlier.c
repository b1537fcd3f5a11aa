/* The frameworks' blocks that were there before tracing began. They have no stack, so they are
 * listed by their holders. */
#include "render/text/sections.h"

#include "render/wording/phrase.h"
#include "render/wording/summary.h"

enum {
    MOST_HOLDERS = 8
};

static void add_holder_row(struct page *page, struct table *table, const struct held_by *holder)
{
    struct arena *arena = page->arena;
    const char *name = holder->function ? arena_printf(arena, "%s in %s()",
                                                       or_else(holder->path, "?"), holder->function)
                                        : or_else(holder->path, "?");
    add_row(page, table, PLAIN, size_text(arena, holder->bytes),
            counted(arena, (double)holder->count, "block"),
            joined(arena, arena_printf(arena, "held by %s", name), ", ",
                   or_else(holder->description, "")),
            holder->site ? arena_printf(arena, "kept at %s", place_text(arena, holder->site)) : "");
}

bool put_earlier(struct page *page)
{
    struct tally total = {0};
    held_by_list holders = {0};
    EACH (finding, page->report->findings) {
        if (!finding->is_earlier || finding->is_segment)
            continue;
        tally_add(&total, finding);
        EACH (holder, finding->held_by)
            held_by_add(page->arena, &holders, holder);
    }
    if (!total.findings)
        return false;
    held_by_sort(&holders);
    struct table table = {.alignment = "rlll"};
    size_t shown = page_limit(page, holders.count, MOST_HOLDERS);
    for (size_t i = 0; i < shown; i++)
        add_holder_row(page, &table, &holders.items[i]);
    new_paragraph(page);
    put_line(page, STRONG, "from before tracing began, with no stack: %s",
             tally_text(page->arena, &total));
    put_table(page, &table);
    put_rest(page, holders.count - shown, "holder");
    return true;
}
