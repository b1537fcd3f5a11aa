/* Puts the tracer's hooks into a driver that is already in use. */
#ifndef CMT_DRIVER_HOOKS_H
#define CMT_DRIVER_HOOKS_H

#include "common/error.h"

/* It loads the driver if need be, and proves that a call reaches the tracer. On failure the caller
 * undoes the patches. `on_start` is called after each cuInit that succeeds. */
bool driver_hooks_install(void (*on_start)(void), struct error *error);

/* Tells the recording about the simulator, if that is the driver. */
void driver_hooks_watch_simulator(void);

#endif
