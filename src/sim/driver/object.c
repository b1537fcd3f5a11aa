/* Handles: which are live, and which context each ends with. */
#include "sim/driver/driver.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>

/* Every live object but blocks, which are found by their address instead. */
static void *handles;

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *host_alloc(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        (void)fputs("cudasim: the host is out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *object_create(size_t size, enum object_type type, struct context *context,
                    void (*finish)(void *object))
{
    struct object *object = host_alloc(size);
    *object = (struct object){.type = type, .context = context, .finish = finish};
    if (context)
        LIST_INSERT_HEAD(&context->objects, object, siblings);
    if (type != OBJECT_BLOCK)
        tsearch(object, &handles, compare);
    return object;
}

void *object_find(const void *handle, enum object_type type)
{
    struct object **found = tfind(handle, &handles, compare);
    return found && (*found)->type == type ? *found : NULL;
}

void object_destroy(void *handle)
{
    struct object *object = handle;
    if (object->context)
        LIST_REMOVE(object, siblings);
    if (object->type != OBJECT_BLOCK)
        tdelete(object, &handles, compare);
    if (object->finish)
        object->finish(object);
    free(object);
}

cu_status object_destroy_handle(const void *handle, enum object_type type)
{
    void *object = object_find(handle, type);
    if (!object)
        return CU_INVALID_HANDLE;
    object_destroy(object);
    return CU_OK;
}
