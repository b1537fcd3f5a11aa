#include "preload/hooks/hook.h"

#include "common/text.h"
#include "preload/hooks/driver.h"
#include "preload/originals.h"
#include "preload/stack/loader_error.h"

#include <string.h>

/* The linker gathers the rows' addresses between these. */
extern struct hook *const first_row[] __asm__("__start_cmt_hooks");
extern struct hook *const past_last_row[] __asm__("__stop_cmt_hooks");

/* RTLD_NEXT finds other preloaded tools, but misses a driver that a plugin loaded. */
void *hook_resolve_next(struct hook *hook)
{
    int saved = errno;
    void *error = loader_set_error_aside();
    void *next = libc_dlsym(RTLD_NEXT, hook->symbol);
    void *own = driver_symbol(hook->symbol);
    loader_restore_error(error);
    errno = saved;
    if (!next)
        next = own;
    hook->own = own;
    hook->next = next;
    return next;
}

static _Atomic bool all_resolved;

void hook_resolve_all(void)
{
    for (struct hook *const *row = first_row; row < past_last_row && !all_resolved; row++)
        hook_resolve_next(*row);
    all_resolved = true;
}

static bool is_wanted(const struct hook *hook)
{
    return !(hook->flags & HOOK_COPIES) || settings()->options.copies;
}

struct hook *hook_named(const char *symbol)
{
    for (struct hook *const *row = first_row; row < past_last_row; row++)
        if (strcmp((*row)->symbol, symbol) == 0)
            return is_wanted(*row) ? *row : NULL;
    return NULL;
}

/* A name has several functions, by version and by stream flag, and some differ in signature. The
 * driver hands out the very functions that it exports, so the address tells which one this is. */
struct hook *hook_at(const char *name, const void *function)
{
    for (struct hook *const *row = first_row; row < past_last_row; row++) {
        struct hook *hook = *row;
        if (!starts_with(hook->symbol, name))
            continue;
        if (!hook->own && !all_resolved)
            hook->own = driver_symbol(hook->symbol);
        if (hook->own == function)
            return is_wanted(hook) ? hook : NULL;
    }
    return NULL;
}
