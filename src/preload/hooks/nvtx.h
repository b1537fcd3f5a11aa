/* --mark-nvtx: the end of an NVTX range whose name matches is a mark. */
#ifndef CMT_NVTX_H
#define CMT_NVTX_H

#include "common/options.h"

/* Names the tracer as NVTX's tool, if there are patterns; they must last. Call it from the
 * library's constructor. False if another tool is named already, which is left alone. */
bool nvtx_prepare(const struct option_list *patterns);

#endif
