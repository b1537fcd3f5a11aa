/* A line on the terminal that shows that a long report is being made. */
#ifndef CMT_PROGRESS_H
#define CMT_PROGRESS_H

#include <stddef.h>

/* Off unless this is called, and stderr is a terminal with us in the foreground. */
void progress_allow(void);
/* Shows nothing unless the work since the first call lasts a second. */
void progress_show(const char *path, size_t done, size_t total);
void progress_clear(void);

#endif
