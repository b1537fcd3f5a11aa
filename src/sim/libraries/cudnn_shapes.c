/* cuDNN's descriptors of tensors, filters, convolutions and pooling. Programs read them back, and
 * size their buffers by them. */
#include "sim/libraries/cudnn.h"

#include <string.h>

enum {
    CHANNELS_LAST = 1,
    NORMALIZE_PER_ACTIVATION = 0
};

/* A convolution's or a pooling's. A convolution takes the size of its window from its filter. */
struct window {
    int rank;
    int sizes[MAX_RANK], padding[MAX_RANK], strides[MAX_RANK], dilation[MAX_RANK];
};
_Static_assert(sizeof(struct window) <= DESCRIPTOR_BYTES, "a window fits in a descriptor");

size_t element_bytes(int type)
{
    /* float, double, half, int8, int32, int8x4, uint8, uint8x4, int8x32, bfloat16, int64 */
    static const uint8_t bytes[] = {4, 8, 2, 1, 4, 1, 1, 1, 1, 2, 8};
    return (size_t)type < SIM_COUNT(bytes) ? bytes[type] : 1;
}

static bool is_rank(int rank)
{
    return rank >= 1 && rank <= MAX_RANK;
}

static void copy_ints(int *to, const int *from, int count)
{
    if (to && from && count > 0)
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void scatter(const int *from, int *const to[4])
{
    for (int i = 0; i < 4; i++)
        copy_ints(to[i], &from[i], 1);
}

int tensor_set_packed(struct tensor *tensor, int format, int type, int rank, const int *sizes)
{
    if (!tensor || !sizes || !is_rank(rank))
        return statuses.bad_value;
    *tensor = (struct tensor){.type = type, .format = format, .rank = rank};
    copy_ints(tensor->sizes, sizes, rank);
    bool channels_last = format == CHANNELS_LAST && rank > 1;
    unsigned stride = channels_last ? (unsigned)sizes[1] : 1;
    for (int i = rank - 1; i >= 0; i--) {
        bool is_innermost = channels_last && i == 1;
        tensor->strides[i] = is_innermost ? 1 : (int)stride;
        stride *= is_innermost ? 1 : (unsigned)sizes[i];
    }
    return 0;
}

SIM_EXPORT int cudnnSetTensorNdDescriptorEx(struct tensor *tensor, int format, int type, int rank,
                                            const int *sizes)
{
    return tensor_set_packed(tensor, format, type, rank, sizes);
}

SIM_EXPORT int cudnnSetTensorNdDescriptor(struct tensor *tensor, int type, int rank,
                                          const int *sizes, const int *strides)
{
    int status = tensor_set_packed(tensor, 0, type, rank, sizes);
    if (!status)
        copy_ints(tensor->strides, strides, rank);
    return status;
}

SIM_EXPORT int cudnnSetTensor4dDescriptor(struct tensor *tensor, int format, int type, int n, int c,
                                          int h, int w)
{
    return tensor_set_packed(tensor, format, type, 4, (int[]){n, c, h, w});
}

SIM_EXPORT int cudnnSetTensor4dDescriptorEx(struct tensor *tensor, int type, int n, int c, int h,
                                            int w, int n_step, int c_step, int h_step, int w_step)
{
    return cudnnSetTensorNdDescriptor(tensor, type, 4, (int[]){n, c, h, w},
                                      (int[]){n_step, c_step, h_step, w_step});
}

SIM_EXPORT int cudnnGetTensorNdDescriptor(const struct tensor *tensor, int room, int *type,
                                          int *rank, int *sizes, int *strides)
{
    if (!tensor)
        return statuses.bad_value;
    copy_ints(type, &tensor->type, 1);
    copy_ints(rank, &tensor->rank, 1);
    copy_ints(sizes, tensor->sizes, room < tensor->rank ? room : tensor->rank);
    copy_ints(strides, tensor->strides, room < tensor->rank ? room : tensor->rank);
    return 0;
}

SIM_EXPORT int cudnnGetTensor4dDescriptor(const struct tensor *tensor, int *type, int *n, int *c,
                                          int *h, int *w, int *n_step, int *c_step, int *h_step,
                                          int *w_step)
{
    if (!tensor)
        return statuses.bad_value;
    scatter(tensor->sizes, (int *[]){n, c, h, w});
    scatter(tensor->strides, (int *[]){n_step, c_step, h_step, w_step});
    return REPLY(type, tensor->type);
}

SIM_EXPORT int cudnnGetTensorSizeInBytes(const struct tensor *tensor, size_t *size)
{
    if (!tensor)
        return statuses.bad_value;
    size_t last = 0;
    for (int i = 0; i < tensor->rank; i++)
        last += (size_t)(tensor->sizes[i] - 1) * (size_t)tensor->strides[i];
    return REPLY(size, (last + 1) * element_bytes(tensor->type));
}

/* Dropout keeps a bit for each element, in words of 32. */
SIM_EXPORT int cudnnDropoutGetReserveSpaceSize(const struct tensor *tensor, size_t *size)
{
    int status = cudnnGetTensorSizeInBytes(tensor, size);
    return status ? status : REPLY(size, (*size / element_bytes(tensor->type) + 31) / 32 * 4);
}

SIM_EXPORT int cudnnDeriveBNTensorDescriptor(struct tensor *derived, const struct tensor *input,
                                             int mode)
{
    if (!input)
        return statuses.bad_value;
    int sizes[MAX_RANK];
    for (int i = 0; i < input->rank; i++)
        sizes[i] = i == 1 || (i > 1 && mode == NORMALIZE_PER_ACTIVATION) ? input->sizes[i] : 1;
    /* The statistics of 16-bit data are floats, which is type 0. */
    int type = element_bytes(input->type) == 2 ? 0 : input->type;
    return tensor_set_packed(derived, 0, type, input->rank, sizes);
}

SIM_EXPORT int cudnnSetFilterNdDescriptor(struct tensor *filter, int type, int format, int rank,
                                          const int *sizes)
{
    return tensor_set_packed(filter, format, type, rank, sizes);
}

SIM_EXPORT int cudnnSetFilter4dDescriptor(struct tensor *filter, int type, int format, int k, int c,
                                          int h, int w)
{
    return tensor_set_packed(filter, format, type, 4, (int[]){k, c, h, w});
}

SIM_EXPORT int cudnnGetFilterNdDescriptor(const struct tensor *filter, int room, int *type,
                                          int *format, int *rank, int *sizes)
{
    int status = cudnnGetTensorNdDescriptor(filter, room, type, rank, sizes, NULL);
    return status ? status : REPLY(format, filter->format);
}

SIM_EXPORT int cudnnGetFilter4dDescriptor(const struct tensor *filter, int *type, int *format,
                                          int *k, int *c, int *h, int *w)
{
    int status = cudnnGetTensor4dDescriptor(filter, type, k, c, h, w, NULL, NULL, NULL, NULL);
    return status ? status : REPLY(format, filter->format);
}

SIM_EXPORT int cudnnGetFilterSizeInBytes(const struct tensor *filter, size_t *size)
{
    return cudnnGetTensorSizeInBytes(filter, size);
}

static int set_window(struct window *window, int rank, const int *sizes, const int *padding,
                      const int *strides, const int *dilation)
{
    if (!window || !is_rank(rank + 2) || !padding || !strides)
        return statuses.bad_value;
    for (int i = 0; i < rank; i++) {
        if (strides[i] < 1)
            return statuses.bad_value;
        window->sizes[i] = sizes ? sizes[i] : 0;
        window->padding[i] = padding[i];
        window->strides[i] = strides[i];
        window->dilation[i] = dilation ? dilation[i] : 1;
    }
    window->rank = rank;
    return 0;
}

SIM_EXPORT int cudnnSetConvolutionNdDescriptor(struct window *window, int rank, const int *padding,
                                               const int *strides, const int *dilation)
{
    return set_window(window, rank, NULL, padding, strides, dilation);
}

SIM_EXPORT int cudnnSetConvolution2dDescriptor(struct window *window, int pad_h, int pad_w,
                                               int step_h, int step_w, int gap_h, int gap_w)
{
    return set_window(window, 2, NULL, (int[]){pad_h, pad_w}, (int[]){step_h, step_w},
                      (int[]){gap_h, gap_w});
}

SIM_EXPORT int cudnnSetPoolingNdDescriptor(struct window *window, int mode, int nan_mode, int rank,
                                           const int *sizes, const int *padding, const int *strides)
{
    (void)mode, (void)nan_mode;
    return set_window(window, rank, sizes, padding, strides, NULL);
}

SIM_EXPORT int cudnnSetPooling2dDescriptor(struct window *window, int mode, int nan_mode, int h,
                                           int w, int pad_h, int pad_w, int step_h, int step_w)
{
    return cudnnSetPoolingNdDescriptor(window, mode, nan_mode, 2, (int[]){h, w},
                                       (int[]){pad_h, pad_w}, (int[]){step_h, step_w});
}

/* With no filter, it is a pooling. */
static int output_sizes(const struct window *window, const struct tensor *input,
                        const struct tensor *filter, int rank, int *sizes)
{
    if (!window || !input || !sizes || rank != input->rank || rank != window->rank + 2)
        return statuses.bad_value;
    sizes[0] = input->sizes[0];
    sizes[1] = filter ? filter->sizes[0] : input->sizes[1];
    for (int i = 0; i < window->rank; i++) {
        int taps = filter ? filter->sizes[i + 2] : window->sizes[i];
        int reach = (taps - 1) * window->dilation[i] + 1;
        sizes[i + 2] =
            1 + (input->sizes[i + 2] + 2 * window->padding[i] - reach) / window->strides[i];
    }
    return 0;
}

SIM_EXPORT int cudnnGetConvolutionNdForwardOutputDim(const struct window *window,
                                                     const struct tensor *input,
                                                     const struct tensor *filter, int rank,
                                                     int *sizes)
{
    return filter ? output_sizes(window, input, filter, rank, sizes) : statuses.bad_value;
}

SIM_EXPORT int cudnnGetPoolingNdForwardOutputDim(const struct window *window,
                                                 const struct tensor *input, int rank, int *sizes)
{
    return output_sizes(window, input, NULL, rank, sizes);
}

SIM_EXPORT int cudnnGetConvolution2dForwardOutputDim(const struct window *window,
                                                     const struct tensor *input,
                                                     const struct tensor *filter, int *n, int *c,
                                                     int *h, int *w)
{
    int sizes[MAX_RANK];
    int status = output_sizes(window, input, filter, 4, sizes);
    if (!status)
        scatter(sizes, (int *[]){n, c, h, w});
    return status;
}

SIM_EXPORT int cudnnGetPooling2dForwardOutputDim(const struct window *window,
                                                 const struct tensor *input, int *n, int *c, int *h,
                                                 int *w)
{
    return cudnnGetConvolution2dForwardOutputDim(window, input, NULL, n, c, h, w);
}
