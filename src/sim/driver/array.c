/* Arrays and mipmaps, stored row by row, and the texture and surface objects that view memory. */
#include "sim/driver/driver.h"

#include <string.h>

enum {
    MAX_LEVELS = 32,
    MAX_EXTENT = 1 << 17,
    MAX_VIEWS = 1 << 20
};

struct array {
    struct object object;
    struct array_shape shape;
    struct block *storage;
    bool is_level;
};

struct mipmap {
    struct object object;
    unsigned count;
    struct array *levels[MAX_LEVELS];
};

static size_t at_least_one(size_t size)
{
    return size ? size : 1;
}

static struct rows layout(const struct array_shape *shape)
{
    size_t pitch = shape->width * shape->channels * format_bytes(shape->format);
    return (struct rows){NULL, pitch, pitch * at_least_one(shape->height)};
}

static cu_status check_shape(const struct array_shape *shape)
{
    if (!shape || !shape->width || shape->width > MAX_EXTENT || shape->height > MAX_EXTENT ||
        shape->depth > MAX_EXTENT ||
        (shape->channels != 1 && shape->channels != 2 && shape->channels != 4))
        return CU_INVALID_VALUE;
    return format_bytes(shape->format) ? CU_OK
                                       : observer_unsupported("cuArray3DCreate (this format)");
}

/* A context ends its objects newest first, so an array goes before its storage, and a mipmap
 * before its levels. */
static void finish_array(void *object)
{
    object_destroy(((struct array *)object)->storage);
}

cu_status array_create(struct array **created, const struct array_shape *shape)
{
    cu_status status = created ? check_shape(shape) : CU_INVALID_VALUE;
    if (status)
        return status;
    size_t size = layout(shape).slice_pitch * at_least_one(shape->depth);
    struct block *storage = block_create(BLOCK_INTERNAL, size, this_thread.context);
    if (!storage)
        return CU_OUT_OF_MEMORY;
    struct array *array = *created =
        object_create(sizeof *array, OBJECT_ARRAY, this_thread.context, finish_array);
    array->shape = *shape;
    array->storage = storage;
    return CU_OK;
}

cu_status array_create_2d(struct array **created, const struct array_shape_2d *flat)
{
    if (!flat)
        return CU_INVALID_VALUE;
    struct array_shape shape = {flat->width, flat->height, 0, flat->format, flat->channels, 0};
    return array_create(created, &shape);
}

cu_status array_get_shape(struct array_shape *shape, struct array *array)
{
    return object_find(array, OBJECT_ARRAY) ? ANSWER(shape, array->shape) : CU_INVALID_HANDLE;
}

cu_status array_rows(struct array *array, struct rows *rows, size_t *depth)
{
    if (!object_find(array, OBJECT_ARRAY))
        return CU_INVALID_HANDLE;
    *rows = layout(&array->shape);
    rows->start = array->storage->start;
    *depth = at_least_one(array->shape.depth);
    return CU_OK;
}

cu_status array_destroy(struct array *array)
{
    if (!object_find(array, OBJECT_ARRAY))
        return array && !object_find(array, OBJECT_MIPMAP) ? CU_CONTEXT_DESTROYED
                                                           : CU_INVALID_HANDLE;
    if (!array->is_level)
        object_destroy(array);
    return CU_OK;
}

static size_t halve(size_t size)
{
    return size > 1 ? size / 2 : size;
}

/* False if the shape is already the smallest. Layers and a cube's faces keep their number. */
static bool shrink(struct array_shape *shape)
{
    struct array_shape before = *shape;
    shape->width = halve(shape->width);
    shape->height = halve(shape->height);
    if (!(shape->flags & (ARRAY_LAYERED | ARRAY_CUBEMAP)))
        shape->depth = halve(shape->depth);
    return shape->width != before.width || shape->height != before.height ||
           shape->depth != before.depth;
}

static void finish_mipmap(void *object)
{
    struct mipmap *mipmap = object;
    for (unsigned i = 0; i < mipmap->count; i++)
        object_destroy(mipmap->levels[i]);
}

cu_status mipmap_create(struct mipmap **created, const struct array_shape *largest, unsigned levels)
{
    if (!created || !largest)
        return CU_INVALID_VALUE;
    struct array_shape shape = *largest;
    struct mipmap made = {0};
    do {
        cu_status status = array_create(&made.levels[made.count], &shape);
        if (status) {
            finish_mipmap(&made);
            return status;
        }
        made.levels[made.count++]->is_level = true;
    } while (made.count < levels && shrink(&shape));
    struct mipmap *mipmap = *created =
        object_create(sizeof *mipmap, OBJECT_MIPMAP, this_thread.context, finish_mipmap);
    made.object = mipmap->object;
    *mipmap = made;
    return CU_OK;
}

cu_status mipmap_level(struct array **array, struct mipmap *mipmap, unsigned level)
{
    if (!object_find(mipmap, OBJECT_MIPMAP))
        return CU_INVALID_HANDLE;
    return level < mipmap->count ? ANSWER(array, mipmap->levels[level]) : CU_INVALID_VALUE;
}

cu_status mipmap_destroy(struct mipmap *mipmap)
{
    return object_destroy_handle(mipmap, OBJECT_MIPMAP);
}

/* As on a GPU, a view is a small number, which means something only in its context. */
static cu_status create_view(uint64_t *view, const struct resource *resource, char **taken)
{
    if (!view || !resource)
        return CU_INVALID_VALUE;
    bool exists = block_overlapping(resource->target, 1);
    if (resource->type == RESOURCE_ARRAY || resource->type == RESOURCE_MIPMAP)
        exists = object_find(resource->target,
                             resource->type == RESOURCE_ARRAY ? OBJECT_ARRAY : OBJECT_MIPMAP);
    if (!exists)
        return CU_INVALID_VALUE;
    if (!*taken)
        *taken = host_alloc(MAX_VIEWS);
    char *slot = memchr(*taken, false, MAX_VIEWS);
    if (!slot)
        return CU_OUT_OF_MEMORY;
    *slot = true;
    *view = (uint64_t)(slot - *taken) + 1;
    return CU_OK;
}

/* A number that is not in use is let pass. */
static cu_status destroy_view(uint64_t view, char **taken)
{
    if (*taken && view - 1 < MAX_VIEWS)
        (*taken)[view - 1] = false;
    return CU_OK;
}

cu_status texture_create(uint64_t *texture, const struct resource *resource, const void *sampling,
                         const void *format)
{
    (void)format;
    return sampling ? create_view(texture, resource, &this_thread.context->textures)
                    : CU_INVALID_VALUE;
}

cu_status texture_destroy(uint64_t texture)
{
    return destroy_view(texture, &this_thread.context->textures);
}

cu_status surface_create(uint64_t *surface, const struct resource *resource)
{
    return create_view(surface, resource, &this_thread.context->surfaces);
}

cu_status surface_destroy(uint64_t surface)
{
    return destroy_view(surface, &this_thread.context->surfaces);
}
