/* Finds the variable that takes an autograd graph from one pass to the next, as `h` does in
 * `y, h = rnn(x, h)`. All that is computed from it leads to the same graph, so a walk may well find
 * the blocks under another name. */
#ifndef CMT_CARRIED_STATE_H
#define CMT_CARRIED_STATE_H

#include "analysis/holders/python_source.h"

struct carried_state {
    const char *name; /* with its owners, as in `self.state`, but no subscript; or null */
    const struct statement *store; /* that gives it its next value */
    bool is_attribute;
};

/* The state that the statement reads and renews, itself or by way of a second statement. */
struct carried_state state_carried_by(struct arena *arena, const statements *all,
                                      const struct statement *statement);
/* Says whether each pass also gives the name a value that has none of its earlier graph. Then a
 * store such as `y = y.view(-1)` carries nothing. */
bool starts_afresh(struct arena *arena, const statements *all, const struct statement *store,
                   const char *name);
/* Says whether the statement assigns to just this name, which may have dots. */
bool assigns_to(struct arena *arena, const struct statement *statement, const char *name);

#endif
