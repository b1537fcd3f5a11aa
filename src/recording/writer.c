#include "recording/writer.h"

#include "common/util.h"
#include "recording/identity.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LEAST_GROWTH = 128 * 1024
};

_Static_assert(sizeof(struct rec_header) <= REC_HEADER_SIZE, "the header has outgrown its room");
_Static_assert((int)TABLE_COUNT <= (int)REC_MAX_TABLES, "the header has no room for another table");

/* One mapping. It starts at a page boundary, so it may overlap the end of the one before. */
struct writer_extent {
    struct writer_extent *older;
    char *mapping;
    size_t length;
    char *start;     /* where its own part begins, */
    uint64_t offset; /* and where that is in the recording */
};

/* Blocks are allocated before they are mapped, or a full disk would raise SIGBUS at a store; the
 * limit is checked first, or that would raise SIGXFSZ. */
static char *map_file(int descriptor, uint64_t offset, size_t length)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || offset + length > limit.rlim_cur)
        return MAP_FAILED;
    int status;
    do
        status = posix_fallocate(descriptor, (off_t)offset, (off_t)length);
    while (status == EINTR);
    if (status != 0)
        return MAP_FAILED;
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
}

static char *map_memory(size_t length)
{
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* -1 if the path no longer leads to this recording. */
static int reopen(const struct writer *writer)
{
    int descriptor = open(writer->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (descriptor >= 0 && (fstat(descriptor, &status) != 0 || status.st_dev != writer->device ||
                            status.st_ino != writer->inode)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool extend(struct writer *writer, int descriptor)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint64_t offset = writer->header ? writer->header->size : 0;
    size_t overlap = offset % page, length = roundup(MAX(LEAST_GROWTH, offset / 16), page);
    char *mapping = descriptor >= 0 ? map_file(descriptor, offset - overlap, length) : MAP_FAILED;
    if (mapping == MAP_FAILED) {
        if (writer->in_file && writer->header)
            __atomic_fetch_or(&writer->header->flags, REC_ABANDONED, __ATOMIC_RELEASE);
        writer->in_file = false;
        mapping = map_memory(length);
    }
    if (mapping == MAP_FAILED)
        return false;
    struct writer_extent *extent = malloc(sizeof *extent);
    if (!extent) {
        munmap(mapping, length);
        return false;
    }
    /* A forked child must neither write to its parent's file nor keep its lock alive. */
    madvise(mapping, length, MADV_DONTFORK);
    *extent = (struct writer_extent){writer->extents, mapping, length, mapping + overlap, offset};
    writer->extents = extent;
    writer->next = extent->start;
    writer->left = length - overlap;
    return true;
}

static void *take_room(struct writer *writer, size_t size)
{
    if (size > writer->left) {
        /* The thread holds the ledger's lock, and must not be cancelled with it. */
        int cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        int descriptor = writer->in_file ? reopen(writer) : -1;
        bool extended = extend(writer, descriptor);
        if (descriptor >= 0)
            close(descriptor);
        pthread_setcancelstate(cancel_state, NULL);
        if (!extended)
            return NULL;
    }
    writer->next += size;
    writer->left -= size;
    return writer->next - size;
}

static bool add_chunk(struct writer *writer, enum rec_table id)
{
    struct writer_table *table = &writer->tables[id];
    if (powerof2(table->chunk_count)) {
        char **chunks =
            reallocarray((void *)table->chunks, MAX(1, 2 * table->chunk_count), sizeof *chunks);
        if (!chunks)
            return false;
        table->chunks = chunks;
    }
    struct rec_chunk head = {id, rec_record_size(id), 1U << writer_shift(id), 0};
    size_t size = sizeof head + (size_t)head.record_size * head.capacity;
    struct rec_chunk *chunk = take_room(writer, size);
    if (!chunk)
        return false;
    *chunk = head;
    table->chunks[table->chunk_count++] = (char *)(chunk + 1);
    __atomic_store_n(&writer->header->size, writer->header->size + size, __ATOMIC_RELEASE);
    return true;
}

uint32_t writer_add(struct writer *writer, enum rec_table id, uint32_t count)
{
    struct writer_table *table = &writer->tables[id];
    uint64_t capacity = UINT64_C(1) << writer_shift(id), first = MAX(writer_count(writer, id), 1);
    if (first % capacity + count > capacity)
        first = roundup(first, capacity);
    if (count > capacity || first + count > UINT32_MAX)
        return 0;
    while (first + count > table->chunk_count * capacity)
        if (!add_chunk(writer, id))
            return 0;
    __atomic_store_n(&writer->header->counts[id], (uint32_t)(first + count), __ATOMIC_RELEASE);
    return (uint32_t)first;
}

void writer_put(struct writer *writer, enum rec_table table, uint32_t index, const void *record)
{
    uint32_t *sequence = writer_at(writer, table, index);
    record_begin(sequence);
    memcpy(sequence + 1, (const uint32_t *)record + 1, rec_record_size(table) - sizeof *sequence);
    record_end(sequence);
}

uint32_t writer_append(struct writer *writer, enum rec_table table, const void *record)
{
    uint32_t index = writer_add(writer, table, 1);
    if (index)
        writer_put(writer, table, index, record);
    return index;
}

uint32_t writer_text(struct writer *writer, const char *text)
{
    size_t length = strnlen(text, REC_MAX_TEXT - 1);
    uint32_t offset = writer_add(writer, TABLE_TEXT, (uint32_t)length + 1);
    if (offset)
        memcpy(writer_at(writer, TABLE_TEXT, offset), text, length);
    return offset;
}

/* The mapping keeps the file's description open, and with it the lock, until the image ends.
 * Some kernels drop the lock at close, so it is tried. */
static bool lock_has_held(const struct writer *writer)
{
    int descriptor = writer->in_file ? reopen(writer) : -1;
    if (descriptor < 0)
        return false;
    bool held = identity_is_locked(descriptor);
    close(descriptor);
    return held;
}

bool writer_open(struct writer *writer, int descriptor, const char *path)
{
    memset(writer, 0, sizeof *writer);
    struct stat status;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0) {
        snprintf(writer->path, sizeof writer->path, "%s", path);
        writer->in_file = true;
        writer->device = status.st_dev;
        writer->inode = status.st_ino;
        flock(descriptor, LOCK_EX | LOCK_NB);
    }
    bool extended = extend(writer, writer->in_file ? descriptor : -1);
    if (descriptor >= 0)
        close(descriptor);
    if (!extended)
        return false;
    struct rec_header *header = writer->header = take_room(writer, REC_HEADER_SIZE);
    *header = (struct rec_header){.version = REC_VERSION, .size = REC_HEADER_SIZE, .rank = -1};
    header->flags = lock_has_held(writer) ? REC_LOCKED : 0;
    identity_of_self(header);
    memcpy(header->magic, REC_MAGIC, sizeof header->magic);
    return true;
}

void writer_close(struct writer *writer)
{
    for (size_t id = 0; id < TABLE_COUNT; id++)
        free((void *)writer->tables[id].chunks);
    while (writer->extents) {
        struct writer_extent *extent = writer->extents;
        writer->extents = extent->older;
        munmap(extent->mapping, extent->length);
        free(extent);
    }
}

struct rec_header *writer_copy(const struct writer *writer)
{
    uint64_t end = writer->header->size;
    char *copy = map_memory(end);
    if (copy == MAP_FAILED)
        return NULL;
    for (const struct writer_extent *extent = writer->extents; extent; extent = extent->older) {
        memcpy(copy + extent->offset, extent->start, end - extent->offset);
        end = extent->offset;
    }
    struct rec_header *header = (void *)copy;
    header->flags &= ~(uint32_t)(REC_ABANDONED | REC_LOCKED);
    return header;
}
