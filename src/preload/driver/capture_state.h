/* Which streams are being captured. Under capture, an allocation or a free only adds a node to a
 * graph. */
#ifndef CMT_CAPTURE_STATE_H
#define CMT_CAPTURE_STATE_H

#include "preload/driver/cuda_abi.h"

#include <stdbool.h>

/* Whether any stream may be capturing: if not, there is no need to ask. */
bool capture_is_under_way(void);

/* Between these two a new capture waits to begin, for a few seconds at most. False if one is under
 * way already. */
bool capture_hold_off(void);
void capture_let_go(void);

/* These two go around a call that begins a capture. */
void capture_before_begin(void);
void capture_after_begin(CUstream stream, bool has_begun);

/* The stream is one from call_stream. */
bool capture_includes(CUstream stream);
/* The graph that such a stream adds to; null if its capture has been broken. */
void *capture_graph(CUstream stream);

/* A capture also ends with the stream that began it, and with its context. */
void capture_end_stream(CUstream stream);
void capture_end_context(CUcontext context);

#endif
