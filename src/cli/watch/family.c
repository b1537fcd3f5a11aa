#include "cli/watch/family.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum kinship {
    KIN_UNKNOWN, /* a process on the way up has just ended */
    KIN_STRANGER,
    KIN_DESCENDANT,
};

enum {
    MOST_GENERATIONS = 256
};

static int by_pid(const void *left, const void *right)
{
    const struct relative *a = left, *b = right;
    return COMPARE(a->process.pid, b->process.pid);
}

static const struct relative *find(const struct family *family, int pid)
{
    struct relative key = {.process.pid = pid};
    return family->all.count
               ? bsearch(&key, family->all.items, family->all.count, sizeof key, by_pid)
               : NULL;
}

static enum kinship kinship(const struct family *known, struct arena *arena, int parent, int self)
{
    for (int i = 0; i < MOST_GENERATIONS; i++) {
        const struct relative *relative = find(known, parent);
        struct running above;
        if (parent == self || (relative && relative->is_descendant))
            return KIN_DESCENDANT;
        if (parent <= 1 || relative)
            return KIN_STRANGER;
        if (!process_read(arena, parent, &above))
            break;
        parent = above.parent;
    }
    return KIN_UNKNOWN;
}

static ino_t network_of(int pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/ns/net", pid);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static void add(struct family *now, const struct family *before, int pid, int self)
{
    const struct relative *known = find(before, pid);
    struct relative relative = {.process.pid = pid};
    if (!known || known->is_descendant) {
        if (!process_read(&now->arena, pid, &relative.process))
            return;
        enum kinship kin =
            known ? KIN_DESCENDANT : kinship(before, &now->arena, relative.process.parent, self);
        if (kin == KIN_UNKNOWN)
            return;
        relative.is_descendant = kin == KIN_DESCENDANT;
        relative.network = relative.is_descendant ? network_of(pid) : 0;
        relative.is_settled = known && known->is_settled &&
                              known->process.image == relative.process.image &&
                              known->network == relative.network;
    }
    *ARENA_PUSH(&now->arena, now->all) = relative;
}

void family_update(struct family *family)
{
    struct family now = {0};
    int self = own_pid_in_proc();
    DIR *folder = self ? opendir("/proc") : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int pid = (int)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            add(&now, family, pid, self);
    }
    if (folder)
        closedir(folder);
    if (now.all.count)
        qsort(now.all.items, now.all.count, sizeof *now.all.items, by_pid);
    arena_free(&family->arena);
    *family = now;
}
