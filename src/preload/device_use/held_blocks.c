#include "preload/device_use/held_blocks.h"

#include "common/lock.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    MOST_QUEUES = 64,
    PAGE_BYTES = 2 << 20,
    /* Small blocks share pages, and one of them keeps its whole page from the driver. So a queue
     * is limited in pages too: to those of its budget, and these. */
    SPARE_PAGES = 4,
    LEAST_BYTES = 512, /* The driver rounds a block up to this. */
};

struct node {
    struct held_block block;
    struct node *prev, *next;
};

struct queue {
    CUcontext context;
    struct node *entries; /* oldest first; null if the queue is vacant */
    uint64_t bytes, pages;
};

/* The lock ranks before the ledger's, and is never held across a call of the driver's. */
static struct {
    struct lock lock;
    void *tree; /* of entries, by address */
    struct queue queues[MOST_QUEUES];
    _Atomic uint64_t count, managed;
    _Atomic bool was_used;
} held;

#define EACH_QUEUE(queue) \
    for (struct queue *queue = held.queues; queue < held.queues + MOST_QUEUES; queue++)

bool held_ever(void)
{
    return held.was_used;
}

bool held_any(void)
{
    return held.count != 0;
}

bool held_any_managed(void)
{
    return held.managed != 0;
}

/* Blocks that overlap are equal. */
static int compare(const void *a, const void *b)
{
    const struct held_block *left = a, *right = b;
    if (left->address + left->size <= right->address)
        return -1;
    return left->address >= right->address + right->size;
}

static struct node *overlapping(uint64_t address, uint64_t size)
{
    struct held_block range = {.address = address, .size = size};
    struct node **found = (struct node **)tfind(&range, &held.tree, compare);
    return found ? *found : NULL;
}

static uint64_t first_page(const struct held_block *block)
{
    return block->address / PAGE_BYTES;
}

static uint64_t last_page(const struct held_block *block)
{
    return (block->address + block->size - 1) / PAGE_BYTES;
}

/* The block's pages on which no block of the tree lies. The block itself must not be in it. */
static uint64_t own_pages(const struct held_block *block)
{
    uint64_t first = first_page(block), last = last_page(block);
    return last - first + 1 - (overlapping(first * PAGE_BYTES, PAGE_BYTES) != NULL) -
           (last != first && overlapping(last * PAGE_BYTES, PAGE_BYTES));
}

/* With none, a vacant queue if there is one. */
static struct queue *queue_of(CUcontext context)
{
    struct queue *vacant = NULL;
    EACH_QUEUE(queue)
    {
        if (queue->entries && queue->context == context)
            return queue;
        if (!queue->entries && !vacant)
            vacant = queue;
    }
    if (vacant)
        *vacant = (struct queue){.context = context};
    return vacant;
}

static bool insert(struct node *entry)
{
    struct queue *queue = queue_of(entry->block.context);
    uint64_t pages = own_pages(&entry->block);
    if (!queue || overlapping(entry->block.address, entry->block.size) ||
        !tsearch(entry, &held.tree, compare))
        return false;
    DL_APPEND(queue->entries, entry);
    queue->bytes += MAX(entry->block.size, LEAST_BYTES);
    queue->pages += pages;
    held.count++;
    held.managed += entry->block.resource == RESOURCE_MANAGED;
    held.was_used = true;
    return true;
}

bool held_add(const struct held_block *block)
{
    struct node *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    entry->block = *block;
    lock_take(&held.lock);
    bool is_added = insert(entry);
    lock_release(&held.lock);
    if (!is_added)
        free(entry);
    return is_added;
}

bool held_find(uint64_t address, struct held_block *found)
{
    if (!held_any())
        return false;
    lock_take(&held.lock);
    const struct node *entry = overlapping(address, 1);
    if (entry)
        *found = entry->block;
    lock_release(&held.lock);
    return entry != NULL;
}

