/* The descriptor of a tensor or a filter, for the files of the stand-in for cuDNN. */
#ifndef CUDASIM_CUDNN_H
#define CUDASIM_CUDNN_H

#include "sim/libraries/library.h"

enum {
    MAX_RANK = 8
};

struct tensor {
    int type, format, rank;
    int sizes[MAX_RANK], strides[MAX_RANK];
};
_Static_assert(sizeof(struct tensor) <= DESCRIPTOR_BYTES, "a tensor fits in a descriptor");

size_t element_bytes(int type);
/* Describes a tensor without gaps. `format` 1 has the channels innermost. */
int tensor_set_packed(struct tensor *tensor, int format, int type, int rank, const int *sizes);

#endif
