/* A number that names a stack in every run of the same binaries, wherever they are loaded. The
 * command takes it from one run's recording, and the tracer recognises the stack in the next. */
#ifndef CMT_STACK_KEY_H
#define CMT_STACK_KEY_H

#include "recording/reader.h"
#include "recording/writer.h"

/* Both give the same key for the same stack. It has 48 bits and is never 0. */
uint64_t stack_key_in_recording(const struct recording *recording, struct rec_where where);
uint64_t stack_key_in_writer(const struct writer *writer, struct rec_where where);

#endif
