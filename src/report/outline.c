#include "report/outline.h"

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
static struct json_text take_value(const char **cursor, const char *end)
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
    return (struct json_text){start, at};
}

struct outline outline_open(struct json_text text)
{
    struct outline outline = {.at = skip_blanks(text.start + 1, text.end), .end = text.end};
    outline.closer = *text.start == '{' ? '}' : ']';
    outline.has_more = outline.at == text.end || *outline.at != outline.closer;
    return outline;
}

static bool stop(struct outline *outline, const char *fault)
{
    outline->fault = fault;
    return false;
}

bool outline_next(struct outline *outline, struct outline_entry *entry)
{
    const char *at = outline->at, *end = outline->end;
    if (!outline->has_more) {
        at = skip_blanks(at + 1, end);
        return stop(outline, at == end ? NULL : at);
    }
    if (outline->closer == '}') {
        entry->key = take_value(&at, end);
        if (at == end || *at != ':' || *entry->key.start != '"')
            return stop(outline, at);
        at++;
    }
    entry->value = take_value(&at, end);
    if (at == end || at == entry->value.start || (*at != ',' && *at != outline->closer))
        return stop(outline, at);
    outline->has_more = *at == ',';
    outline->at = at + outline->has_more;
    return true;
}
