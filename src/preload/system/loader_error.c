#include "preload/system/loader_error.h"

#include "preload/system/dynamic_section.h"

#include <dlfcn.h>
#include <string.h>

/* dlerror's state is a thread-local pointer of libc's. Its symbol is private, so linking to it
 * would tie the library to one release; libc's own relocation gives its distance from the thread
 * pointer. */

static int find_error_offset(struct dl_phdr_info *module, size_t size, void *offset)
{
    (void)size;
    void **slot =
        strstr(module->dlpi_name, "libc.so") ? dynamic_slot(module, "__libc_dlerror_result") : NULL;
    if (slot)
        *(intptr_t *)offset = (intptr_t)*slot;
    return slot != NULL;
}

static char *thread_pointer(void)
{
    char *pointer;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    pointer = __builtin_thread_pointer();
#endif
    return pointer;
}

static void **error_state(void)
{
    enum {
        NOT_SOUGHT = 1 /* no pointer lies at an odd offset */
    };
    static _Atomic intptr_t known_offset = NOT_SOUGHT;
    intptr_t offset = known_offset;
    if (offset == NOT_SOUGHT) {
        offset = 0;
        dl_iterate_phdr(find_error_offset, &offset);
        known_offset = offset;
    }
    return offset ? (void **)(thread_pointer() + offset) : NULL;
}

void *loader_set_error_aside(void)
{
    void **state = error_state();
    if (!state)
        return NULL;
    void *error = *state;
    *state = NULL;
    return error;
}

void loader_restore_error(void *error)
{
    /* The first call hands out our own error, and the second frees it. */
    if (dlerror())
        dlerror();
    void **state = error_state();
    if (state)
        *state = error;
}
