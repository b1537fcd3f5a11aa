#include "analysis/growth/call_tree.h"

#include "analysis/growth/rise.h"
#include "analysis/map.h"
#include "analysis/purpose/models.h"
#include "analysis/purpose/nesting.h"

struct builder {
    struct accounting *accounting;
    struct call_node *root;
    struct map nodes;
};

static bool recurs(const struct account *account)
{
    return account->record->allocated.count >= LEAST_STEPS;
}

static struct call_node *add_child(struct builder *builder, struct call_node model)
{
    struct call_node *child = ARENA_NEW(&builder->accounting->scratch, struct call_node);
    struct call_node *parent = model.parent;
    *child = model;
    child->depth = parent->depth + 1;
    child->first = UINT64_MAX;
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
    return parent->last_child = child;
}

/* Goes down through the loops around a frame to its line. False if a node is missing. */
static bool enter_frame(struct builder *builder, struct call_node **node, const struct frame *frame,
                        bool may_add)
{
    bool is_new;
    const uintptr_t address = (uintptr_t)frame;
    struct nesting nesting = nesting_of(builder->accounting, frame);
    uint32_t lines[MOST_NESTED_LOOPS + 1] = {0};
    memcpy(lines + 1, nesting.loop_lines, sizeof nesting.loop_lines);
    for (size_t i = nesting.depth + 1; i-- > 0;) {
        const uint64_t key[] = {(uintptr_t)*node, i ? (uintptr_t)frame->file : address, lines[i]};
        struct call_node **child = MAP_AT(&builder->nodes, key, struct call_node *, &is_new);
        if (!*child && !may_add)
            return false;
        const struct call_node model = {
            *node, frame, lines[i], .is_conditional = nesting.is_conditional[i],
            .coroutine = nesting.is_in_coroutine && !i ? frame->function : NULL};
        *node = *child = *child ?: add_child(builder, model);
    }
    return true;
}

/* Python's own frames are not in a trace, and change once a function is warm. Nor are a library's,
 * but there two stacks are two statements. */
static bool is_other_way_to_same_call(const struct account *a, const struct account *b)
{
    bool has_warmed = a->record->where.python && !a->is_library &&
                      a->record->where.native != b->record->where.native;
    return a->trace->call == b->trace->call && (a->trace != b->trace || has_warmed);
}

/* Helpers between the user's frames are left out, since emplace_back, say, reaches a constructor by
 * another way whenever the vector is full. Stacks that differ only so share a leaf. */
static struct call_node *place_of(struct builder *builder, struct account *account)
{
    const struct trace *trace = account->trace;
    struct call_node *node = builder->root;
    for (size_t i = trace->stack.count; i-- > 0;) {
        const struct frame *frame = trace->stack.items[i];
        if ((!node->frame || resolved_frame_of(frame)->owner != TRAIT_HELPER) &&
            !enter_frame(builder, &node, frame, recurs(account)))
            return node;
    }
    struct call_node *leaf = node->first_child;
    if (leaf && leaf->account && is_other_way_to_same_call(leaf->account, account)) {
        if (account->record->allocated.count > leaf->account->record->allocated.count)
            leaf->account = account;
        return leaf;
    }
    return recurs(account) ? add_child(builder, (struct call_node){node, .account = account})
                           : node;
}

/* Going from one leaf to another enters the nodes that only the second lies under. */
static void count_entries(struct call_node *to, const struct call_node *from, double times)
{
    while (to != from) {
        if (from && from->depth >= to->depth) {
            from = from->parent;
            continue;
        }
        to->entries += times;
        to = to->parent;
    }
}

static size_t account_of(const struct accounting *accounting, struct rec_predecessor predecessor)
{
    return predecessor.account < accounting->accounts.count ? predecessor.account : 0;
}

static void add_account(struct accounting *accounting, struct call_node **places, size_t index)
{
    const struct rec_account *record = accounting->accounts.items[index].record;
    for (struct call_node *node = places[index]; node; node = node->parent) {
        node->first = MIN(node->first, record->first_serial);
        node->last = MAX(node->last, record->last_serial);
        node->allocations += record->allocated.count;
    }
    /* The thread that called backward() has counted those entries already. */
    if (has_borrowed_stack(accounting, record))
        return;
    /* An account has room for a few predecessors only, which then stand for all. */
    const struct rec_predecessor *from = record->history.predecessors;
    double noted = 0;
    for (size_t i = 0; i < REC_PREDECESSORS; i++)
        noted += from[i].times;
    for (size_t i = 0; noted > 0 && i < REC_PREDECESSORS; i++) {
        size_t before = account_of(accounting, from[i]);
        /* A thread's pinned block stands under the line that started the thread, where it never
         * was. */
        const struct rec_account *other = &accounting->recording->accounts.items[before];
        if (has_borrowed_stack(accounting, other) && is_on_host(other->resource))
            before = account_of(accounting, other->history.predecessors[0]);
        /* What came only once, in the middle of a line, as a kernel's module does, began no pass.
         */
        if (other->allocated.count != 1 || other->history.predecessors[0].account != index)
            count_entries(places[index], places[before],
                          from[i].times * ((double)record->history.visits / noted));
    }
}

struct call_node **call_tree_build(struct accounting *accounting)
{
    struct builder builder = {accounting,
                              .root = ARENA_NEW(&accounting->scratch, struct call_node)};
    size_t count = accounting->accounts.count;
    struct call_node **places =
        (struct call_node **)arena_alloc(&accounting->scratch, count, sizeof(void *));
    for (size_t i = 1; i < count; i++)
        if (recurs(&accounting->accounts.items[i]))
            places[i] = place_of(&builder, &accounting->accounts.items[i]);
    for (size_t i = 1; i < count; i++)
        places[i] = places[i] ?: place_of(&builder, &accounting->accounts.items[i]);
    for (size_t i = 1; i < count; i++)
        add_account(accounting, places, i);
    map_free(&builder.nodes);
    return places;
}

struct call_node *call_node_after(const struct call_node *node, const struct call_node *top)
{
    if (node->first_child)
        return node->first_child;
    while (node != top && !node->next)
        node = node->parent;
    return node == top ? NULL : node->next;
}
