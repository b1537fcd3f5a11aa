#include "report/held_by.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

void held_by_add(struct arena *arena, held_by_list *list, const struct held_by *more)
{
    EACH (known, *list)
        if (known->through == more->through && same_text(known->path, more->path) &&
            same_text(known->function, more->function)) {
            struct held_by lesser = more->bytes > known->bytes ? *known : *more;
            *known = more->bytes > known->bytes ? *more : *known;
            known->count += lesser.count;
            known->bytes += lesser.bytes;
            known->site = known->site ?: lesser.site;
            return;
        }
    *ARENA_PUSH(arena, *list) = *more;
}

static int largest_first(const void *left, const void *right)
{
    const struct held_by *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : strcmp(a->path ?: "", b->path ?: "");
}

void held_by_sort(held_by_list *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, largest_first);
}

const struct frame *held_by_site(const held_by_list *list)
{
    return list->count ? list->items[0].site : NULL;
}
