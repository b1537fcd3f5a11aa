/* Whether the GPUs have finished the process's work, asked without waiting for that. */
#ifndef CMT_IDLE_H
#define CMT_IDLE_H

#include <stdbool.h>

/* Of the primary contexts and the thread's own. It gives them a second, and would break a capture.
 */
bool idle_soon(void);

#endif
