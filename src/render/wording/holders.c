#include "render/wording/holders.h"

#include "render/wording/phrase.h"

enum {
    MOST_HOLDERS = 3,
    MOST_SITES = 2,
    LEAST_SHARE = 10, /* A holder is shown if it has this part of the largest one's bytes. */
};

static const char *holder_text(struct arena *arena, const struct held_by *holder, bool is_alone)
{
    const char *text = or_else(holder->path, "?");
    if (holder->function)
        text = arena_printf(arena, "%s in %s()", text, holder->function);
    text = joined(arena, text, ", ", or_else(holder->description, ""));
    return is_alone ? text : arena_printf(arena, "%s: %s", text, size_text(arena, holder->bytes));
}

static void add_sites(struct arena *arena, holder_row_list *rows, const held_by_list *holders)
{
    size_t first = rows->count;
    EACH (holder, *holders) {
        bool is_new = holder->site && rows->count < first + MOST_SITES;
        for (size_t i = first; is_new && i < rows->count; i++)
            is_new = !same_place(rows->items[i].frame, holder->site);
        if (!is_new)
            continue;
        struct holder_row row = {rows->count == first ? "kept at" : "",
                                 joined(arena, place_text(arena, holder->site), "   ",
                                        or_else(holder->site->source, "")),
                                 holder->site};
        *ARENA_PUSH(arena, *rows) = row;
    }
}

holder_row_list holder_rows(struct arena *arena, const struct finding *const *findings,
                            size_t count)
{
    held_by_list holders = {0};
    for (size_t i = 0; i < count; i++)
        EACH (holder, findings[i]->held_by)
            held_by_add(arena, &holders, holder);
    held_by_sort(&holders);
    holders.count = MIN(holders.count, MOST_HOLDERS);
    while (holders.count > 1 &&
           holders.items[holders.count - 1].bytes < holders.items[0].bytes / LEAST_SHARE)
        holders.count--;
    holder_row_list rows = {0};
    EACH (holder, holders)
        *ARENA_PUSH(arena, rows) =
            (struct holder_row){holder == holders.items ? "held by" : "",
                                holder_text(arena, holder, holders.count == 1), NULL};
    add_sites(arena, &rows, &holders);
    EACH (holder, holders)
        if (holder->hint) {
            *ARENA_PUSH(arena, rows) = (struct holder_row){"hint", holder->hint, NULL};
            break;
        }
    return rows;
}
