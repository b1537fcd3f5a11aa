/* What the memory was at a peak or a failure, and how two peaks differ. */
#include "render/text/sections.h"

#include "render/wording/memory.h"
#include "render/wording/phrase.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_LINES = 8,
    MOST_PLACES = 4,
    MOST_CHANGES = 10,
    LONGEST_DETAIL = 64,
};

struct line {
    uint64_t bytes;
    const char *what, *detail;
    const struct memory_part *part; /* whose groups --verbose lists below it, or null */
};

typedef LIST(struct line) lines;

static int largest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    return COMPARE(b->bytes, a->bytes);
}

static const char *group_text(struct arena *arena, const struct row_group *group, bool with_size)
{
    const char *name =
        joined(arena, with_size ? size_text(arena, group->bytes) : "", " in ", group->name);
    return *group->form ? arena_printf(arena, "%s (%s)", name, group->form) : name;
}

/* Its largest groups, as far as they fit. */
static const char *detail_of(struct arena *arena, const struct memory_part *part)
{
    row_groups groups = groups_of(arena, part);
    const char *text = "";
    EACH (group, groups) {
        const char *longer = joined(arena, text, ", ", group_text(arena, group, groups.count > 1));
        if (*text && (strlen(longer) > LONGEST_DETAIL || group->bytes < part->bytes / 100))
            break;
        text = longer;
    }
    return text;
}

/* Blocks that are no tensors get a line for each place, and all else one for each kind. */
static lines lines_of(struct page *page, const struct breakdown *memory)
{
    struct arena *arena = page->arena;
    lines all = {0};
    EACH (part, memory->parts) {
        if (part->kind != MEMORY_BLOCKS || !part->rows.count) {
            *ARENA_PUSH(arena, all) =
                (struct line){part->bytes, kind_text(arena, part->kind, part->pool),
                              page->verbose ? "" : detail_of(arena, part), part};
            continue;
        }
        EACH (row, part->rows)
            *ARENA_PUSH(arena, all) =
                (struct line){row->bytes,
                              joined(arena, counted(arena, (double)row->count, "block"), " of ",
                                     or_else(part->pool, "")),
                              parting_words(arena, row->place), NULL};
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, largest_first);
    return all;
}

static void add_rows(struct page *page, struct table *table, const struct memory_part *part)
{
    struct arena *arena = page->arena;
    EACH (row, part->rows) {
        const char *place = row->place.site || !row->module ? parting_words(arena, row->place) : "";
        const char *form = joined(arena, or_else(row->shape, ""), " ", or_else(row->dtype, ""));
        add_row(page, table, FAINT, size_text(arena, row->bytes),
                arena_printf(arena, "  %s", counted(arena, (double)row->count, "block")),
                joined(arena, joined(arena, or_else(row->module, ""), ", ", form), ", ", place));
    }
}

static bool has_tensors(const struct breakdown *memory)
{
    EACH (part, memory->parts)
        if (part->kind >= MEMORY_PARAMETERS && part->kind <= MEMORY_TENSORS)
            return true;
    return false;
}

void put_breakdown(struct page *page, const struct breakdown *memory, size_t most_lines)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rll"};
    lines all = lines_of(page, memory);
    size_t shown = page_limit(page, all.count,
                              MIN(most_lines, has_tensors(memory) ? MOST_LINES : MOST_PLACES));
    uint64_t rest = 0;
    for (size_t i = 0; i < all.count; i++) {
        const struct line *line = &all.items[i];
        if (i >= shown) {
            rest += line->bytes;
            continue;
        }
        add_row(page, &table, PLAIN, size_text(arena, line->bytes), line->what, line->detail);
        if (page->verbose && line->part)
            add_rows(page, &table, line->part);
    }
    if (shown < all.count)
        add_row(page, &table, FAINT, size_text(arena, rest), "the rest", "(--verbose shows all)");
    put_table(page, &table);
}

void put_pins(struct page *page, const struct pool_layout *pool, size_t most)
{
    struct arena *arena = page->arena;
    struct table table = {.alignment = "rll"};
    size_t shown = page_limit(page, pool->pins.count, most);
    for (size_t i = 0; i < shown; i++) {
        const struct pin *pin = &pool->pins.items[i];
        add_row(page, &table, PLAIN, size_text(arena, pin->pinned_bytes),
                arena_printf(arena, "by %s (%s)", counted(arena, (double)pin->count, "block"),
                             size_text(arena, pin->bytes)),
                parting_words(arena, pin->place));
    }
    put_line(page, PLAIN,
             "free memory that live blocks pin in %s's segments:", or_else(pool->name, "a pool"));
    put_table(page, &table);
    put_rest(page, pool->pins.count - shown, "place");
}

