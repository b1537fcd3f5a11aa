#include "render/escape.h"

#include "common/text.h"
#include "common/util.h"
#include "report/utf8.h"

#include <string.h>

enum {
    LONGEST_ESCAPE = sizeof "\\u202e" - 1
};

/* Controls, line breaks, marks that reorder text, and what XML forbids. */
static bool is_hidden(uint32_t c)
{
    return c < 0x20 || (c >= 0x7F && c <= 0x9F) || c == 0x61C || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069) || c == 0xFEFF ||
           c == 0xFFFE || c == 0xFFFF;
}

/* CI runners obey a log line that starts with "::", or has "##[", "##vso[" or "##teamcity[". */
static bool starts_command(const char *at, bool line_is_blank)
{
    return (line_is_blank && starts_with(at, "::")) ||
           (starts_with(at, "##") && at[2 + strspn(at + 2, "acehimostvy")] == '[');
}

static bool is_space(uint32_t c)
{
    return c == ' ' || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x202F ||
           c == 0x205F || c == 0x3000;
}

/* Into `out`, or with null only counts the escapes. */
static size_t spell(char *out, const char *text)
{
    size_t escapes = 0;
    for (bool blank = true; *text;) {
        uint32_t c;
        size_t length = utf8_decode(text, &c);
        bool plain = length && !is_hidden(c) && !starts_command(text, blank);
        escapes += !plain;
        if (out && plain)
            out = mempcpy(out, text, length);
        else if (out && c == '\t')
            *out++ = ' ';
        else if (out)
            out += sprintf(out, length > 1 ? "\\u%04x" : "\\x%02x", c);
        blank = blank && (is_space(c) || c == '\t');
        text += MAX(length, 1);
    }
    return escapes;
}

const char *printable(struct arena *arena, const char *text)
{
    size_t escapes = text ? spell(NULL, text) : 0;
    if (!escapes)
        return text ? text : "";
    char *safe = arena_alloc(arena, strlen(text) + escapes * LONGEST_ESCAPE + 1, 1);
    spell(safe, text);
    return safe;
}

void write_replacing(FILE *out, const char *text, const char *specials,
                     const char *const *replacements)
{
    while (*text) {
        size_t plain = strcspn(text, specials);
        fwrite(text, 1, plain, out);
        text += plain;
        if (*text)
            fputs(replacements[strchr(specials, *text++) - specials], out);
    }
}

void write_xml(FILE *out, const char *text)
{
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    write_replacing(out, text, "&<>\"'", entities);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}
