#include "cli/watch/recent.h"

#include <errno.h>
#include <signal.h>

void recent_members_collect(struct recent_members *recent, const struct roster *roster,
                            struct inputs *inputs)
{
    while (recent->seen < roster->members.count)
        *ARENA_PUSH(&recent->arena, recent->running) = recent->seen++;
    struct roster part = {.folder = roster->folder};
    struct recent_members next = {.seen = recent->seen};
    EACH (place, recent->running) {
        const struct member *member = &roster->members.items[*place];
        *ARENA_PUSH(inputs->arena, part.members) = *member;
        if (kill(member->pid, 0) == 0 || errno == EPERM)
            *ARENA_PUSH(&next.arena, next.running) = *place;
    }
    roster_collect(&part, inputs);
    arena_free(&recent->arena);
    *recent = next;
}
