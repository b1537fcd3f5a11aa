#include "preload/intercept/hook.h"

#include "common/text.h"
#include "preload/driver/driver.h"
#include "preload/system/loader_error.h"
#include "preload/system/originals.h"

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
    const struct options *options = &settings()->options;
    if (hook->flags & HOOK_QUARANTINE)
        return options->quarantine || options->quarantine_sync;
    return !(hook->flags & HOOK_COPIES) || options->copies;
}

struct hook *hook_named(const char *symbol)
{
    for (struct hook *const *row = first_row; row < past_last_row; row++)
        if (strcmp((*row)->symbol, symbol) == 0)
            return is_wanted(*row) ? *row : NULL;
    return NULL;
}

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

bool hook_has_prefix(const char *name)
{
    for (struct hook *const *row = first_row; row < past_last_row; row++)
        if (starts_with((*row)->symbol, name))
            return true;
    return false;
}

void hook_for_each(void (*visit)(const struct hook *hook))
{
    for (struct hook *const *row = first_row; row < past_last_row; row++)
        if (is_wanted(*row))
            visit(*row);
}
