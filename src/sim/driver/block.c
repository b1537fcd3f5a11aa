/* Every range of addresses that the driver knows, found by any address inside it. */
#include "sim/driver/driver.h"

#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *blocks;

/* Blocks never overlap each other, so overlapping ranges can count as equal. */
static int compare(const void *left, const void *right)
{
    const struct block *a = left;
    const struct block *b = right;
    uintptr_t a_start = (uintptr_t)a->start;
    uintptr_t b_start = (uintptr_t)b->start;
    if (a_start < b_start)
        return b_start - a_start >= a->size ? -1 : 0;
    return a_start - b_start >= b->size ? 1 : 0;
}

struct block *block_adopt(enum block_kind kind, void *start, size_t size, struct device *device,
                          struct context *context, void (*finish)(void *block))
{
    struct block *block = object_create(sizeof *block, OBJECT_BLOCK, context, finish);
    block->kind = kind;
    block->on_host = kind == BLOCK_PINNED || kind == BLOCK_REGISTERED;
    block->start = start;
    block->size = size;
    block->id = driver_next_id();
    block->device = device;
    tsearch(block, &blocks, compare);
    return block;
}

void block_forget(void *block)
{
    tdelete(block, &blocks, compare);
}

/* Managed memory moves to the device only when a kernel touches it, which here is never. */
static bool is_on_device(enum block_kind kind)
{
    return kind != BLOCK_MANAGED && kind != BLOCK_PINNED;
}

static void finish_heap_block(void *object)
{
    struct block *block = object;
    heap_give_back(block->extent, block->start, block->size);
    if (is_on_device(block->kind))
        device_unclaim(block->device, block->size);
    block_forget(block);
}

struct block *block_create(enum block_kind kind, size_t size, struct context *context)
{
    bool on_device = is_on_device(kind);
    if (on_device && !device_claim(context->device, size))
        return NULL;
    struct extent *extent;
    char *start = heap_take(on_device ? &context->device_heap : &context->host_heap, size, &extent);
    if (!start) {
        if (on_device)
            device_unclaim(context->device, size);
        return NULL;
    }
    struct block *block =
        block_adopt(kind, start, size, context->device, context, finish_heap_block);
    block->extent = extent;
    return block;
}

struct block *block_overlapping(const void *start, size_t size)
{
    struct block key = {.start = (char *)start, .size = size};
    struct block **found = tfind(&key, &blocks, compare);
    return found ? *found : NULL;
}

struct block *block_at(const void *start)
{
    struct block *block = block_overlapping(start, 1);
    return block && block->start == start ? block : NULL;
}

bool block_covers(const void *start, size_t size)
{
    const char *at = start;
    size_t left = size;
    for (const struct block *block; (block = block_overlapping(at, 1));) {
        size_t room = (size_t)(block->start + block->size - at);
        if (left <= room)
            return true;
        if (block->kind != BLOCK_MAPPED)
            break;
        at += room;
        left -= room;
    }
    return graph_reserves(start, size);
}

/* Memory that is only read stays without pages of its own. */
static void zero_if_written(char *start, size_t size)
{
    if (size && (*start || memcmp(start, start + 1, size - 1) != 0))
        memset(start, 0, size);
}

void block_clear(const struct block *block, char *start, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t head = round_up((uintptr_t)start, page) - (uintptr_t)start;
    size_t pages = size > head ? (size - head) / page * page : 0;
    bool is_in_file = block->extent ? block->extent->shared_fd >= 0 : block->kind == BLOCK_MAPPED;
    if (!pages || madvise(start + head, pages, is_in_file ? MADV_REMOVE : MADV_DONTNEED) != 0) {
        zero_if_written(start, size);
        return;
    }
    zero_if_written(start, head);
    zero_if_written(start + head + pages, size - head - pages);
}
