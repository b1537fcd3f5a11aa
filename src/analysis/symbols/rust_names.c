#include "analysis/symbols/rust_names.h"

#include "common/text.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *symbol, int options);

/* libiberty's Rust demangler is under the LGPL with no exception for linking. So it is a shared
 * library of its own, which a user can replace. It is found by the command's search path. */
static demangler *find_demangler(void)
{
    static demangler *found;
    static bool has_looked;
    if (!has_looked) {
        void *library = dlopen("libiberty-rust.so", RTLD_NOW | RTLD_LOCAL);
        found = library ? (demangler *)dlsym(library, "rust_demangle") : NULL;
    }
    has_looked = true;
    return found;
}

/* Turns "<Type as Trait>::method" and "<Type>::method" into "Type::method". */
static void unwrap_type(char *name)
{
    char *end_of_type = NULL;
    int depth = 0;
    for (char *c = name; *name == '<' && *c; c++) {
        depth += (*c == '<') - (*c == '>' && c[-1] != '-');
        if (!end_of_type && (depth == 0 || (depth == 1 && starts_with(c, " as "))))
            end_of_type = c;
        if (depth == 0) {
            memmove(end_of_type, c + 1, strlen(c + 1) + 1);
            memmove(name, name + 1, strlen(name));
            return;
        }
    }
}

/* The schemes spell closures and generic arguments differently, and v0 numbers its closures. */
static char *in_one_spelling(struct arena *arena, const char *name)
{
    char *result = arena_alloc(arena, strlen(name) + 1, 1), *out = result;
    for (const char *in = name; *in;) {
        if (starts_with(in, "{{closure}}") || (starts_with(in, "{closure#") && strchr(in, '}'))) {
            in = strchr(in, '}') + 1 + (in[1] == '{');
            out = stpcpy(out, "{closure}");
        } else if (starts_with(in, "::<") && !starts_with(in, "::<impl ")) {
            in += strlen("::");
        } else {
            *out++ = *in++;
        }
    }
    return result;
}

char *rust_demangled(struct arena *arena, const char *symbol)
{
    /* A legacy symbol is shaped like C++'s, with a last part of "h" and 16 digits. */
    bool may_be =
        starts_with(symbol, "_R") || (starts_with(symbol, "_ZN") && strstr(symbol, "17h"));
    if (!may_be || !find_demangler())
        return NULL;
    const char *suffix = strstr(symbol, ".llvm.") ?: strchr(symbol, '\0');
    char *readable =
        find_demangler()(arena_printf(arena, "%.*s", (int)(suffix - symbol), symbol), 0);
    if (!readable)
        return NULL;
    unwrap_type(readable);
    char *name = in_one_spelling(arena, readable);
    free(readable);
    return name;
}
