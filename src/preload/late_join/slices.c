#include "preload/late_join/slices.h"

#include "preload/system/dynamic_section.h"
#include "preload/system/exports.h"

enum {
    DICTIONARIES_PER_SLICE = 256
};

static object *(*make_dictionary)(void);
static __thread object *own_give_way;

/* PyTorch supports versions of Python in which any new dictionary may start a collection, whose
 * finalizers let other threads run. So its code is written to expect them here. */
static object *make_dictionary_in_turn(void)
{
    static __thread unsigned count;
    if (own_give_way && ++count % DICTIONARIES_PER_SLICE == 0) {
        object *result = py.PyObject_CallObject(own_give_way, NULL);
        if (!result)
            return NULL;
        py.Py_DecRef(result);
    }
    return make_dictionary();
}

object *slices_call(object *function, object *give_way)
{
    struct dl_phdr_info torch;
    make_dictionary = exports_find("PyDict_New");
    void **slot = make_dictionary && loader_find((uintptr_t)exports_find("initModule"), &torch)
                      ? dynamic_slot(&torch, "PyDict_New")
                      : NULL;
    void *original = slot ? *slot : NULL;
    bool is_patched = slot && dynamic_store(&torch, slot, (void *)make_dictionary_in_turn);
    own_give_way = give_way;
    object *result = py.PyObject_CallObject(function, NULL);
    own_give_way = NULL;
    if (is_patched && *slot == (void *)make_dictionary_in_turn)
        dynamic_store(&torch, slot, original);
    return result;
}
