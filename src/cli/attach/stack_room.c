#include "cli/attach/stack_room.h"

#include "common/text.h"

enum {
    ROOM_NEEDED = 32 * 1024,
    DESCRIPTOR_WORDS = 256,
    MOST_ABOVE_DESCRIPTOR = 64 * 1024,
};

/* glibc puts a thread's descriptor at the upper end of its stack, and notes there the stack's
 * start, its size and the size of its guard. Their place differs between versions, so they are
 * found by their values. This gives 0 if they are not there. */
static uint64_t lowest_usable_address(const struct target *target, uint64_t descriptor)
{
    uint64_t words[DESCRIPTOR_WORDS], lowest = 0;
    if (!target_read(target, descriptor, words, sizeof words))
        return 0;
    for (size_t i = 0; i + 2 < DESCRIPTOR_WORDS; i++) {
        uint64_t start = words[i], size = words[i + 1], guard = words[i + 2];
        if (start && start < descriptor && size > descriptor - start && guard < size &&
            size - (descriptor - start) <= MOST_ABOVE_DESCRIPTOR)
            lowest = MAX(lowest, start + guard);
    }
    return lowest;
}

bool stack_has_room(const struct target *target, uint64_t descriptor, uint64_t top)
{
    const struct region *region = target_region_at(target, top);
    char byte;
    /* The kernel extends the main stack for a debugger's read, as it does for the program's. */
    if (region && same_text(region->path, "[stack]"))
        return target_read(target, top - ROOM_NEEDED, &byte, 1);
    uint64_t lowest = lowest_usable_address(target, descriptor);
    return lowest && top < descriptor && top >= lowest + ROOM_NEEDED;
}
