/* Which function a statement or a name of a Python file belongs to, and what the name is given. A
 * function is its `def` statement, and null stands for the module. */
#ifndef CMT_PYTHON_SCOPE_H
#define CMT_PYTHON_SCOPE_H

#include "analysis/holders/python_source.h"

/* All that is written inside a function, its inner functions included. */
statements body_of(const statements *all, const struct statement *function);
bool is_inside(const struct statement *statement, const struct statement *function);
bool is_parameter(const struct statement *function, const char *name);
/* Says whether the name is the function's own, and so not that of a scope around it. */
bool is_own(const statements *all, const struct statement *function, const char *name);
/* The function whose variable the name is, where the statement uses it. */
const struct statement *scope_of(const statements *all, const struct statement *statement,
                                 const char *name);

typedef bool binding_test(const char *statement, const char *name, const void *argument);
/* Says whether some statement gives the scope's variable a value, and all such pass the test. */
bool is_only_bound_by(const statements *all, const struct statement *scope, const char *name,
                      binding_test *test, const void *argument);
bool is_returned_by(const statements *all, const struct statement *function, const char *name);

#endif
