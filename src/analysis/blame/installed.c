#include "analysis/blame/installed.h"

#include "common/files/bytes.h"
#include "common/text.h"

#include <dirent.h>
#include <string.h>

/* Each line begins with a file's path from the folder. */
static void read_record(struct map *files, const char *folder, const char *package)
{
    struct arena scratch = {0};
    struct bytes record;
    struct error error;
    if (read_file(&scratch, arena_printf(&scratch, "%s/%s/RECORD", folder, package), &record,
                  &error))
        for (char *line; (line = strsep(&record.data, "\n"));) {
            const char *file = strsep(&line, ",");
            if (ends_with(file, ".py") || strstr(file, ".so"))
                map_add(files, file);
        }
    arena_free(&scratch);
}

static void read_folder(struct map *files, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (ends_with(entry->d_name, ".dist-info"))
            read_record(files, folder, entry->d_name);
    closedir(listing);
}

int installed_folder(struct installed *installed, struct arena *arena, const char *path)
{
    for (const char *end = path; path && *path == '/' && (end = strchr(end + 1, '/'));) {
        int length = (int)(end - path);
        bool is_new;
        struct map *files =
            map_at(&installed->folders, path, (size_t)length, sizeof *files, &is_new);
        if (is_new) {
            *ARENA_PUSH(&installed->folders.arena, installed->lists) = files;
            read_folder(files, arena_printf(arena, "%.*s", length, path));
        }
        if (map_has(files, end + 1))
            return length;
    }
    return 0;
}

void installed_free(struct installed *installed)
{
    EACH (files, installed->lists)
        map_free(*files);
    map_free(&installed->folders);
}
