#include "preload/late_join/frozen.h"

#include "preload/process/tracer.h"
#include "preload/python/layout.h"

#include <stdint.h>

/* This lies just before each object that the collector tracks, unless the build is free-threaded.
 */
struct link {
    uintptr_t next, previous; /* with flags in their two lowest bits */
};

/* The frozen objects form a ring, and sys.modules is old enough to be in it. The ring's head is no
 * object, but what follows it is the interpreter's own state, and never equals the class. */
static bool search_ring(object *class, object *found)
{
    struct link *first = (struct link *)py.PyImport_GetModuleDict() - 1, *link = first;
    while ((link = (struct link *)(link->next & ~(uintptr_t)3)) && link != first) {
        if (python_type_of(link + 1) != class)
            continue;
        object *result = py.PyObject_CallMethod(found, "append", "(O)", link + 1);
        if (!result)
            return false;
        py.Py_DecRef(result);
    }
    return true;
}

static object *find_frozen(object *self, object *arguments, object *keywords)
{
    (void)self, (void)keywords;
    object *found = py.Py_BuildValue("[]");
    if (python_layout.is_free_threaded) {
        ledger_note(tracer.ledger, NOTE_REMARK,
                    "CuPy's blocks from before gc.freeze() cannot be listed in a free-threaded "
                    "Python");
    } else if (found && !search_ring(py.PyTuple_GetItem(arguments, 0), found)) {
        py.Py_DecRef(found);
        return NULL;
    }
    return found;
}

object *frozen_finder(void)
{
    static const struct method method = {"frozen_of_type", find_frozen, TAKES_KEYWORDS, NULL};
    return py.PyCFunction_NewEx(&method, NULL, NULL);
}
