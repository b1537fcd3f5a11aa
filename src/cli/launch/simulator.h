/* Makes a command and its children load the simulator in place of CUDA. */
#ifndef CMT_SIMULATOR_H
#define CMT_SIMULATOR_H

#include "cli/launch/environment.h"

bool environment_add_simulator(struct environment *environment, const struct options *options,
                               struct error *error);

#endif
