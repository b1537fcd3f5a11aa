#include "analysis/symbols/names.h"

#include "analysis/symbols/rust_names.h"
#include "common/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <demangle.h>

static void cut(char *from, const char *to)
{
    memmove(from, to, strlen(to) + 1);
}

/* Removes each stretch that begins with `start` and ends with the next `last`. */
static void cut_all(char *name, const char *start, char last)
{
    for (char *at = name, *end; (at = strstr(at, start));) {
        if (!(end = strchr(at + strlen(start), last)))
            return;
        cut(at, end + 1);
    }
}

/* Compilers number lambdas, and the numbers would shift a fingerprint when one is added. */
static char *with_plain_lambdas(struct arena *arena, const char *name)
{
    static const char plain[] = "{lambda}";
    char *result = arena_alloc(arena, strlen(name) + 1, 3), *out = result;
    for (const char *in = name; *in;) {
        size_t length = 0;
        if (starts_with(in, "$_") && isdigit((unsigned char)in[2]))
            length = 2 + strspn(in + 2, "0123456789");
        else if (starts_with(in, "{lambda(") && strchr(in, '}'))
            length = strcspn(in, "}") + 1;
        out = length ? stpcpy(out, plain) : mempcpy(out, in, 1);
        in += length ?: 1;
    }
    return result;
}

char *demangled(struct arena *arena, const char *symbol)
{
    char *name = rust_demangled(arena, symbol);
    if (name)
        return name;
    name = arena_strdup(arena, symbol);
    if (*name)
        name[1 + strcspn(name + 1, ".@")] = '\0';
    /* Unlike cplus_demangle, this links only a file whose licence has an exception for linking. */
    char *readable = starts_with(name, "_Z") ? cplus_demangle_v3(name, DMGL_ANSI) : NULL;
    if (!readable)
        return name;
    cut_all(readable, "[abi:", ']');
    cut_all(readable, "(anonymous namespace):", ':');
    name = with_plain_lambdas(arena, readable);
    free(readable);
    return name;
}

char *without_templates(struct arena *arena, const char *name, const char *instead)
{
    char *result = arena_alloc(arena, strlen(name) + 1, strlen(instead) + 1), *out = result;
    size_t depth = 0;
    for (const char *in = name; *in;) {
        if (depth == 0 && starts_with(in, "operator")) {
            size_t length = strlen("operator");
            length += strspn(in + length, "<>=-");
            out = mempcpy(out, in, length);
            in += length;
            continue;
        }
        char c = *in++;
        if (c == '<' && depth++ == 0)
            out = stpcpy(out, instead);
        else if (c == '>' && depth > 0 && in[-2] != '-')
            depth--;
        else if (depth == 0)
            *out++ = c;
    }
    return result;
}

char *without_version(struct arena *arena, const char *call)
{
    char *name = arena_strdup(arena, call);
    for (char *tail; (tail = strrchr(name, '_')) && tail > name; *tail = '\0') {
        bool numbered = tail[1] == 'v' && isdigit((unsigned char)tail[2]);
        if (!numbered && strcmp(tail, "_ptsz") != 0 && strcmp(tail, "_ptds") != 0)
            break;
    }
    return name;
}

static bool is_version_or_hash(const char *text)
{
    enum {
        HASH_DIGITS = 8 /* The tools that put a library into a wheel add this many. */
    };
    size_t length = strlen(text);
    return (length == HASH_DIGITS && strspn(text, "0123456789abcdef") == length) ||
           (strchr(text, '.') && strspn(text, "0123456789.") == length);
}

char *module_stem(struct arena *arena, const char *file_name)
{
    char *stem = arena_strdup(arena, file_name);
    char *ending = strstr(stem, ".cpython-") ?: strstr(stem, ".abi3.") ?: strstr(stem, ".so");
    if (!ending)
        return stem;
    *ending = '\0';
    for (char *dash; (dash = strrchr(stem, '-')) && is_version_or_hash(dash + 1);)
        *dash = '\0';
    /* torchvision's wheel has libcudart.faf08d9a.so.13. */
    char *dot = strrchr(stem, '.');
    if (dot && strlen(dot + 1) == 8 && strspn(dot + 1, "0123456789abcdef") == 8)
        *dot = '\0';
    return stem;
}

char *joined_path(struct arena *arena, const char *folder, const char *file)
{
    char *path = *file == '/' || !folder || !*folder ? arena_strdup(arena, file)
                                                     : arena_printf(arena, "%s/%s", folder, file);
    char *first = path + (*path == '/');
    for (char *part = first, *slash; (slash = strchr(part, '/'));) {
        if (part == slash || starts_with(part, "./")) {
            cut(part, slash + 1);
        } else if (starts_with(part, "../") && part == first) {
            first = part = slash + 1;
        } else if (starts_with(part, "../")) {
            for (part--; part > first && part[-1] != '/';)
                part--;
            cut(part, slash + 1);
        } else {
            part = slash + 1;
        }
    }
    return path;
}
