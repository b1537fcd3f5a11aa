/* Replaces virtual functions of a class in a loaded module. A slot is known by the symbol of the
 * function that it holds, never by its number, since numbers change between versions. */
#ifndef CMT_VTABLE_H
#define CMT_VTABLE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    VTABLE_MOST_METHODS = 4
};

struct method_hook {
    const char *symbol; /* a shell pattern */
    void *replacement;  /* or null, to only find the function */
    bool is_optional;   /* Its original is then null if it is missing. It has no replacement. */
};

/* Patches each vtable whose symbol fits the pattern and that has all required methods. `owner` is
 * for the replacements. False if no vtable was patched. */
bool vtable_patch(const struct dl_phdr_info *module, const char *pattern,
                  const struct method_hook *methods, size_t count, void *owner);

struct patched_vtable {
    void *const *start, *const *end;
    void *owner;
    void *originals[VTABLE_MOST_METHODS]; /* in the order of the methods */
};

/* For a replacement: the vtable of the object that it was called on. */
const struct patched_vtable *vtable_of(const void *object);

#endif
