/* Asking CuPy whether the program has memory hooks takes a third as long as booking a block, and
 * few programs have any. A thread's first hook needs a collections.OrderedDict, so the tracer does
 * not ask until CuPy has looked that up. */
#ifndef CMT_POOLS_CUPY_FIRST_HOOK_H
#define CMT_POOLS_CUPY_FIRST_HOOK_H

#include "preload/pools/python_api.h"

/* False only while it is certain that no thread of the program's has had one. */
extern __attribute__((visibility("hidden"))) _Atomic bool cupy_may_have_hooks;

/* For the import, when there are none yet. The argument is CuPy's get_memory_hooks. */
void cupy_await_first_hook(object *(*get_hooks)(int));

#endif
