/* What the scenarios about handles share. */
#include "check.h"
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cumemtrace.h>

static const char code[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n.entry idle() { ret; }\n";
static const struct cudaTextureDesc sampling;

static inline struct cudaResourceDesc make_image(void)
{
    struct cudaChannelFormatDesc single = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    struct cudaResourceDesc image = {cudaResourceTypeArray};
    OK(cudaMallocArray(&image.res.array.array, &single, 16, 16, cudaArraySurfaceLoadStore));
    return image;
}
