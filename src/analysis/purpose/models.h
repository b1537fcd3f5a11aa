/* Tells the tensors of one PyTorch model from a pile, by their labels, holders and order. */
#ifndef CMT_MODELS_H
#define CMT_MODELS_H

#include "analysis/accounting.h"

struct span {
    uint64_t first, last; /* serial numbers */
    uint64_t longest_gap; /* What is shorter may all lie between two of its allocations. */
};

typedef LIST(struct span) span_list;

/* When a process ran its models, and which accounts hold their parameters or training state. */
struct models {
    span_list passes, outside_engine;
    bool *has_label;
};

struct models models_of(struct accounting *accounting);
bool takes_turns_with(const struct rec_account *record, span_list spans);
bool is_of_one_model(const struct accounting *accounting, const struct models *models,
                     const struct account *account);

static inline bool has_borrowed_stack(const struct accounting *accounting,
                                      const struct rec_account *record)
{
    return accounting->recording->stacks.items[record->where.python].flags & STACK_BORROWED;
}

/* Whether it works for another thread's backward(). A thread that pins memory borrows a stack too.
 */
static inline bool is_in_backward(const struct accounting *accounting,
                                  const struct rec_account *record)
{
    return has_borrowed_stack(accounting, record) && !is_on_host(record->resource);
}

/* Whether a torch.nn.Module was being called. */
bool is_inside_model(const struct trace *trace);

/* The `models` of self.models[*].head, or null. */
const char *container_of(struct accounting *accounting, const struct rec_path *path);
/* Whether the path goes through a container that is no part of one model. The trace is that of the
 * call which was under way. */
bool may_hold_many_models(struct accounting *accounting, const struct rec_path *path,
                          const struct trace *trace);
/* For each account, the walk whose holdings count. It is in the accounting's scratch arena. */
const uint32_t *latest_walks(struct accounting *accounting);
/* Of the account's bytes, or of its many blocks, among which a large temporary may come. */
bool holds_most(const struct rec_holding *holding, const struct account *account);
/* It has used each parameter once, and is in no container. */
bool is_graph_of_one_pass(const struct rec_path *path);

#endif
