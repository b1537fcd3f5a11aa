#include "analysis/symbols/sources.h"

#include "common/util.h"

#include <ctype.h>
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

static void read_lines(struct source_file *file, struct arena *arena, int descriptor, size_t size)
{
    char *text = arena_alloc(arena, size + 1, 1), *end = text + size;
    if (read(descriptor, text, size) != (ssize_t)size)
        return;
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
            read_lines(file, &files->arena, descriptor, (size_t)status.st_size);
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
