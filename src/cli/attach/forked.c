#include "cli/attach/forked.h"

#include "cli/os/files.h"
#include "common/text.h"
#include "recording/reader.h"

#include <string.h>

struct candidate {
    char *path;
    struct rec_header header;
    bool is_taken;
};

typedef LIST(struct candidate) candidate_list;

static bool peek(const char *path, struct rec_header *header)
{
    enum process_state state;
    struct error error;
    return ends_with(path, REC_EXTENSION) && recording_peek(path, header, &state, &error);
}

static bool is_in_earlier_folder(struct arena *arena, struct option_list paths, size_t index)
{
    const char *folder = folder_of(arena, paths.items[index]);
    for (size_t i = 0; i < index; i++)
        if (same_file(folder_of(arena, paths.items[i]), folder))
            return true;
    return false;
}

static candidate_list recordings_beside(struct arena *arena, struct option_list paths,
                                        uint64_t since)
{
    candidate_list found = {0};
    for (size_t i = 0; i < paths.count; i++) {
        if (is_in_earlier_folder(arena, paths, i))
            continue;
        struct option_list entries = folder_entries(arena, folder_of(arena, paths.items[i]));
        EACH (path, entries) {
            struct rec_header header;
            if (peek(*path, &header) && header.flags & REC_JOINED && header.began >= since)
                *ARENA_PUSH(arena, found) = (struct candidate){*path, header, false};
        }
    }
    return found;
}

/* The folder may be shared with other machines and containers. */
static bool is_child(const struct rec_header *child, const struct rec_header *parent)
{
    return child->parent_pid == parent->pid && child->pid_space == parent->pid_space &&
           memcmp(child->boot_id, parent->boot_id, sizeof parent->boot_id) == 0;
}

void forked_add_recordings(struct arena *arena, struct option_list *recordings, uint64_t since)
{
    candidate_list candidates = recordings_beside(arena, *recordings, since);
    /* The list grows meanwhile, so the children's children are found too. */
    for (size_t i = 0; i < recordings->count; i++) {
        struct rec_header parent;
        if (!peek(recordings->items[i], &parent))
            continue;
        EACH (candidate, candidates)
            if (!candidate->is_taken && is_child(&candidate->header, &parent)) {
                candidate->is_taken = true;
                *ARENA_PUSH(arena, *recordings) = candidate->path;
            }
    }
}