bool pins_much(const struct pool_layout *pool)
{
    const uint64_t least = 64 << 20;
    uint64_t pinned = 0;
    EACH (pin, pool->pins)
        pinned += pin->pinned_bytes;
    return pinned >= MAX(least, pool->reserved / 5);
}

void put_device_peak(struct page *page, const struct device_use *device, const char *whose)
{
    new_paragraph(page);
    put_line(page, STRONG, "live at the peak%s, %s:", whose,
             size_text(page->arena, device->peak->bytes));
    put_breakdown(page, device->peak, SIZE_MAX);
    page->margin += 2;
    EACH (pool, device->peak->pools)
        if (pool->pins.count && (page->verbose || pins_much(pool)))
            put_pins(page, pool, 2);
    page->margin -= 2;
}

bool peak_is_news(const struct device_use *device)
{
    if (!device->peak)
        return false;
    EACH (pool, device->peak->pools)
        if (pins_much(pool))
            return true;
    EACH (part, device->peak->parts)
        if (part->kind == MEMORY_PARAMETERS || part->kind == MEMORY_CONTEXTS)
            return true;
    return false;
}

void put_highest_peak(struct page *page)
{
    struct arena *arena = page->arena;
    struct highest_peak peak = highest_peak_of(arena, page->report);
    if (!peak.process)
        return;
    struct table table = {.alignment = "rll"};
    size_t shown = page_limit(page, peak.excesses.count, MOST_PLACES);
    for (size_t i = 0; i < shown; i++) {
        const struct excess *excess = &peak.excesses.items[i];
        add_row(page, &table, PLAIN, size_text(arena, excess->bytes),
                excess->is_alone ? "that it alone holds" : "more than any other", excess->place);
    }
    new_paragraph(page);
    put_line(page, STRONG, "%s%s", peak.sentence, shown ? ":" : "");
    put_table(page, &table);
    put_rest(page, peak.excesses.count - shown, "place");
}

/* Two peaks. */

static void add_change(struct page *page, struct table *table, uint64_t before, uint64_t after,
                       const char *what)
{
    struct arena *arena = page->arena;
    add_row(page, table, PLAIN, change_text(arena, (double)after - (double)before),
            arena_printf(arena, "%s to %s", size_text(arena, before), size_text(arena, after)),
            what);
}

static void put_kind_changes(struct page *page, const struct peak_comparison *peak)
{
    struct table table = {.alignment = "rll"};
    size_t shown = page_limit(page, peak->kinds.count, MOST_CHANGES);
    for (size_t i = 0; i < shown; i++) {
        const struct kind_change *change = &peak->kinds.items[i];
        add_change(page, &table, change->bytes_before, change->bytes_after,
                   joined(page->arena, kind_text(page->arena, change->kind, change->pool), " in ",
                          or_else(change->module, "")));
    }
    put_line(page, PLAIN, "by kind:");
    put_table(page, &table);
    put_rest(page, peak->kinds.count - shown, "change");
}

static void put_site_changes(struct page *page, const struct peak_comparison *peak)
{
    struct table table = {.alignment = "rll"};
    size_t shown = page_limit(page, peak->sites.count, MOST_CHANGES);
    const struct parting *partings = partings_of_change(page->arena, page->report, peak);
    for (size_t i = 0; i < shown; i++)
        add_change(page, &table, peak->sites.items[i].bytes_before,
                   peak->sites.items[i].bytes_after, parting_words(page->arena, partings[i]));
    put_line(page, PLAIN, "by site:");
    put_table(page, &table);
    put_rest(page, peak->sites.count - shown, "site");
}

void put_peak_change(struct page *page, const struct peak_comparison *peak)
{
    struct arena *arena = page->arena;
    new_paragraph(page);
    put_line(page, STRONG,
             "the peak went from %s to %s (%s):", size_text(arena, peak->bytes_before),
             size_text(arena, peak->bytes_after),
             change_text(arena, (double)peak->bytes_after - (double)peak->bytes_before));
    page->margin += 2;
    if (peak->kinds.count > 1 || (peak->kinds.count && peak->kinds.items->kind != MEMORY_BLOCKS))
        put_kind_changes(page, peak);
    if (peak->sites.count)
        put_site_changes(page, peak);
    page->margin -= 2;
}
