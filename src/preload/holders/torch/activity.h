/* What the other threads are doing in PyTorch. It lets go of the GIL for each operation, so holding
 * the GIL does not keep tensors, graphs or gradients from changing. The caller holds the GIL. */
#ifndef CMT_HOLDERS_TORCH_ACTIVITY_H
#define CMT_HOLDERS_TORCH_ACTIVITY_H

#include <stdbool.h>
#include <stdint.h>

/* Begins to watch, if PyTorch has been imported. Says whether the answers below can be trusted. */
bool activity_watch(void);

/* Another thread is in an operation, which may change its tensors and their graphs. */
bool activity_in_operation(void);
/* Gives such operations a moment to end; none can begin meanwhile. One that began before the watch
 * is not counted, so it gets that moment unseen. Gives the nanoseconds spent. */
uint64_t activity_settle(bool has_other_threads);

/* PyTorch's native code is destroying a Python object, on this thread or another. The field that
 * held it, such as a gradient or a saved tensor, may still lead to it while its finalizers run. */
bool activity_in_destructor(void);

/* PyTorch destroys a gradient before it clears the field that leads to it, and lets other code run
 * in between. A thread that waits to get the GIL back may be at that very point. */
bool activity_may_drop_gradient(void);

#endif
