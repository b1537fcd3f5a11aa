/* The ways in which a Python name can hold a block. Recordings store these numbers, so rows are
 * only ever added at the end. */
#ifndef CMT_HOLDER_KIND_H
#define CMT_HOLDER_KIND_H

/* clang-format off */
/* X(id, name in JSON) */
#define HOLD_WAY_TABLE(X) \
    X(REFERENCE, "reference") /* It leads to the tensor or array itself. */ \
    X(GRAPH, "graph")         /* It leads to a tensor whose autograd graph has saved the block. */ \
    X(VIEW, "view")           /* It leads to a view of a small part of the block. */ \
    X(EXCEPTION, "exception") /* It leads to an exception, whose traceback keeps frames. */ \
    X(CYCLE, "cycle")         /* There is no name, only a cycle that waits for the collector. */ \
    X(UNNAMED, "unnamed")     /* An object holds it that only an expression or native code has. */ \
    X(NATIVE, "native")       /* No Python object holds it. */
/* clang-format on */

#define HOLD_WAY_ID(id, name) HOLD_##id,
enum hold_way {
    HOLD_WAY_TABLE(HOLD_WAY_ID) HOLD_WAYS
};

#endif
