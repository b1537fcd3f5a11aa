#include "analysis/holders/python_scope.h"

#include <string.h>

statements body_of(const statements *all, const struct statement *function)
{
    if (!function)
        return *all;
    size_t first = (size_t)(function - all->items) + 1, end = first;
    while (end < all->count && all->items[end].indent > function->indent)
        end++;
    return (statements){.items = all->items + first, .count = end - first};
}

bool is_inside(const struct statement *statement, const struct statement *function)
{
    while (statement && statement != function)
        statement = statement->function;
    return statement == function;
}

bool is_parameter(const struct statement *function, const char *name)
{
    return function && find_word(function->text, strchr(function->text, '(') ?: "", name);
}

static bool binds(const struct statement *statement, const char *name)
{
    const char *text = statement->text, *end = find_assignment(text);
    if (starts_with_word(text, "for"))
        end = find_word(text, text, "in");
    for (const char *at = find_word(text, text, name); at && end && at < end;
         at = find_word(text, at + 1, name))
        if ((at == text || !strchr(".[", at[-1])) && !strchr(".[", *past_blanks(at + strlen(name))))
            return true;
    return false;
}

bool is_own(const statements *all, const struct statement *function, const char *name)
{
    bool is_bound = is_parameter(function, name);
    statements body = body_of(all, function);
    EACH (statement, body) {
        const char *text = statement->text;
        if (statement->function != function)
            continue;
        if ((starts_with_word(text, "global") || starts_with_word(text, "nonlocal")) &&
            find_word(text, text, name))
            return false;
        is_bound |= binds(statement, name);
    }
    return is_bound;
}

const struct statement *scope_of(const statements *all, const struct statement *statement,
                                 const char *name)
{
    const struct statement *function = statement->function;
    while (function && !is_own(all, function, name))
        function = function->function;
    return function;
}

bool is_only_bound_by(const statements *all, const struct statement *scope, const char *name,
                      binding_test *test, const void *argument)
{
    bool is_bound = false;
    statements body = body_of(all, scope);
    EACH (statement, body) {
        if (!binds(statement, name) || scope_of(all, statement, name) != scope)
            continue;
        if (!test(statement->text, name, argument))
            return false;
        is_bound = true;
    }
    return is_bound && !is_parameter(scope, name);
}

bool is_returned_by(const statements *all, const struct statement *function, const char *name)
{
    statements body = body_of(all, function);
    EACH (statement, body)
        if (statement->function == function && starts_with_word(statement->text, "return") &&
            find_word(statement->text, statement->text, name))
            return true;
    return false;
}
