#include "preload/late_join/instances.h"

#include "preload/process/tracer.h"
#include "preload/python/gc_link.h"
#include "preload/python/layout.h"

static bool add_if_instance(object *found, object *candidate, object *class)
{
    if (python_type_of(candidate) != class)
        return true;
    object *result = py.PyObject_CallMethod(found, "append", "(O)", candidate);
    py.Py_DecRef(result);
    return result != NULL;
}

static bool search_list(object *list, object *class, object *found)
{
    for (ptrdiff_t i = 0, count = py.PyList_Size(list); i < count; i++)
        if (!add_if_instance(found, py.PyList_GetItem(list, i), class))
            return false;
    return true;
}

/* The frozen objects form a ring, and sys.modules is old enough to be in it. The ring's head is no
 * object, but what follows it is the interpreter's own state, and never equals the class. */
static bool search_ring(object *class, object *found)
{
    if (python_layout.is_free_threaded) {
        ledger_note(tracer.ledger, NOTE_REMARK,
                    "CuPy's blocks from before gc.freeze() cannot be listed in a free-threaded "
                    "Python");
        return true;
    }
    struct link *first = (struct link *)py.PyImport_GetModuleDict() - 1, *link = first;
    while ((link = next_link(link)) && link != first)
        if (!add_if_instance(found, (object *)(link + 1), class))
            return false;
    return true;
}

static object *find_instances(object *self, object *arguments, object *keywords)
{
    (void)self, (void)keywords;
    object *class = py.PyTuple_GetItem(arguments, 0), *found = py.Py_BuildValue("[]");
    bool has_frozen = python_api_number(py.PyTuple_GetItem(arguments, 2)) != 0;
    if (found && search_list(py.PyTuple_GetItem(arguments, 1), class, found) &&
        (!has_frozen || search_ring(class, found)))
        return found;
    py.Py_DecRef(found);
    return NULL;
}

object *instances_finder(void)
{
    static const struct method method = {"instances_of", find_instances, TAKES_KEYWORDS, NULL};
    return py.PyCFunction_NewEx(&method, NULL, NULL);
}
