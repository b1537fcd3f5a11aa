/* Contexts, whose end takes their blocks with it. */
#ifndef CMT_CONTEXT_H
#define CMT_CONTEXT_H

#include "preload/driver/cuda_abi.h"

/* Null unless the program has made it and it is still there. */
CUcontext context_primary(CUdevice device);

#endif
