#include "analysis/policy/text_file.h"

#include "common/text.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    LARGEST_TEXT_FILE = 16 << 20
};

static uint32_t utf16_unit(const char *pair, bool big_endian)
{
    return (uint32_t)(uint8_t)pair[!big_endian] << 8 | (uint8_t)pair[big_endian];
}

/* Not iconv, whose UTF-16 module is missing from small container images. */
static struct bytes from_utf16(struct arena *arena, struct bytes in, bool big_endian)
{
    struct bytes out = {arena_alloc(arena, in.size + 1, 2), 0};
    for (size_t i = 0; i + 1 < in.size; i += 2) {
        uint32_t code = utf16_unit(in.data + i, big_endian);
        uint32_t next = i + 3 < in.size ? utf16_unit(in.data + i + 2, big_endian) : 0;
        if (code >> 10 == 0x36 && next >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            i += 2;
        }
        out.size += put_utf8(out.data + out.size, code);
    }
    /* A shell's >> leaves a single newline byte at the end. */
    if (in.size % 2)
        out.data[out.size++] = in.data[in.size - 1];
    return out;
}

struct bytes text_decode(struct arena *arena, struct bytes bytes)
{
    /* With no mark, the first character tells: in these files it is ASCII. */
    if (bytes.size >= 2) {
        uint32_t first = utf16_unit(bytes.data, true);
        if (first == 0xfeff || first == 0xfffe || !bytes.data[0] != !bytes.data[1])
            bytes = from_utf16(arena, bytes, first == 0xfeff || !bytes.data[0]);
    }
    size_t mark = starts_with(bytes.data, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    return (struct bytes){bytes.data + mark, bytes.size - mark};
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
    if (!read_file_up_to(arena, path, LARGEST_TEXT_FILE, &bytes, error))
        return false;
    bytes = text_decode(arena, bytes);
    *lines = (struct text_lines){0};
    char *end = bytes.data + bytes.size;
    uint32_t number = 1;
    for (char *line = bytes.data, *next; line < end; line = next, number++) {
        char *stop = line + strcspn(line, "\r\n");
        if (!*stop && stop < end)
            return fail(error, "%s:%u: this is not text: it has a zero byte", path, number);
        next = stop + (starts_with(stop, "\r\n") ? 2 : 1);
        *stop = '\0';
        char *text = trim(with_plain_spaces(line));
        if (*text && *text != '#')
            *ARENA_PUSH(arena, *lines) = (struct text_line){text, number};
    }
    return true;
}
