#include "analysis/policy/syntax.h"

#include "common/files/text_file.h"
#include "common/text.h"
#include "common/units.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool find_word(const char *word, const char *const *words, size_t count, const char *what,
                      size_t *index, struct error *error)
{
    for (*index = 0; *index < count; ++*index)
        if (edit_distance(word, words[*index]) == 0)
            return true;
    return fail(error, "'%.100s' is not %s; did you mean %s?", word, what,
                nearest_word(word, words, count));
}

bool parse_kind(const char *word, enum kind *kind, struct error *error)
{
    size_t index;
    bool found = find_word(word, kind_names, KIND_COUNT, "a kind of finding", &index, error);
    *kind = (enum kind)index;
    return found;
}

bool parse_resource(const char *word, enum resource *resource, struct error *error)
{
    size_t index;
    bool found = find_word(word, resource_names, RESOURCE_COUNT, "a resource", &index, error);
    *resource = (enum resource)index;
    return found;
}

/* Finds the last word that has a space or a comma before it and '=' after it. The name of a C++
 * operator does not count. */
static char *last_key(char *text)
{
    char *key = strrchr(text, '=');
    if (!key)
        return NULL;
    while (key > text && key[-1] == ' ')
        key--;
    const char *end = key;
    while (key > text && (isalpha((unsigned char)key[-1]) || strchr("-_", key[-1])))
        key--;
    return key < end && key > text && strchr(" ,", key[-1]) && !starts_with(key, "operator") ? key
                                                                                             : NULL;
}

static bool set_limit(const char *key, const char *value, const char *size_key,
                      struct limits *limits, struct error *error)
{
    const char *keys[] = {"count", size_key};
    size_t is_size;
    if (!find_word(key, keys, COUNT_OF(keys), "a limit", &is_size, error))
        return false;
    uint64_t *limit = is_size ? &limits->bytes : &limits->count;
    if (*limit != UINT64_MAX)
        return fail(error, "%s= is given twice", keys[is_size]);
    if (is_size ? parse_size(value, limit) : parse_count(value, limit))
        return true;
    return fail(error, "%s: '%.100s' is not %s", keys[is_size], value,
                is_size ? "a size, such as 64MiB" : "a whole number, such as 2");
}

bool take_limits(char *text, const char *size_key, struct limits *limits, struct error *error)
{
    *limits = (struct limits){UINT64_MAX, UINT64_MAX};
    for (char *key; (key = last_key(text));) {
        char *value = strchr(key, '=');
        *value++ = '\0';
        char *end = key;
        while (end > text && strchr(" ,", end[-1]))
            end--;
        *end = '\0';
        if (!set_limit(trim(key), trim(value), size_key, limits, error))
            return false;
    }
    return true;
}
