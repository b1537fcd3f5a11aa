/* Virtual memory management. Physical memory is a stretch of a memory file, so that it can be
 * mapped twice or handed to another process. It belongs to no context. */
#include "sim/driver/driver.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NO_MEMORY (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct physical {
    struct object object;
    struct physical_properties properties;
    struct device *device;
    bool charged;
    unsigned handles, mappings;
    int fd;
    off_t offset;
    size_t size;
};

struct reservation {
    char *start;
    size_t size;
    LIST_ENTRY(reservation) siblings;
};

static LIST_HEAD(, reservation) reservations;

/* Memory that cannot be exported shares one file, so that it takes no descriptor of its own. */
static int common_fd = -1;
static off_t common_size;

static bool is_whole_pages(size_t size)
{
    return size && size % PAGE_BYTES == 0 && size <= SIZE_MAX / 4;
}

int memory_file(size_t size)
{
    int fd = memfd_create("cudasim", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, (off_t)size) == 0)
        return fd;
    close(fd);
    return -1;
}

static bool find_storage(struct physical *physical)
{
    if (physical->properties.share_by)
        return (physical->fd = memory_file(physical->size)) >= 0;
    if (common_fd < 0)
        common_fd = memory_file(0);
    if (ftruncate(common_fd, common_size + (off_t)physical->size) != 0)
        return false;
    physical->fd = common_fd;
    physical->offset = common_size;
    common_size += (off_t)physical->size;
    return true;
}

static void finish_physical(void *object)
{
    struct physical *physical = object;
    if (physical->charged) {
        device_unclaim(physical->device, physical->size);
        physical->device->physical_bytes -= physical->size;
    }
    if (physical->fd == common_fd)
        fallocate(common_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, physical->offset,
                  (off_t)physical->size);
    else if (physical->fd >= 0)
        close(physical->fd);
}

static struct physical *create(struct physical_properties properties, struct device *device,
                               size_t size)
{
    struct physical *physical =
        object_create(sizeof *physical, OBJECT_PHYSICAL, NULL, finish_physical);
    physical->properties = properties;
    physical->device = device;
    physical->handles = 1;
    physical->fd = -1;
    physical->size = size;
    return physical;
}

static bool is_held(const struct physical *physical)
{
    return object_find(physical, OBJECT_PHYSICAL) && physical->handles;
}

static void drop_if_unused(struct physical *physical)
{
    if (!physical->handles && !physical->mappings)
        object_destroy(physical);
}

cu_status physical_granularity(size_t *size, const struct physical_properties *properties, int kind)
{
    return properties && (kind == 0 || kind == 1) ? ANSWER(size, PAGE_BYTES) : CU_INVALID_VALUE;
}

cu_status physical_create(struct physical **created, size_t size,
                          const struct physical_properties *properties, unsigned long long flags)
{
    if (!created || !is_whole_pages(size) || !properties || !properties->location.type || flags)
        return CU_INVALID_VALUE;
    /* PyTorch asks for a fabric handle first, and takes a descriptor only if that is refused. */
    if (properties->share_by & ~SHARE_BY_FD)
        return CU_NOT_SUPPORTED;
    bool on_device = properties->location.type == LOCATION_DEVICE;
    struct device *device = device_at(on_device ? properties->location.id : 0);
    if (!device)
        return CU_INVALID_DEVICE;
    if (on_device && !device_claim(device, size))
        return CU_OUT_OF_MEMORY;
    struct physical *physical = create(*properties, device, size);
    physical->charged = on_device;
    device->physical_bytes += on_device ? size : 0;
    if (find_storage(physical))
        return ANSWER(created, physical);
    object_destroy(physical);
    return CU_OUT_OF_MEMORY;
}

cu_status physical_retain(struct physical **retained, void *address)
{
    const struct block *block = block_overlapping(address, 1);
    if (!retained || !block || block->kind != BLOCK_MAPPED)
        return CU_INVALID_VALUE;
    *retained = block->source;
    (*retained)->handles++;
    return CU_OK;
}

cu_status physical_release(struct physical *physical)
{
    if (!is_held(physical))
        return CU_INVALID_VALUE;
    physical->handles--;
    drop_if_unused(physical);
    return CU_OK;
}

cu_status physical_get_properties(struct physical_properties *properties, struct physical *physical)
{
    return is_held(physical) ? ANSWER(properties, physical->properties) : CU_INVALID_VALUE;
}

cu_status physical_export(void *fd, struct physical *physical, int share_by,
                          unsigned long long flags)
{
    if (!fd || !is_held(physical) || flags || share_by != SHARE_BY_FD ||
        !(physical->properties.share_by & SHARE_BY_FD))
        return CU_INVALID_VALUE;
    *(int *)fd = dup(physical->fd);
    return *(int *)fd < 0 ? CU_OPERATING_SYSTEM : CU_OK;
}

