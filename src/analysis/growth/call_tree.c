#include "analysis/growth/call_tree.h"

#include "analysis/growth/nesting.h"
#include "analysis/map.h"

struct builder {
    struct accounting *accounting;
    struct map nodes, nestings;
};

static struct call_node *add_child(struct builder *builder, struct call_node *parent,
                                   struct call_node model)
{
    struct call_node *child = ARENA_NEW(&builder->accounting->scratch, struct call_node);
    *child = model;
    child->parent = parent;
    child->depth = parent->depth + 1;
    *(parent->last_child ? &parent->last_child->next : &parent->first_child) = child;
    return parent->last_child = child;
}

static struct call_node *child_like(struct builder *builder, struct call_node *parent,
                                    struct call_node model)
{
    const void *place = model.loop_line ? (const void *)model.frame->file : model.frame;
    const uint64_t key[] = {(uintptr_t)parent, (uintptr_t)place, model.loop_line};
    bool is_new;
    struct call_node **child = MAP_AT(&builder->nodes, key, struct call_node *, &is_new);
    return is_new ? *child = add_child(builder, parent, model) : *child;
}

static struct call_node *enter_frame(struct builder *builder, struct call_node *node,
                                     const struct frame *frame)
{
    bool is_new;
    const uintptr_t key = (uintptr_t)frame;
    struct nesting *nesting = MAP_AT(&builder->nestings, key, struct nesting, &is_new);
    if (is_new)
        *nesting = nesting_of(builder->accounting->resolver, frame);
    for (size_t i = nesting->depth + 1; i-- > 0;)
        node = child_like(builder, node,
                          (struct call_node){.frame = frame,
                                             .loop_line = i ? nesting->loop_lines[i - 1] : 0,
                                             .is_conditional = nesting->is_conditional[i]});
    return node;
}

static struct call_node *add_leaf(struct builder *builder, struct call_node *node,
                                  struct account *account)
{
    const struct rec_account *record = account->record;
    for (size_t i = account->trace->stack.count; i-- > 0;)
        node = enter_frame(builder, node, account->trace->stack.items[i]);
    struct call_node *leaf = add_child(builder, node, (struct call_node){.account = account});
    for (node = leaf; node; node = node->parent) {
        node->first = node->first ?: record->first_serial;
        node->last = MAX(node->last, record->last_serial);
        node->allocations += record->allocated.count;
    }
    return leaf;
}

/* Going from one leaf to another enters the nodes that only the second lies under. */
static void count_entries(struct call_node *to, const struct call_node *from, double times)
{
    while (to->parent && to != from) {
        if (from && from->depth >= to->depth) {
            from = from->parent;
            continue;
        }
        to->entries += times;
        to = to->parent;
    }
}

/* An account has room for a few predecessors only, which then stand for all. */
static void count_visits(struct call_node **leaves, size_t count, struct call_node *leaf)
{
    const struct rec_account_history *own = &leaf->account->record->history;
    double noted = 0;
    for (size_t i = 0; i < REC_PREDECESSORS; i++)
        noted += own->predecessors[i].times;
    for (size_t i = 0; i < REC_PREDECESSORS && own->predecessors[i].times; i++) {
        struct rec_predecessor from = own->predecessors[i];
        count_entries(leaf, from.account < count ? leaves[from.account] : NULL,
                      from.times * ((double)own->visits / noted));
    }
}

struct call_node **call_tree_build(struct accounting *accounting)
{
    struct builder builder = {.accounting = accounting};
    size_t count = accounting->accounts.count;
    struct call_node *root = ARENA_NEW(&accounting->scratch, struct call_node);
    struct call_node **leaves =
        (struct call_node **)arena_alloc(&accounting->scratch, count, sizeof(void *));
    for (size_t i = 1; i < count; i++)
        leaves[i] = add_leaf(&builder, root, &accounting->accounts.items[i]);
    /* The thread that called backward() has counted those entries already. */
    for (size_t i = 1; i < count; i++)
        if (!is_in_backward(accounting, leaves[i]->account))
            count_visits(leaves, count, leaves[i]);
    map_free(&builder.nodes);
    map_free(&builder.nestings);
    return leaves;
}

struct call_node *call_node_after(const struct call_node *node, const struct call_node *top)
{
    if (node->first_child)
        return node->first_child;
    while (node != top && !node->next)
        node = node->parent;
    return node == top ? NULL : node->next;
}

bool is_in_backward(const struct accounting *accounting, const struct account *account)
{
    return accounting->recording->stacks.items[account->record->where.python].flags &
           STACK_BORROWED;
}
