/* Finds a class's instances, also those that gc.freeze() has set aside, as servers do. */
#ifndef CMT_INSTANCES_H
#define CMT_INSTANCES_H

#include "preload/pools/python_api.h"

/* Makes a Python function that takes a class, the list from gc.get_objects() and the count of
 * frozen objects. It gives a list of the instances, in which one may be twice. No collection may
 * start during a call. The caller has the GIL. */
object *instances_finder(void);

#endif
