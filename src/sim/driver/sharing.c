/* Memory that belongs to someone else: another process's blocks (IPC), and external memory. */
#include "sim/driver/driver.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HOST_PAGE_BYTES = 4096,
    EVENT_INTERPROCESS = 4,
    EXTERNAL_OPAQUE_FD = 1
};

/* What an IPC handle holds: the exporter's file is opened through /proc. */
struct ticket {
    pid_t pid;
    int fd;
    uint64_t block_id;
    size_t offset, size;
};

/* Opening a handle again gives the same address, and needs one more close. */
struct opening {
    struct ticket ticket;
    unsigned count;
    struct block *block;
    LIST_ENTRY(opening) siblings;
};

struct external_memory {
    struct object object;
    int fd;
    size_t size;
};

static LIST_HEAD(, opening) openings;

static bool is_blank(const char *page)
{
    return page[0] == 0 && memcmp(page, page + 1, HOST_PAGE_BYTES - 1) == 0;
}

/* Moves an extent's contents into a file, which is then mapped at the same address. */
static bool share(struct extent *extent)
{
    int fd = memory_file(extent->size);
    bool ok = fd >= 0;
    for (size_t at = 0; ok && at < extent->size; at += HOST_PAGE_BYTES)
        ok = is_blank(extent->start + at) ||
             pwrite(fd, extent->start + at, HOST_PAGE_BYTES, (off_t)at) == HOST_PAGE_BYTES;
    if (ok && mmap(extent->start, extent->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                   0) != MAP_FAILED)
        extent->shared_fd = fd;
    else if (fd >= 0)
        close(fd);
    return extent->shared_fd >= 0;
}

static cu_status issue(struct ipc_handle *handle, struct ticket ticket)
{
    if (!handle)
        return CU_INVALID_VALUE;
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &ticket, sizeof ticket);
    return CU_OK;
}

static cu_status redeem(const struct ipc_handle *handle, struct ticket *ticket)
{
    memcpy(ticket, handle, sizeof *ticket);
    if (ticket->pid <= 0)
        return CU_INVALID_VALUE;
    return ticket->pid == getpid() ? CU_INVALID_CONTEXT : CU_OK;
}

cu_status ipc_export(struct ipc_handle *handle, void *address)
{
    const struct block *block = block_overlapping(address, 1);
    if (!block || block->kind != BLOCK_DEVICE)
        return CU_INVALID_VALUE;
    struct extent *extent = block->extent;
    if (extent->shared_fd < 0 && !share(extent))
        return CU_OPERATING_SYSTEM;
    return issue(handle, (struct ticket){getpid(), extent->shared_fd, block->id,
                                         (size_t)(block->start - extent->start), block->size});
}

/* Maps part of a file, whose offset need not be that of a page. */
static struct block *map_file(enum block_kind kind, int fd, size_t offset, size_t size,
                              void (*finish)(void *block))
{
    size_t lead = offset % (size_t)getpagesize();
    char *start =
        mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)(offset - lead));
    if (start == MAP_FAILED)
        return NULL;
    struct context *context = this_thread.context;
    return block_adopt(kind, start + lead, size, context->device, context, finish);
}

static void unmap_file(void *object)
{
    struct block *block = object;
    size_t lead = (uintptr_t)block->start % (size_t)getpagesize();
    munmap(block->start - lead, lead + block->size);
    block_forget(block);
}

static void finish_opening(void *object)
{
    struct opening *opening = ((struct block *)object)->source;
    LIST_REMOVE(opening, siblings);
    free(opening);
    unmap_file(object);
}

static struct opening *open_first_time(struct ticket ticket)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", ticket.pid, ticket.fd);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct block *block = map_file(BLOCK_IPC, fd, ticket.offset, ticket.size, finish_opening);
    close(fd);
    if (!block)
        return NULL;
    struct opening *opening = block->source = host_alloc(sizeof *opening);
    *opening = (struct opening){.ticket = ticket, .block = block};
    LIST_INSERT_HEAD(&openings, opening, siblings);
    return opening;
}

cu_status ipc_open(void **address, struct ipc_handle handle, unsigned flags)
{
    struct ticket ticket;
    cu_status status = address && flags <= 1 ? redeem(&handle, &ticket) : CU_INVALID_VALUE;
    if (status)
        return status;
    struct opening *opening = LIST_FIRST(&openings);
    while (opening && (memcmp(&opening->ticket, &ticket, sizeof ticket) != 0 ||
                       opening->block->object.context != this_thread.context))
        opening = LIST_NEXT(opening, siblings);
    if (!opening && !(opening = open_first_time(ticket)))
        return CU_INVALID_HANDLE;
    opening->count++;
    *address = opening->block->start;
    return CU_OK;
}

cu_status ipc_close(void *address)
{
    struct block *block = block_at(address);
    if (!block || block->kind != BLOCK_IPC)
        return CU_INVALID_VALUE;
    struct opening *opening = block->source;
    if (--opening->count == 0)
        object_destroy(block);
    return CU_OK;
}

cu_status ipc_export_event(struct ipc_handle *handle, struct event *event)
{
    if (!object_find(event, OBJECT_EVENT))
        return CU_INVALID_HANDLE;
    return issue(handle, (struct ticket){.pid = getpid()});
}

/* Every event is complete, so a new one behaves as the other process's would. */
cu_status ipc_open_event(struct event **event, struct ipc_handle handle)
{
    struct ticket ticket;
    cu_status status = redeem(&handle, &ticket);
    return status ? status : event_create(event, EVENT_INTERPROCESS | EVENT_DISABLE_TIMING);
}

static void finish_external(void *object)
{
    close(((struct external_memory *)object)->fd);
}

/* Any file that can be mapped stands for a graphics API's memory. The driver takes the descriptor.
 */
cu_status external_import(struct external_memory **imported,
                          const struct external_memory_source *source)
{
    if (!imported || !source || !source->size || source->type != EXTERNAL_OPAQUE_FD ||
        fcntl(source->fd, F_GETFD) < 0)
        return CU_INVALID_VALUE;
    struct external_memory *memory = *imported =
        object_create(sizeof *memory, OBJECT_EXTERNAL_MEMORY, this_thread.context, finish_external);
    memory->fd = source->fd;
    memory->size = source->size;
    return CU_OK;
}

cu_status external_map(void **address, struct external_memory *memory,
                       const struct external_buffer *buffer)
{
    if (!object_find(memory, OBJECT_EXTERNAL_MEMORY))
        return CU_INVALID_HANDLE;
    if (!address || !buffer || !buffer->size || buffer->size > memory->size ||
        buffer->offset > memory->size - buffer->size)
        return CU_INVALID_VALUE;
    struct block *block =
        map_file(BLOCK_EXTERNAL, memory->fd, buffer->offset, buffer->size, unmap_file);
    return block ? ANSWER(address, block->start) : CU_OPERATING_SYSTEM;
}

cu_status external_destroy(struct external_memory *memory)
{
    return object_destroy_handle(memory, OBJECT_EXTERNAL_MEMORY);
}
