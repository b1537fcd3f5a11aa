#include "analysis/memory/layout.h"

#include "analysis/map.h"
#include "analysis/memory/gaps.h"
#include "analysis/memory/oom_hints.h"
#include "analysis/sorted.h"

enum {
    MOST_PINS = 20,
    LEAST_FREE_PART = 4, /* The blocks of a segment pin it if at least a quarter of it is free. */
};

struct counted_pin {
    struct pin pin;
    uint32_t rank; /* from 1 */
};

struct laying {
    const struct moment *moment;
    struct arena *scratch;
    LIST(const struct held_block *) segments;
    LIST(const struct held_block *) blocks;
    struct map pins_by_place;
    LIST(struct counted_pin *) pins;
    struct pool_layout layout;
};

static struct counted_pin *pin_of(struct laying *laying, const struct held_block *block)
{
    struct parting place = laying->moment->partings[account_index(laying->moment, block->account)];
    bool is_new;
    struct counted_pin *pin = MAP_AT(&laying->pins_by_place, place, struct counted_pin, &is_new);
    if (is_new) {
        pin->pin.place = place;
        *ARENA_PUSH(laying->scratch, laying->pins) = pin;
    }
    return pin;
}

/* A mapped pool's block may reach over several segments. */
static struct extent part_inside(const struct held_block *block, const struct held_block *segment)
{
    uint64_t start = less(block->address, segment->address);
    uint64_t end = MIN(less(block->address + block->size, segment->address), segment->size);
    return (struct extent){start, less(end, start)};
}

/* Each block pins the segment as much as any other, however small it is. Gives the pin of the
 * oldest. */
static struct counted_pin *share_out(struct laying *laying, const struct held_block *segment,
                                     size_t first, size_t end, uint64_t free_bytes)
{
    const struct held_block *oldest = laying->blocks.items[first];
    for (size_t i = first; i < end; i++) {
        const struct held_block *block = laying->blocks.items[i];
        struct pin *pin = &pin_of(laying, block)->pin;
        uint64_t share = free_bytes / (end - i);
        free_bytes -= share;
        pin->count++;
        pin->bytes += part_inside(block, segment).size;
        pin->pinned_bytes += share;
        oldest = block->serial < oldest->serial ? block : oldest;
    }
    return pin_of(laying, oldest);
}

static void add_stretch(struct arena *arena, struct segment_use *use, struct extent part)
{
    uint64_t *last = use->used.count ? &use->used.items[use->used.count - 2] : NULL;
    if (last && last[0] + last[1] == part.address) {
        last[1] += part.size;
    } else {
        *ARENA_PUSH(arena, use->used) = part.address;
        *ARENA_PUSH(arena, use->used) = part.size;
    }
}

/* Gives the pin of each segment, or null. */
static struct counted_pin **fill_segments(struct laying *laying, bool with_map)
{
    struct arena *arena = &laying->moment->accounting->report->arena;
    struct pool_layout *layout = &laying->layout;
    const struct held_block **blocks = laying->blocks.items;
    struct counted_pin **pins =
        (struct counted_pin **)arena_alloc(laying->scratch, laying->segments.count, sizeof *pins);
    /* An arena is meant to be mostly vacant, so its gaps matter only if a request fails. */
    bool has_pins = laying->moment->record->failure ||
                    !takes_memory_ahead(laying->segments.items[0]->account->segment_name);
    for (size_t i = 0, first = 0; i < laying->segments.count; i++) {
        const struct held_block *segment = laying->segments.items[i];
        struct segment_use use = {.address = segment->address, .size = segment->size};
        while (first < laying->blocks.count &&
               blocks[first]->address + blocks[first]->size <= segment->address)
            first++;
        size_t end = first;
        uint64_t used = 0;
        for (; end < laying->blocks.count && blocks[end]->address < use.address + use.size; end++) {
            used += part_inside(blocks[end], segment).size;
            if (with_map)
                add_stretch(arena, &use, part_inside(blocks[end], segment));
        }
        uint64_t free_bytes = less(segment->size, used);
        layout->reserved += segment->size;
        layout->in_use += segment->size - free_bytes;
        layout->is_mapped |= segment->account->record->resource == RESOURCE_MAPPED;
        if (end == first)
            layout->empty += segment->size;
        else if (has_pins && free_bytes && free_bytes >= segment->size / LEAST_FREE_PART)
            pins[i] = share_out(laying, segment, first, end, free_bytes);
        if (with_map)
            *ARENA_PUSH(arena, layout->segments) = use;
    }
    return pins;
}