cu_status physical_import(struct physical **imported, void *descriptor, int share_by)
{
    int fd = (int)(intptr_t)descriptor;
    struct stat file;
    if (!imported || share_by != SHARE_BY_FD || fstat(fd, &file) != 0 ||
        !is_whole_pages((size_t)file.st_size))
        return CU_INVALID_VALUE;
    fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return CU_OPERATING_SYSTEM;
    struct physical_properties properties = {
        .type = 1, .share_by = SHARE_BY_FD, .location = {LOCATION_DEVICE, 0}};
    *imported = create(properties, device_at(0), (size_t)file.st_size);
    (*imported)->fd = fd;
    return CU_OK;
}

/* The wish is granted if those addresses are free. */
static char *reserve(void *wish, size_t size, size_t alignment)
{
    char *start = wish ? mmap(wish, size, PROT_NONE, NO_MEMORY, -1, 0) : MAP_FAILED;
    if (start == wish)
        return start;
    if (start != MAP_FAILED)
        munmap(start, size);
    start = mmap(NULL, size + alignment, PROT_NONE, NO_MEMORY, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)start, alignment) - (uintptr_t)start;
    if (before)
        munmap(start, before);
    munmap(start + before + size, alignment - before);
    return start + before;
}

cu_status addresses_reserve(void **address, size_t size, size_t alignment, void *wish,
                            unsigned long long flags)
{
    if (!address || !is_whole_pages(size) || alignment & (alignment - 1) || flags ||
        (uintptr_t)wish % PAGE_BYTES)
        return CU_INVALID_VALUE;
    char *start = reserve(wish, size, alignment > PAGE_BYTES ? alignment : PAGE_BYTES);
    if (!start)
        return CU_OUT_OF_MEMORY;
    struct reservation *reservation = host_alloc(sizeof *reservation);
    reservation->start = *address = start;
    reservation->size = size;
    LIST_INSERT_HEAD(&reservations, reservation, siblings);
    return CU_OK;
}

static struct reservation *reservation_around(const char *address)
{
    struct reservation *it = LIST_FIRST(&reservations);
    while (it && (uintptr_t)address - (uintptr_t)it->start >= it->size)
        it = LIST_NEXT(it, siblings);
    return it;
}

static bool is_reserved(const char *start, size_t size)
{
    for (const char *at = start; (size_t)(at - start) < size;) {
        const struct reservation *reservation = reservation_around(at);
        if (!reservation)
            return false;
        at = reservation->start + reservation->size;
    }
    return is_whole_pages(size) && (uintptr_t)start % PAGE_BYTES == 0;
}

cu_status addresses_free(void *address, size_t size)
{
    struct reservation *reservation = reservation_around(address);
    if (!reservation || reservation->start != address || reservation->size != size ||
        block_overlapping(address, size))
        return CU_INVALID_VALUE;
    munmap(address, size);
    LIST_REMOVE(reservation, siblings);
    free(reservation);
    return CU_OK;
}

static void finish_mapping(void *object)
{
    struct block *block = object;
    struct physical *physical = block->source;
    (void)mmap(block->start, block->size, PROT_NONE, NO_MEMORY | MAP_FIXED, -1, 0);
    physical->mappings--;
    drop_if_unused(physical);
    block_forget(block);
}

cu_status addresses_map(void *address, size_t size, size_t offset, struct physical *physical,
                        unsigned long long flags)
{
    if (flags || !is_held(physical) || !is_reserved(address, size) ||
        block_overlapping(address, size))
        return CU_INVALID_VALUE;
    if (offset || size != physical->size)
        return CU_NOT_SUPPORTED;
    if (mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, physical->fd,
             physical->offset) == MAP_FAILED)
        return CU_OUT_OF_MEMORY;
    block_adopt(BLOCK_MAPPED, address, size, physical->device, NULL, finish_mapping)->source =
        physical;
    physical->mappings++;
    return CU_OK;
}

static bool cuts_a_mapping(const char *address)
{
    const struct block *block = block_overlapping(address, 1);
    return block && block->start != address;
}

cu_status addresses_unmap(void *address, size_t size)
{
    if (!is_reserved(address, size) || cuts_a_mapping(address) ||
        cuts_a_mapping((char *)address + size))
        return CU_INVALID_VALUE;
    for (struct block *block; (block = block_overlapping(address, size));)
        object_destroy(block);
    return CU_OK;
}

/* Mapped memory is always accessible here. */
cu_status addresses_set_access(void *address, size_t size, const struct access *access,
                               size_t count)
{
    return access && count && is_reserved(address, size) && block_covers(address, size)
               ? CU_OK
               : CU_INVALID_VALUE;
}
