/* Brings a request to a running process, and waits for its answer. */
#ifndef CMT_ATTACH_DELIVERY_H
#define CMT_ATTACH_DELIVERY_H

#include "common/arena.h"
#include "common/error.h"
#include "common/join_request.h"

/* Fills in the request's outcome and answer. False, with the reason, if it was refused or did not
 * arrive. The reason calls the process "it". */
bool deliver(int pid, struct join_request *request, struct error *error);

#endif
