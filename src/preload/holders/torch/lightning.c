#include "preload/holders/torch/lightning.h"

#include "preload/holders/interpreter.h"
#include "preload/process/rank.h"

/* The rank is an attribute of a function. */
void lightning_read_rank(void)
{
    if (!rank_is_made_up())
        return;
    object *function = module_item("lightning_utilities.core.rank_zero", "rank_zero_only");
    if (!function || type_of(function) != cpython.PyFunction_Type)
        return;
    object *attributes = cpython.PyObject_GenericGetDict(function, NULL);
    uint64_t rank;
    if (read_number(dict_item(attributes, "rank"), &rank))
        rank_correct(rank);
    cpython.Py_DecRef(attributes);
    cpython.PyErr_Clear();
}
