#include "report/outline.h"

#include <stdbool.h>

static bool is_blank(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at))
        at++;
    return at;
}

/* Up to the next separator or closing bracket that is not nested or quoted. */
static struct span take_value(const char **cursor, const char *end)
{
    const char *start = skip_blanks(*cursor, end), *at = start;
    size_t depth = 0;
    for (bool quoted = false; at < end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            at += *at == '\\' && at + 1 < end;
        else if (*at == '{' || *at == '[')
            depth++;
        else if (!depth && (*at == ',' || *at == ':' || *at == '}' || *at == ']'))
            break;
        else if (*at == '}' || *at == ']')
            depth--;
    }
    *cursor = at;
    while (at > start && is_blank(at[-1]))
        at--;
    return (struct span){start, at};
}

const char *outline_read(struct outline *outline, struct arena *arena, struct span text)
{
    bool is_object = *text.start == '{';
    char closer = is_object ? '}' : ']';
    const char *at = skip_blanks(text.start + 1, text.end);
    for (bool more = at == text.end || *at != closer; more; at += more) {
        struct outline_entry *entry = ARENA_PUSH(arena, outline->entries);
        if (is_object) {
            entry->key = take_value(&at, text.end);
            if (at == text.end || *at != ':' || *entry->key.start != '"')
                return at;
            at++;
        }
        entry->value = take_value(&at, text.end);
        if (at == text.end || at == entry->value.start || (*at != ',' && *at != closer))
            return at;
        more = *at == ',';
    }
    at = skip_blanks(at + 1, text.end);
    return at == text.end ? NULL : at;
}
