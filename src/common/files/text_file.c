#include "common/files/text_file.h"

#include "common/text.h"

#include <iconv.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    LARGEST_TEXT_FILE = 16 << 20
};

static bool convert_utf16(struct arena *arena, const char *name, struct bytes *bytes,
                          struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return fail(error, "%s is UTF-16, which this system's iconv cannot read; save it as UTF-8",
                    name);
    size_t left = bytes->size, room = 2 * bytes->size;
    char *in = bytes->data, *text = arena_alloc(arena, room + 1, 1), *out = text;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    if (left)
        return fail(error,
                    "%s starts as UTF-16 but is not valid UTF-16 at byte %zu; save it as UTF-8",
                    name, bytes->size - left);
    *bytes = (struct bytes){text, (size_t)(out - text)};
    return true;
}

bool text_decode(struct arena *arena, const char *name, struct bytes *bytes, struct error *error)
{
    if (starts_with(bytes->data, "\xff\xfe") || starts_with(bytes->data, "\xfe\xff"))
        return convert_utf16(arena, name, bytes, error);
    size_t mark = starts_with(bytes->data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    *bytes = (struct bytes){bytes->data + mark, bytes->size - mark};
    return true;
}

char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

/* Joined files have marks in their middle, and text pasted from a web page has no-break spaces. */
static char *with_plain_spaces(char *line)
{
    char *out = line;
    for (const char *in = line; *in; out++) {
        size_t odd = starts_with(in, BYTE_ORDER_MARK) ? 3 : starts_with(in, NO_BREAK_SPACE) ? 2 : 0;
        *out = (char)(odd || strchr("\t\f\v", *in) ? ' ' : *in);
        in += MAX(odd, 1);
    }
    *out = '\0';
    return line;
}

bool text_file_lines(struct arena *arena, const char *path, struct text_lines *lines,
                     struct error *error)
{
    struct bytes bytes = {0};
    if (!read_file_up_to(arena, path, LARGEST_TEXT_FILE, &bytes, error) ||
        !text_decode(arena, path, &bytes, error))
        return false;
    *lines = (struct text_lines){0};
    char *end = bytes.data + bytes.size;
    uint32_t number = 1;
    for (char *line = bytes.data, *next; line < end; line = next, number++) {
        char *stop = line + strcspn(line, "\r\n");
        if (!*stop && stop < end)
            return fail(error,
                        "%s:%u: this line has a zero byte, so the file is neither UTF-8 nor UTF-16 "
                        "with a byte-order mark; save it as UTF-8",
                        path, number);
        next = stop + (starts_with(stop, "\r\n") ? 2 : 1);
        *stop = '\0';
        char *text = trim(with_plain_spaces(line));
        if (*text && *text != '#')
            *ARENA_PUSH(arena, *lines) = (struct text_line){text, number};
    }
    return true;
}
