/* The lines under a failed allocation: what was asked for, and what the device held then. */
#include "render/text/sections.h"

#include "render/wording/memory.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"

enum {
    MOST_HOLDERS = 6,
    MOST_PINS = 2,
    MOST_CALLERS = 3,
    MOST_LINES_BESIDE_GROWTH = 3,
};

void put_request(struct page *page, const struct finding *finding)
{
    const struct oom *oom = finding->oom;
    put(page, PLAIN, "  %s", request_headline(page->arena, finding));
    if (oom->total_bytes)
        put(page, PLAIN, " (%s of %s free)", size_text(page->arena, oom->free_bytes),
            size_text(page->arena, oom->total_bytes));
    end_line(page);
}

static const char *add_part(struct arena *arena, const char *text, uint64_t bytes, const char *name)
{
    return bytes ? joined(arena, text, " + ",
                          arena_printf(arena, "%s %s", size_text(arena, bytes), name))
                 : text;
}

static void put_balance_line(struct page *page, const struct balance *balance)
{
    struct arena *arena = page->arena;
    uint64_t named = balance->blocks + balance->pool_cache + balance->context +
                     balance->local_memory + balance->earlier;
    const char *sum = add_part(arena, "", balance->blocks, "blocks");
    sum = add_part(arena, sum, balance->pool_cache, "cached by the driver");
    sum = add_part(arena, sum, balance->earlier, "from before tracing");
    sum = add_part(arena, sum, balance->context, "context");
    sum = add_part(arena, sum, balance->local_memory, "local memory");
    sum = add_part(arena, sum, balance->charged - MIN(named, balance->charged), "other");
    put_line(page, PLAIN, "  balance sheet: %s charged%s = %s", size_text(arena, balance->charged),
             balance->whole_device ? " to all processes" : "", sum);
}

static void put_others(struct page *page, const struct oom *oom)
{
    struct arena *arena = page->arena;
    const char *sum = "";
    uint64_t left = oom->others_bytes;
    EACH (other, oom->others) {
        sum = add_part(
            arena, sum, other->bytes,
            arena_printf(arena, other->name ? "pid %d (%s)" : "pid %d", other->pid, other->name));
        left -= MIN(left, other->bytes);
    }
    put_line(page, PLAIN, "  other processes: %s",
             add_part(arena, sum, left, *sum ? "more" : "in all"));
}

/* For a report that has no breakdown. */
static void put_stacks(struct page *page, const struct oom *oom)
{
    struct arena *arena = page->arena;
    if (oom->pool_reserved)
        put_line(page, PLAIN,
                 "  %sthe pool had %s reserved and %s in use; its largest free gap was %s",
                 oom->fragmented ? "fragmentation: " : "", size_text(arena, oom->pool_reserved),
                 size_text(arena, oom->pool_in_use), size_text(arena, oom->largest_gap));
    if (!oom->holders.count)
        return;
    put_line(page, PLAIN, "  held at that moment:");
    page->margin += 2;
    put_stack_rows(page, oom->holders.items, oom->holders.count, MOST_HOLDERS);
    page->margin -= 2;
}

static void put_memory(struct page *page, const struct oom *oom, size_t most_lines)
{
    page->margin += 2;
    if (oom->memory->bytes) {
        put_line(page, PLAIN,
                 "held at that moment, %s:", size_text(page->arena, oom->memory->bytes));
        put_breakdown(page, oom->memory, most_lines);
    }
    EACH (pool, oom->memory->pools)
        if (pool->pins.count && (page->verbose || oom->cause == OOM_FRAGMENTATION ||
                                 (oom->cause != OOM_LEAK && pins_much(pool))))
            put_pins(page, pool, MOST_PINS);
    page->margin -= 2;
}

static void put_state(struct page *page, const struct oom *oom, size_t most_lines)
{
    if (oom->total_bytes && !oom->explanation)
        put_line(page, PLAIN, "  the device had %s free of %s",
                 size_text(page->arena, oom->free_bytes), size_text(page->arena, oom->total_bytes));
    if (oom->memory)
        put_memory(page, oom, most_lines);
    else
        put_stacks(page, oom);
    if (oom->balance)
        put_balance_line(page, oom->balance);
    if (oom->others_bytes)
        put_others(page, oom);
}

void put_failure(struct page *page, const struct oom *oom)
{
    put_state(page, oom, SIZE_MAX);
}

void put_consequence(struct page *page, const struct finding *finding)
{
    struct arena *arena = page->arena;
    const struct oom *oom = finding->oom;
    new_paragraph(page);
    put(page, finding->failing ? BAD : DOUBTFUL, "%s:", kind_names[finding->kind]);
    put_line(page, STRONG, " %s", finding_headline(arena, finding));
    if (!oom || !oom->explanation) {
        put_line(page, PLAIN, "  at %s", place_text(arena, finding->trace.site));
        return;
    }
    const char *where =
        arena_printf(arena, "failed%s%s at %s%s", times_text(arena, finding->count),
                     device_text(arena, finding->device),
                     parting_words(arena, (struct parting){finding->trace.site, NULL}),
                     callers_text(arena, &finding->trace, MOST_CALLERS));
    put_line(page, PLAIN, "  %s%s",
             joined(arena, where, ", ", owners_text(arena, page->report, finding)),
             oom->recovered ? "; the program went on" : "");
    size_t extra_lines = (size_t)(oom->others_bytes != 0) + (page->report->notices.count > 1);
    put_state(page, oom, MOST_LINES_BESIDE_GROWTH - extra_lines);
    put_remarks(page, finding, NULL);
    page->failure = page->is_of_failure && finding->hint ? finding : NULL;
}
