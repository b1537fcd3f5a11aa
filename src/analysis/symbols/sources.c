#include "analysis/symbols/sources.h"

#include "common/text.h"
#include "common/util.h"

#include <ctype.h>
#include <iconv.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 16 << 20,
    LONGEST_LINE = 200,
};

struct source_file {
    uint64_t modified;
    const char *whole;
    LIST(const char *) lines;
};

static const char *trimmed(char *start, char *end)
{
    char *text = start;
    while (text < end && isspace((unsigned char)*text))
        text++;
    if (end - text > LONGEST_LINE)
        for (end = text + LONGEST_LINE; end > start && (*end & 0xc0) == 0x80;)
            end--; /* The cut must not split a UTF-8 character. */
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return start;
}

/* The encoding that a comment on the first two lines declares, or null. */
static const char *declared_encoding(struct arena *arena, const char *source)
{
    regex_t pattern;
    regmatch_t found[3];
    if (regcomp(&pattern, "^([^\n]*\n)?[ \t\f]*#[^\n]*coding[:=][ \t]*([-_.[:alnum:]]+)",
                REG_EXTENDED) != 0)
        return NULL;
    bool is_declared = regexec(&pattern, source, COUNT_OF(found), found, 0) == 0;
    regfree(&pattern);
    if (!is_declared)
        return NULL;
    const char *name =
        arena_printf(arena, "%.*s", found[2].rm_eo - found[2].rm_so, source + found[2].rm_so);
    /* Python's usual spelling of this one is unknown to iconv. */
    return strcasecmp(name, "latin-1") == 0 ? "latin1" : name;
}

/* The text as Python reads it: in UTF-8, and with a line feed for each kind of line end. */
static char *decode_python(struct arena *arena, const char *bytes)
{
    char *text = arena_strdup(arena, bytes), *end = text;
    for (const char *at = bytes; *at; at++)
        if (!starts_with(at, "\r\n"))
            *end++ = (char)(*at == '\r' ? '\n' : *at);
    *end = '\0';
    iconv_t converter = iconv_open("UTF-8", declared_encoding(arena, text) ?: "UTF-8");
    if ((intptr_t)converter == -1)
        return text;
    size_t left = strlen(text), room = 4 * left;
    char *converted = arena_alloc(arena, room + 1, 1), *in = text, *out = converted;
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    return left ? text : converted;
}

static void read_lines(struct source_file *file, struct arena *arena, const char *path,
                       int descriptor, size_t size)
{
    char *text = arena_alloc(arena, size + 1, 1);
    if (read(descriptor, text, size) != (ssize_t)size)
        return;
    text += starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    if (ends_with(path, ".py"))
        text = decode_python(arena, text);
    char *end = text + strlen(text);
    file->whole = arena_strdup(arena, text);
    for (char *line = text, *stop; line < end; line = stop + 1) {
        stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
        *ARENA_PUSH(arena, file->lines) = trimmed(line, stop);
    }
}

static const struct source_file *source_file(struct map *files, const struct roots *roots,
                                             const char *path)
{
    bool unread;
    struct source_file *file = map_at(files, path, strlen(path), sizeof *file, &unread);
    for (size_t i = 0; unread && i < roots->count; i++) {
        struct stat status;
        int descriptor = open_regular(roots->items[i], path, &status);
        if (descriptor < 0)
            continue;
        file->modified = modification_time(&status);
        if (status.st_size <= LARGEST_FILE)
            read_lines(file, &files->arena, path, descriptor, (size_t)status.st_size);
        close(descriptor);
        unread = false;
    }
    return file;
}

const char *source_whole(struct map *files, const struct roots *roots, const char *path,
                         uint64_t built)
{
    const struct source_file *file = source_file(files, roots, path);
    return file->modified > built ? NULL : file->whole;
}

const char *source_text(struct map *files, const struct roots *roots, const char *path,
                        uint32_t line, uint64_t built)
{
    const struct source_file *file = source_file(files, roots, path);
    if (file->modified > built || line == 0 || line > file->lines.count)
        return NULL;
    return *file->lines.items[line - 1] ? file->lines.items[line - 1] : NULL;
}
