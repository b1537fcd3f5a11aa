#include "analysis/blame/claims.h"

#include "analysis/symbols/names.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Adds each path twice: as it was typed, for the machine that built the program, and as it
 * resolves on this one. */
static void add_claims(claims *all, struct arena *arena, struct option_list paths, enum claim claim)
{
    EACH (typed, paths) {
        char *path = joined_path(arena, NULL, *typed), resolved[PATH_MAX];
        for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
            path[--length] = '\0';
        if (*path)
            *ARENA_PUSH(arena, *all) = (struct claimed_path){path, claim};
        if (realpath(*typed, resolved))
            *ARENA_PUSH(arena, *all) = (struct claimed_path){arena_strdup(arena, resolved), claim};
    }
}

claims claims_read(struct arena *arena, const struct options *options)
{
    claims all = {0};
    add_claims(&all, arena, options->mine, CLAIM_MINE);
    add_claims(&all, arena, options->not_mine, CLAIM_NOT_MINE);
    return all;
}

/* Returns where the claimed part of the path ends, or null. A relative claim may begin at any
 * folder, and the deepest counts. */
static const char *end_of_claim(const char *claimed, const char *path)
{
    size_t length = strlen(claimed);
    const char *end = NULL;
    for (const char *at = path; (at = strstr(at, claimed)); at++) {
        bool begins = at == path || (*claimed != '/' && at[-1] == '/');
        if (begins && (at[length] == '/' || !at[length] || claimed[length - 1] == '/'))
            end = at + length;
    }
    return end;
}

enum claim claim_on(claims all, const char *path, int installed_in)
{
    enum claim claim = CLAIM_NONE;
    const char *furthest = path;
    if (!path)
        return claim;
    EACH (claimed, all) {
        const char *end = end_of_claim(claimed->path, path);
        /* A project's folder often holds a virtual environment, which is not meant. */
        if (end && claimed->claim == CLAIM_MINE &&
            (end - path < installed_in || strstr(end, "/site-packages/") ||
             strstr(end, "/dist-packages/") || strstr(end, "/lib/python3")))
            continue;
        if (end && end >= furthest) {
            furthest = end;
            claim = claimed->claim;
        }
    }
    return claim;
}
