/* Stream capture, under which an allocation or a free only adds a node to a graph. */
#ifndef CMT_CAPTURE_H
#define CMT_CAPTURE_H

#include "preload/hooks/hook.h"

/* Whether any stream may be capturing: if not, there is no need to ask. */
bool capture_is_under_way(void);

/* Between these two a new capture waits to begin, for a few seconds at most. False if one is under
 * way already. */
bool capture_hold_off(void);
void capture_let_go(void);

/* The stream is one from call_stream. */
bool capture_includes(CUstream stream);
/* The graph that such a stream adds to; null if its capture has been broken. */
void *capture_graph(CUstream stream);

/* A capture also ends with the stream that began it, and with its context. */
void capture_end_stream(CUstream stream);
void capture_end_context(CUcontext context);

#endif