static int most_pinned_first(const void *left, const void *right)
{
    const struct counted_pin *a = *(struct counted_pin *const *)left,
                             *b = *(struct counted_pin *const *)right;
    return COMPARE(b->pin.pinned_bytes, a->pin.pinned_bytes) ?: COMPARE(a->pin.bytes, b->pin.bytes);
}

/* The last pin stands for all that there is no room for. */
static void rank_pins(struct laying *laying)
{
    struct arena *arena = &laying->moment->accounting->report->arena;
    struct pool_layout *layout = &laying->layout;
    SORT(laying->pins, most_pinned_first);
    EACH (item, laying->pins) {
        const struct pin *pin = &(*item)->pin;
        if (layout->pins.count < MOST_PINS) {
            *ARENA_PUSH(arena, layout->pins) = *pin;
        } else {
            struct pin *rest = &layout->pins.items[MOST_PINS - 1];
            *rest = (struct pin){{0},
                                 rest->count + pin->count,
                                 rest->bytes + pin->bytes,
                                 rest->pinned_bytes + pin->pinned_bytes};
        }
        (*item)->rank = (uint32_t)layout->pins.count;
    }
}

static uint64_t largest_gap(const struct laying *laying)
{
    size_t segments = laying->segments.count, blocks = laying->blocks.count;
    struct extent *extents = arena_alloc(laying->scratch, segments + blocks, sizeof *extents);
    for (size_t i = 0; i < segments + blocks; i++) {
        const struct held_block *each =
            i < segments ? laying->segments.items[i] : laying->blocks.items[i - segments];
        extents[i] = (struct extent){each->address, each->size};
    }
    return pool_measure(extents, segments, extents + segments, blocks, laying->layout.is_mapped)
        .largest_gap;
}

static struct pool_layout lay_out(struct laying *laying, bool with_map)
{
    struct counted_pin **pins = fill_segments(laying, with_map);
    rank_pins(laying);
    for (size_t i = 0; i < laying->layout.segments.count; i++)
        laying->layout.segments.items[i].pin = pins[i] ? pins[i]->rank : 0;
    laying->layout.largest_gap = largest_gap(laying);
    laying->layout.name = laying->segments.items[0]->account->segment_name;
    map_free(&laying->pins_by_place);
    return laying->layout;
}

void lay_out_pools(const struct moment *moment, bool with_map, struct breakdown *breakdown)
{
    struct accounting *accounting = moment->accounting;
    struct arena scratch = {0};
    size_t count = accounting->recording->pools.count;
    struct laying *layings = arena_alloc(&scratch, count, sizeof *layings);
    EACH (block, moment->blocks) {
        if (block->account->segment_of)
            *ARENA_PUSH(&scratch, layings[block->account->segment_of].segments) = block;
        if (block->account->record->pool)
            *ARENA_PUSH(&scratch, layings[block->account->record->pool].blocks) = block;
    }
    for (struct laying *laying = layings; laying < layings + count; laying++) {
        laying->moment = moment;
        laying->scratch = &scratch;
        if (laying->segments.count)
            *ARENA_PUSH(&accounting->report->arena, breakdown->pools) = lay_out(laying, with_map);
    }
    arena_free(&scratch);
}
