/* Lets a reader of a live recording ask its process to look for holders first.
 *
 * The two sides meet at the header's `walk_answers`, a futex in the shared file. Waking it needs no
 * right to write, no signal and no socket, and a process that does not listen is not disturbed. */
#ifndef CMT_WALK_REQUEST_H
#define CMT_WALK_REQUEST_H

#include "recording/format.h"

#include <stdbool.h>
#include <stddef.h>

/* In the process. It sleeps until it is asked, and returns false if that can never happen. */
bool walk_request_await(struct rec_header *header);
void walk_request_answer(struct rec_header *header);

/* False if nobody listens. Safe in a signal handler. */
bool walk_request_send(const struct rec_header *header);
/* Waits until `walk_answers` is no longer `before`, or until this time of CLOCK_MONOTONIC. */
void walk_request_wait(const struct rec_header *header, uint32_t before, uint64_t deadline);

/* Asks the processes that write these recordings, and gives them a moment to answer. */
void walk_request_all(const char *const *paths, size_t count);

/* A process whose GIL is stuck never answers, and is reported on as it is. */
#define WALK_PATIENCE_NS UINT64_C(2000000000)

#endif
