#include "analysis/growth/groups.h"

#include <stdlib.h>
#include <string.h>

struct member {
    struct finding *finding;
    /* What the members of a group share. One kept tensor holds others from all over a script, so a
     * script's are grouped by their pool, and all else by the user's outermost frame. */
    const char *pool;
    const struct frame *root;
};

static struct member member_of(struct finding *finding)
{
    struct member member = {finding, "", NULL};
    if (finding->pool && finding->trace.site && finding->trace.site->python) {
        member.pool = finding->pool;
        return member;
    }
    EACH (frame, finding->trace.stack)
        if ((*frame)->mine && (*frame)->file)
            member.root = *frame;
    return member;
}

static int order_frames(const struct frame *a, const struct frame *b)
{
    if (!a || !b || !a->file || !b->file)
        return (a && a->file) - (b && b->file);
    return COMPARE(a->line, b->line) ?: strcmp(a->file, b->file);
}

static int by_group(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    const struct growth *x = a->finding->growth, *y = b->finding->growth;
    return strcmp(x->unit, y->unit) ?: x->conclusive - y->conclusive ?: strcmp(a->pool, b->pool)
               ?: order_frames(a->root, b->root);
}

/* How many frames two stacks have in common, from the outermost inwards. */
static size_t shared_frames(const struct trace *a, const struct trace *b)
{
    size_t count = 0;
    while (count < a->stack.count && count < b->stack.count &&
           order_frames(a->stack.items[a->stack.count - 1 - count],
                        b->stack.items[b->stack.count - 1 - count]) == 0)
        count++;
    return count;
}

/* The last of the user's frames before the stacks part. */
static const struct frame *common_frame(const struct member *members, size_t count)
{
    const struct trace *first = &members[0].finding->trace;
    size_t shared = first->stack.count;
    for (size_t i = 1; i < count; i++)
        shared = MIN(shared, shared_frames(first, &members[i].finding->trace));
    for (size_t i = first->stack.count - shared; i < first->stack.count; i++)
        if (first->stack.items[i]->mine && first->stack.items[i]->file)
            return first->stack.items[i];
    return members[0].root ?: first->site;
}

static void form(struct report *report, const struct member *members, size_t count)
{
    struct growth_group *group = ARENA_PUSH(&report->arena, report->trends.groups);
    group->site = common_frame(members, count);
    group->unit = members[0].finding->growth->unit;
    bool has_mapped = false;
    for (size_t i = 0; i < count; i++)
        has_mapped |= members[i].finding->resource == RESOURCE_MAPPED;
    for (size_t i = 0; i < count; i++) {
        struct finding *finding = members[i].finding;
        struct growth *growth = ARENA_NEW(&report->arena, struct growth);
        *growth = *finding->growth;
        growth->group = (uint32_t)report->trends.groups.count;
        finding->growth = growth;
        /* A range of addresses is the same bytes as the memory that is mapped to it. */
        if (finding->resource != RESOURCE_ADDRESS_RANGE || !has_mapped) {
            group->count += growth->count;
            group->bytes += growth->bytes;
        }
        if (growth->leads)
            group->site = finding->trace.site;
    }
}

void groups_form(struct report *report)
{
    struct arena scratch = {0};
    LIST(struct member) members = {0};
    EACH (finding, report->findings) {
        if (!finding->growth || finding->growth->group || !finding->growth->unit ||
            finding->kind == KIND_RETAINED)
            continue;
        struct member member = member_of(finding);
        if (member.root || *member.pool)
            *ARENA_PUSH(&scratch, members) = member;
    }
    if (members.count)
        qsort(members.items, members.count, sizeof(struct member), by_group);
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && by_group(&members.items[first], &members.items[end]) == 0)
            end++;
        if (end - first > 1)
            form(report, members.items + first, end - first);
    }
    arena_free(&scratch);
}
