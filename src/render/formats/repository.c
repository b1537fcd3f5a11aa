#include "render/formats/repository.h"

#include "common/text.h"
#include "render/wording/phrase.h"

#include <string.h>

static char *tidy_path(struct arena *arena, const char *path)
{
    char *tidy = arena_alloc(arena, strlen(path) + 1, 1);
    bool absolute = *path == '/';
    size_t length = 0, removable = 0;
    while (*path) {
        size_t span = strcspn(path, "/");
        bool up = span == 2 && starts_with(path, "..");
        if (up && removable) {
            while (length && tidy[--length] != '/')
                continue;
            removable--;
        } else if (span && !(span == 1 && *path == '.') && !(up && absolute)) {
            if (length || absolute)
                tidy[length++] = '/';
            memcpy(tidy + length, path, span);
            length += span;
            removable += !up;
        }
        path += span + (path[span] == '/');
    }
    tidy[length] = '\0';
    return tidy;
}

const char *repository_path(struct arena *arena, const char *root, const char *path)
{
    path = tidy_path(arena, path);
    if (!root)
        return path;
    const char *prefix = arena_printf(arena, "%s/", tidy_path(arena, root));
    return starts_with(path, prefix) ? path + strlen(prefix) : path;
}

static bool is_in_repository(struct arena *arena, const char *root, const struct frame *frame)
{
    return frame && frame->file && *repository_path(arena, root, frame->file) != '/';
}

const struct frame *frame_to_annotate(struct arena *arena, const char *root,
                                      const struct trace *trace)
{
    if (is_in_repository(arena, root, trace->site))
        return trace->site;
    for (size_t i = site_depth(trace); i < trace->stack.count; i++)
        if (trace->stack.items[i]->mine && is_in_repository(arena, root, trace->stack.items[i]))
            return trace->stack.items[i];
    return trace->site;
}

const struct frame *line_to_change(struct arena *arena, const char *root,
                                   const struct finding *finding)
{
    const struct frame *keeper = held_by_site(&finding->held_by);
    const struct frame *maker = frame_to_annotate(arena, root, &finding->trace);
    bool is_better = is_in_repository(arena, root, keeper) || !is_in_repository(arena, root, maker);
    return keeper && is_better ? keeper : maker;
}
