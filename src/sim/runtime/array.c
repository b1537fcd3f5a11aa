/* Arrays: the runtime describes an element by its channels' bits, the driver by a format. */
#include "sim/runtime/runtime.h"

static const struct {
    int kind;
    int format;
} formats[] = {
    {CHANNEL_SIGNED, FORMAT_S8},   {CHANNEL_SIGNED, FORMAT_S16},   {CHANNEL_SIGNED, FORMAT_S32},
    {CHANNEL_UNSIGNED, FORMAT_U8}, {CHANNEL_UNSIGNED, FORMAT_U16}, {CHANNEL_UNSIGNED, FORMAT_U32},
    {CHANNEL_FLOAT, FORMAT_HALF},  {CHANNEL_FLOAT, FORMAT_FLOAT},
};

RUNTIME_API struct channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind)
{
    return (struct channels){{x, y, z, w}, kind};
}

static cu_status to_shape(const struct channels *channels, struct extent_3d extent, unsigned flags,
                          struct array_shape *shape)
{
    if (!channels)
        return CU_INVALID_VALUE;
    if (channels->kind > CHANNEL_NONE)
        return backdoor->unsupported("cudaMallocArray (this format)");
    *shape = (struct array_shape){extent.width, extent.height, extent.depth, 0, 0, flags};
    for (size_t i = 0; i < SIM_COUNT(channels->bits) && channels->bits[i]; i++, shape->channels++)
        if (channels->bits[i] != channels->bits[0])
            return CU_INVALID_CHANNELS;
    for (size_t i = 0; i < SIM_COUNT(formats); i++)
        if (formats[i].kind == channels->kind &&
            (int)format_bytes(formats[i].format) * 8 == channels->bits[0])
            shape->format = formats[i].format;
    return shape->format && shape->channels != 3 ? CU_OK : CU_INVALID_CHANNELS;
}

static struct channels to_channels(const struct array_shape *shape)
{
    struct channels channels = {0};
    for (unsigned i = 0; i < shape->channels; i++)
        channels.bits[i] = (int)format_bytes(shape->format) * 8;
    for (size_t i = 0; i < SIM_COUNT(formats); i++)
        if (formats[i].format == shape->format)
            channels.kind = formats[i].kind;
    return channels;
}

cu_status array_alloc_3d(struct array **array, const struct channels *channels,
                         struct extent_3d extent, unsigned flags)
{
    struct array_shape shape;
    cu_status status = to_shape(channels, extent, flags, &shape);
    return status ? status : cu->cuArray3DCreate_v2(array, &shape);
}

cu_status array_alloc(struct array **array, const struct channels *channels, size_t width,
                      size_t height, unsigned flags)
{
    return array_alloc_3d(array, channels, (struct extent_3d){width, height, 0}, flags);
}

cu_status array_alloc_mipmap(struct mipmap **mipmap, const struct channels *channels,
                             struct extent_3d extent, unsigned levels, unsigned flags)
{
    struct array_shape shape;
    cu_status status = to_shape(channels, extent, flags, &shape);
    return status ? status : cu->cuMipmappedArrayCreate(mipmap, &shape, levels);
}

cu_status array_free(struct array *array)
{
    return array ? cu->cuArrayDestroy(array) : CU_OK;
}

cu_status array_free_mipmap(struct mipmap *mipmap)
{
    return mipmap ? cu->cuMipmappedArrayDestroy(mipmap) : CU_OK;
}

cu_status array_info(struct channels *channels, struct extent_3d *extent, unsigned *flags,
                     struct array *array)
{
    struct array_shape shape;
    cu_status status = cu->cuArray3DGetDescriptor_v2(&shape, array);
    if (status)
        return status;
    if (channels)
        *channels = to_channels(&shape);
    if (extent)
        *extent = (struct extent_3d){shape.width, shape.height, shape.depth};
    if (flags)
        *flags = shape.flags;
    return CU_OK;
}

cu_status array_channels(struct channels *channels, struct array *array)
{
    return channels ? array_info(channels, NULL, NULL, array) : CU_INVALID_VALUE;
}
