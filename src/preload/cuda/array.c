#include "preload/cuda/array.h"

#include "common/util.h"
#include "preload/cuda/handle.h"
#include "preload/driver/driver.h"

/* CUDA_ARRAY_DESCRIPTOR and CUDA_ARRAY3D_DESCRIPTOR */
struct flat_shape {
    size_t width, height;
    unsigned format, channels;
};

struct shape {
    size_t width, height, depth;
    unsigned format, channels, flags;
};

enum {
    LAYERED = 0x01,
    CUBEMAP = 0x04,
    SPARSE = 0x40,
    DEFERRED_MAPPING = 0x80
};

/* clang-format off */
static const struct format {
    uint8_t code;
    uint8_t bits;     /* of one channel, or on average of one element */
    bool per_channel;
} formats[] = {
    /* integers and floats */
    {0x01, 8, true}, {0x02, 16, true}, {0x03, 32, true}, {0x08, 8, true}, {0x09, 16, true},
    {0x0a, 32, true}, {0x10, 16, true}, {0x20, 32, true},
    /* normalised integers */
    {0xc0, 8, true}, {0xc1, 8, true}, {0xc2, 8, true}, {0xc3, 16, true}, {0xc4, 16, true},
    {0xc5, 16, true}, {0xc6, 8, true}, {0xc7, 8, true}, {0xc8, 8, true}, {0xc9, 16, true},
    {0xca, 16, true}, {0xcb, 16, true}, {0x50, 32, false},
    /* block-compressed: BC1 and BC4; the others take the default */
    {0x91, 4, false}, {0x92, 4, false}, {0x97, 4, false}, {0x98, 4, false},
    /* video: NV12, P010, P016, NV16, P210, P216, YUY2, Y210, Y216, AYUV, Y410, Y416, Y444 */
    {0xb0, 12, false}, {0x9f, 24, false}, {0xa1, 24, false}, {0xa2, 16, false}, {0xa3, 32, false},
    {0xa4, 32, false}, {0xa5, 16, false}, {0xa6, 32, false}, {0xa7, 32, false}, {0xa8, 32, false},
    {0xa9, 32, false}, {0xb1, 64, false}, {0xb2, 24, false}, {0xb3, 48, false}, {0xb4, 24, false},
    {0xb5, 48, false},
    /* YUV: packed, then semi-planar and planar, each as 4:2:0, 4:2:2 and 4:4:4 in 8 and 16 bits */
    {0x51, 16, false}, {0x52, 32, false}, {0x53, 12, false}, {0x54, 24, false}, {0x55, 16, false},
    {0x56, 32, false}, {0x57, 24, false}, {0x58, 48, false}, {0x59, 12, false}, {0x5a, 24, false},
    {0x5b, 16, false}, {0x5c, 32, false}, {0x5d, 24, false}, {0x5e, 48, false},
};
/* clang-format on */

static uint64_t element_bits(const struct shape *shape)
{
    for (const struct format *it = formats; it < formats + COUNT_OF(formats); it++)
        if (it->code == shape->format)
            return (uint64_t)it->bits * (it->per_channel ? shape->channels : 1);
    return 8;
}

/* The driver stops at the level of one element, however many were asked for. Sparse arrays get
 * their memory later, from handles that are counted already. */
static uint64_t bytes_of(const struct shape *shape, unsigned levels)
{
    if (!shape || shape->flags & (SPARSE | DEFERRED_MAPPING))
        return 0;
    bool has_layers = shape->flags & (LAYERED | CUBEMAP);
    uint64_t layers = has_layers ? MAX(shape->depth, 1) : 1;
    uint64_t depth = has_layers ? 1 : shape->depth;
    uint64_t elements = 0;
    for (unsigned level = 0; level < MIN(MAX(levels, 1), 64); level++) {
        uint64_t in_level =
            MAX(shape->width >> level, 1) * MAX(shape->height >> level, 1) * MAX(depth >> level, 1);
        elements += in_level;
        if (in_level == 1)
            break;
    }
    return elements * layers * element_bits(shape) / 8;
}

uint64_t array_element_bytes(void *array)
{
    struct shape shape;
    if (DRIVER(cuArray3DGetDescriptor_v2, (struct shape *, void *), &shape, array) != CUDA_SUCCESS)
        return 0;
    return element_bits(&shape) / 8;
}

static CUresult on_create_flat(const struct call *call, void **made, const struct flat_shape *flat)
{
    struct allocation a = {.call = call, .resource = RESOURCE_ARRAY};
    if (flat)
        a.size = bytes_of(
            &(struct shape){flat->width, flat->height, 0, flat->format, flat->channels, 0}, 1);
    while (alloc_attempt(&a))
        a.status = REAL(call, (void **, const struct flat_shape *))(made, flat);
    return alloc_end(&a, a.status ? 0 : (uintptr_t)*made);
}

static CUresult on_create(const struct call *call, void **made, const struct shape *shape)
{
    struct allocation a = {.call = call, .resource = RESOURCE_ARRAY, .size = bytes_of(shape, 1)};
    while (alloc_attempt(&a))
        a.status = REAL(call, (void **, const struct shape *))(made, shape);
    return alloc_end(&a, a.status ? 0 : (uintptr_t)*made);
}

static CUresult on_create_mipmap(const struct call *call, void **made, const struct shape *shape,
                                 unsigned levels)
{
    struct allocation a = {
        .call = call, .resource = RESOURCE_ARRAY, .size = bytes_of(shape, levels)};
    while (alloc_attempt(&a))
        a.status = REAL(call, (void **, const struct shape *, unsigned))(made, shape, levels);
    return alloc_end(&a, a.status ? 0 : (uintptr_t)*made);
}

/* clang-format off */
HOOK(cuArrayCreate_v2, 0, on_create_flat, (void **made, const struct flat_shape *flat), (made, flat))
HOOK(cuArray3DCreate_v2, 0, on_create, (void **made, const struct shape *shape), (made, shape))
HOOK(cuMipmappedArrayCreate, 0, on_create_mipmap,
     (void **made, const struct shape *shape, unsigned levels), (made, shape, levels))
/* Its bytes are the external memory's, so it has none of its own. */
HOOK_MAKES(cuExternalMemoryGetMappedMipmappedArray, ARRAY, WITH_CONTEXT,
           (void **made, void *memory, void *part), (made, memory, part))
HOOK_DESTROYS(cuArrayDestroy, ARRAY)
HOOK_DESTROYS(cuMipmappedArrayDestroy, ARRAY)
