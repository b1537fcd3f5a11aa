/* The tracer's own threads. */
#ifndef CMT_THREAD_H
#define CMT_THREAD_H

#include <stdbool.h>

/* The thread is detached, and takes none of the program's signals. */
bool thread_start(void *(*function)(void *));

#endif