static struct held_block take_out(struct queue *queue, struct node *entry)
{
    struct held_block block = entry->block;
    tdelete(entry, &held.tree, compare);
    DL_DELETE(queue->entries, entry);
    free(entry);
    queue->bytes -= MAX(block.size, LEAST_BYTES);
    queue->pages -= MIN(queue->pages, own_pages(&block));
    held.count--;
    held.managed -= block.resource == RESOURCE_MANAGED;
    return block;
}

/* The newest block always stays, so that a budget below the driver's rounding still holds one. */
bool held_take_excess(CUcontext context, uint64_t budget, struct held_block *taken)
{
    lock_take(&held.lock);
    struct queue *queue = queue_of(context);
    bool is_over = queue && queue->entries && queue->entries->next &&
                   (queue->bytes > budget || queue->pages > budget / PAGE_BYTES + SPARE_PAGES);
    if (is_over)
        *taken = take_out(queue, queue->entries);
    lock_release(&held.lock);
    return is_over;
}

bool held_take(bool (*wanted)(const struct held_block *block), struct held_block *taken)
{
    struct node *entry = NULL;
    lock_take(&held.lock);
    EACH_QUEUE(queue)
    {
        for (entry = queue->entries; entry && !wanted(&entry->block);)
            entry = entry->next;
        if (entry) {
            *taken = take_out(queue, entry);
            break;
        }
    }
    lock_release(&held.lock);
    return entry != NULL;
}

void held_end_context(CUcontext context)
{
    struct node *entry, *next;
    lock_take(&held.lock);
    struct queue *queue = queue_of(context);
    DL_FOREACH_SAFE (queue ? queue->entries : NULL, entry, next) {
        entry->block.may_be_in_use = false;
        if (!entry->block.outlives_context)
            take_out(queue, entry);
    }
    lock_release(&held.lock);
}

static bool is_only_held(uint64_t page, uint64_t *last_counted)
{
    bool is_new = page != *last_counted;
    *last_counted = page;
    return is_new && !ledger_has_block_in(tracer.ledger, page * PAGE_BYTES, PAGE_BYTES);
}

/* twalk has no argument for these. The lock guards them. */
static struct {
    int device;
    uint64_t pages, last_counted, bytes;
} tally;

/* The walk goes by address, so the blocks of one page follow each other. */
static void tally_pages(const void *node, VISIT visit, int depth)
{
    (void)depth;
    const struct held_block *block = *(const struct held_block *const *)node;
    if ((visit != postorder && visit != leaf) || block->device != tally.device ||
        block->resource != RESOURCE_DEVICE || block->outlives_context)
        return;
    uint64_t first = first_page(block), last = last_page(block);
    tally.bytes += (block->size + LEAST_BYTES - 1) / LEAST_BYTES * LEAST_BYTES;
    tally.pages += is_only_held(first, &tally.last_counted);
    tally.pages += is_only_held(last, &tally.last_counted);
    tally.pages += last > first ? last - first - 1 : 0;
}

static uint64_t measure(int device, bool in_pages)
{
    if (!held_any())
        return 0;
    lock_take(&held.lock);
    tally.device = device;
    tally.pages = tally.last_counted = tally.bytes = 0;
    twalk(held.tree, tally_pages);
    uint64_t bytes = in_pages ? tally.pages * PAGE_BYTES : tally.bytes;
    lock_release(&held.lock);
    return bytes;
}

uint64_t held_charge(int device)
{
    return measure(device, true);
}

/* The simulator lets a program have all of its memory, so it counts blocks here and not pages. */
uint64_t held_from_free_memory(int device)
{
    return held_any() ? measure(device, !(tracer.writer.header->flags & REC_SIMULATED)) : 0;
}

static void forget_held_blocks(void)
{
    memset(&held, 0, sizeof held);
}
ON_EVENT(PROCESS_FORKED, forget_held_blocks);
