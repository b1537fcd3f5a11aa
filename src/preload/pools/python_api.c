#include "preload/pools/python_api.h"

#include "preload/system/exports.h"

#include <stdint.h>

struct python_api py;

bool python_api_find(void)
{
    static _Atomic bool is_found;
    if (is_found || !exports_find("Py_IsInitialized"))
        return is_found;
    bool has_all = true;
#define API_FIND(result, name, ...) has_all &= (py.name = exports_find(#name)) != NULL;
    PYTHON_API(API_FIND)
    is_found = has_all;
    return has_all;
}

size_t python_api_number(object *value)
{
    object *number = value ? py.PyNumber_Long(value) : NULL;
    size_t result = number ? py.PyLong_AsSize_t(number) : SIZE_MAX;
    py.Py_DecRef(number);
    if (result != SIZE_MAX)
        return result;
    py.PyErr_Clear();
    return 0;
}
