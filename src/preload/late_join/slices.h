/* PyTorch describes all its blocks in one native call, which keeps the GIL while it makes a
 * dictionary for each. This lets the job's threads run in between. */
#ifndef CMT_SLICES_H
#define CMT_SLICES_H

#include "preload/pools/python_api.h"

/* Gives the function's result. Meanwhile `give_way` is called now and then as PyTorch makes
 * dictionaries on this thread. Neither takes arguments, and the caller has the GIL. */
object *slices_call(object *function, object *give_way);

#endif
