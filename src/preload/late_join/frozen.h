/* The module gc does not list the objects that gc.freeze() has set aside, as servers do. */
#ifndef CMT_FROZEN_H
#define CMT_FROZEN_H

#include "preload/pools/python_api.h"

/* Makes a Python function that takes a class, and gives a list of its frozen instances, perhaps
 * with others among them. The collector must be off for a call. The caller has the GIL. */
object *frozen_finder(void);

#endif
