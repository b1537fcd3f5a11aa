/* Addresses, handed out as the real driver does: small blocks share 2 MiB pages, large ones get
 * their own, and whatever was freed is reused at once by any heap. Nothing here touches the memory,
 * so a block costs the host only what the program writes to it. */
#include "sim/driver/driver.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    UNIT_BYTES = 512,
    PAGE_UNITS = PAGE_BYTES / UNIT_BYTES,
    WORD_BITS = 64
};
#define LARGEST_SMALL_BLOCK MIB
/* A larger block has a mapping of its own, which ends with it. */
#define LARGEST_IN_GAPS (64 * MIB)
#define LEAST_GROWTH (256 * MIB)
#define PRIVATE_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

/* Unused pages, in order of address. They stay mapped, so that no other code gets the addresses. */
static struct gap {
    char *start;
    size_t size;
    struct gap *next;
} * gaps;

static void merge_with_next(struct gap *gap)
{
    struct gap *next = gap->next;
    if (!next || gap->start + gap->size != next->start)
        return;
    gap->size += next->size;
    gap->next = next->next;
    free(next);
}

static void add_gap(char *start, size_t size)
{
    struct gap *previous = NULL;
    struct gap **link = &gaps;
    for (; *link && (*link)->start < start; link = &previous->next)
        previous = *link;
    struct gap *gap = host_alloc(sizeof *gap);
    *gap = (struct gap){start, size, *link};
    *link = gap;
    merge_with_next(gap);
    if (previous)
        merge_with_next(previous);
}

static char *take_from_gaps(size_t size)
{
    struct gap **link = &gaps;
    while (*link && (*link)->size < size)
        link = &(*link)->next;
    struct gap *gap = *link;
    if (!gap)
        return NULL;
    char *start = gap->start;
    gap->start += size;
    gap->size -= size;
    if (!gap->size) {
        *link = gap->next;
        free(gap);
    }
    return start;
}

static char *map_alone(size_t size)
{
    char *mapped = mmap(NULL, size + PAGE_BYTES, PROT_READ | PROT_WRITE, PRIVATE_MEMORY, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)mapped, PAGE_BYTES) - (uintptr_t)mapped;
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + size, PAGE_BYTES - before);
    madvise(mapped + before, size, MADV_DONTDUMP);
    madvise(mapped + before, size, MADV_NOHUGEPAGE);
    return mapped + before;
}

static char *take_pages(size_t size)
{
    if (size > LARGEST_IN_GAPS)
        return map_alone(size);
    char *start = take_from_gaps(size);
    if (start)
        return start;
    size_t growth = LEAST_GROWTH;
    start = mmap(NULL, growth + PAGE_BYTES, PROT_READ | PROT_WRITE, PRIVATE_MEMORY, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    madvise(start, growth + PAGE_BYTES, MADV_DONTDUMP);
    madvise(start, growth + PAGE_BYTES, MADV_NOHUGEPAGE);
    add_gap(start + (round_up((uintptr_t)start, PAGE_BYTES) - (uintptr_t)start), growth);
    return take_from_gaps(size);
}

static struct extent *extent_create(struct heap *heap, size_t size, size_t bitmap_bytes)
{
    char *start = take_pages(size);
    if (!start)
        return NULL;
    struct extent *extent = host_alloc(sizeof *extent + bitmap_bytes);
    *extent = (struct extent){.heap = heap, .start = start, .size = size, .shared_fd = -1};
    heap->page_bytes += size;
    return extent;
}

static void extent_destroy(struct extent *extent)
{
    if (extent->shared_fd >= 0) {
        (void)mmap(extent->start, extent->size, PROT_READ | PROT_WRITE, PRIVATE_MEMORY | MAP_FIXED,
                   -1, 0);
        close(extent->shared_fd);
    }
    extent->heap->page_bytes -= extent->size;
    if (extent->size > LARGEST_IN_GAPS)
        munmap(extent->start, extent->size);
    else
        add_gap(extent->start, extent->size);
    free(extent);
}

static void flip_units(struct extent *page, unsigned first, unsigned count)
{
    while (count) {
        unsigned shift = first % WORD_BITS;
        unsigned bits = count < WORD_BITS - shift ? count : WORD_BITS - shift;
        page->used[first / WORD_BITS] ^= (UINT64_MAX >> (WORD_BITS - bits)) << shift;
        first += bits;
        count -= bits;
    }
}

/* The first unit at or after `unit` that is in use (or free), looking no further than `end`. */
static unsigned next_unit(const struct extent *page, unsigned unit, unsigned end, bool used)
{
    while (unit < end) {
        uint64_t word = page->used[unit / WORD_BITS];
        word = (used ? word : ~word) >> unit % WORD_BITS;
        if (word)
            return unit + (unsigned)__builtin_ctzll(word);
        unit += WORD_BITS - unit % WORD_BITS;
    }
    return end;
}

static char *take_units(struct extent *page, unsigned count)
{
    if (page->free_units < count)
        return NULL;
    unsigned first = page->first_free = next_unit(page, page->first_free, PAGE_UNITS, false);
    while (first + count <= PAGE_UNITS) {
        unsigned obstacle = next_unit(page, first, first + count, true);
        if (obstacle >= first + count) {
            flip_units(page, first, count);
            page->free_units -= count;
            if (!page->free_units)
                LIST_REMOVE(page, with_room);
            return page->start + (size_t)first * UNIT_BYTES;
        }
        first = next_unit(page, obstacle, PAGE_UNITS, false);
    }
    return NULL;
}

size_t heap_rounded(size_t size)
{
    return size > SIZE_MAX / 2 ? SIZE_MAX / 2 : round_up(size, UNIT_BYTES);
}

char *heap_take(struct heap *heap, size_t size, struct extent **extent)
{
    if (size > LARGEST_SMALL_BLOCK) {
        *extent = extent_create(heap, round_up(heap_rounded(size), PAGE_BYTES), 0);
        return *extent ? (*extent)->start : NULL;
    }
    unsigned count = (unsigned)(heap_rounded(size) / UNIT_BYTES);
    for (*extent = LIST_FIRST(&heap->with_room); *extent; *extent = LIST_NEXT(*extent, with_room)) {
        char *start = take_units(*extent, count);
        if (start)
            return start;
    }
    struct extent *page = *extent = extent_create(heap, PAGE_BYTES, PAGE_UNITS / 8);
    if (!page)
        return NULL;
    page->free_units = PAGE_UNITS;
    LIST_INSERT_HEAD(&heap->with_room, page, with_room);
    return take_units(page, count);
}

void heap_give_back(struct extent *extent, const char *start, size_t size)
{
    if (size > LARGEST_SMALL_BLOCK) {
        madvise(extent->start, extent->size, MADV_DONTNEED);
        extent_destroy(extent);
        return;
    }
    unsigned first = (unsigned)((size_t)(start - extent->start) / UNIT_BYTES);
    unsigned count = (unsigned)(heap_rounded(size) / UNIT_BYTES);
    if (extent->free_units)
        LIST_REMOVE(extent, with_room);
    flip_units(extent, first, count);
    extent->free_units += count;
    if (first < extent->first_free)
        extent->first_free = first;
    if (extent->free_units == PAGE_UNITS)
        extent_destroy(extent);
    else
        LIST_INSERT_HEAD(&extent->heap->with_room, extent, with_room);
}
