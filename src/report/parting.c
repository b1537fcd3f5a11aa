#include "report/parting.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

static int compare_frames(const struct frame *a, const struct frame *b)
{
    if (a == b || !a || !b)
        return (a != NULL) - (b != NULL);
    return COMPARE(a->line, b->line) ?: strcmp(a->function ?: "", b->function ?: "")
               ?: strcmp(base_name(a->file ?: a->module ?: ""), base_name(b->file ?: b->module ?: ""))
               ?: a->line ? 0 : COMPARE(a->offset, b->offset);
}

/* Goes through the site and the user's frames beyond it. */
struct cursor {
    const struct trace *trace;
    size_t next;
    const struct frame *frame; /* null at the end */
};

static struct cursor start_of(const struct trace *trace)
{
    size_t at = 0;
    while (at < trace->stack.count && trace->stack.items[at] != trace->site)
        at++;
    return (struct cursor){trace, at + 1, trace->site};
}

/* The depth of a recursion tells no stacks apart. */
static void advance(struct cursor *cursor)
{
    const struct frame *last = cursor->frame;
    cursor->frame = NULL;
    while (!cursor->frame && cursor->next < cursor->trace->stack.count) {
        const struct frame *frame = cursor->trace->stack.items[cursor->next++];
        cursor->frame = frame->mine && frame != last ? frame : NULL;
    }
}

/* Also counts the frames that the two begin with in common. */
static int compare_from_site(const struct trace *a, const struct trace *b, size_t *shared)
{
    struct cursor x = start_of(a), y = start_of(b);
    for (*shared = 0;; ++*shared, advance(&x), advance(&y)) {
        int order = compare_frames(x.frame, y.frame);
        if (order || !x.frame)
            return order;
    }
}

int compare_user_frames(const struct trace *a, const struct trace *b)
{
    size_t shared;
    return compare_from_site(a, b, &shared);
}

/* The last frame, if there are fewer. */
static const struct frame *frame_at(const struct trace *trace, size_t depth)
{
    struct cursor cursor = start_of(trace);
    const struct frame *last = cursor.frame;
    for (; depth && cursor.frame; depth--) {
        advance(&cursor);
        last = cursor.frame ?: last;
    }
    return last;
}

struct entry {
    const struct trace *trace;
    size_t index;
    size_t shared; /* frames, with the next stack that differs */
    bool is_like_next;
};

static int by_frames(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return compare_user_frames(a->trace, b->trace);
}

static struct entry *sort_stacks(struct arena *arena, const struct trace *const *traces,
                                 size_t count)
{
    struct entry *entries = arena_alloc(arena, count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct entry){.trace = traces[i], .index = i};
    qsort(entries, count, sizeof *entries, by_frames);
    for (size_t i = count; i-- > 1;) {
        struct entry *entry = &entries[i - 1];
        entry->is_like_next = !compare_from_site(entry->trace, entries[i].trace, &entry->shared);
        entry->shared = entry->is_like_next ? entries[i].shared : entry->shared;
    }
    return entries;
}

/* The stacks have one site. */
static void part_group(const struct entry *entries, size_t count, struct parting *partings)
{
    size_t first = 0, before = 0;
    const struct frame *site = entries->trace->site;
    if (!site || site->python ||
        !compare_from_site(entries->trace, entries[count - 1].trace, &first))
        first = 0;
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        struct parting *parting = &partings[entry->index];
        const struct frame *last = frame_at(entry->trace, MAX(before, entry->shared));
        parting->site = frame_at(entry->trace, first);
        parting->caller = last == parting->site ? NULL : last;
        before = entry->is_like_next ? before : entry->shared;
    }
}

struct parting *part_stacks(struct arena *arena, const struct trace *const *traces, size_t count)
{
    struct arena scratch = {0};
    struct parting *partings = arena_alloc(arena, count, sizeof *partings);
    const struct entry *entries = sort_stacks(&scratch, traces, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_frames(entries[first].trace->site, entries[end].trace->site))
            end++;
        part_group(entries + first, end - first, partings);
    }
    arena_free(&scratch);
    return partings;
}
