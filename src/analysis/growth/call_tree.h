/* A process's stacks as one tree, with the loops of the user's source as nodes of their own. The
 * recording tells which stack followed which, so each node knows how often it was entered. */
#ifndef CMT_CALL_TREE_H
#define CMT_CALL_TREE_H

#include "analysis/accounting.h"

/* A line in the stack, a loop around such a line, or an account that recurs, which is a leaf. */
struct call_node {
    struct call_node *parent;
    const struct frame *frame; /* for a loop, one inside it; null for a leaf and the root */
    uint32_t loop_line;        /* of a loop's `for` or `while`, else 0 */
    bool is_conditional;       /* The source has a branch around it. */
    const char *coroutine;     /* that a line stands in. Its entries may then be too few. */
    struct account *account;   /* of a leaf */
    struct call_node *first_child, *last_child, *next; /* in the order of first use */
    size_t depth;
    uint64_t allocations, first, last; /* under it: how many, and their serial numbers */
    double entries;                    /* how often an allocation elsewhere came before one here */
    /* For loops.c. */
    struct loop *enclosing_loop; /* whose body it is a statement of */
    /* The latest loop that it was found to keep pace with, and to do so with no branch. */
    const struct loop *paced_by, *always_paced_by;
};

static inline uint64_t span_of(const struct call_node *node)
{
    return less(node->last, node->first);
}

/* Gives each account's place, in the accounting's scratch arena. One that allocated too seldom to
 * rise adds no node, and counts in the last that its stack shares with others. */
struct call_node **call_tree_build(struct accounting *accounting);

/* The next node below `top`, with parents before their children; null after the last. */
struct call_node *call_node_after(const struct call_node *node, const struct call_node *top);
#define EACH_CHILD(child, node) \
    for (struct call_node *child = (node)->first_child; child; child = child->next)

#endif
