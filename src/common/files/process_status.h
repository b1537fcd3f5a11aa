/* A process's line in /proc/PID/stat. Reading it is safe in a signal handler. */
#ifndef CMT_PROCESS_STATUS_H
#define CMT_PROCESS_STATUS_H

#include <stdbool.h>
#include <stdint.h>

struct process_status {
    int parent;
    uint64_t start_time;    /* With the pid, it names one process for good. */
    uint64_t stack_address; /* It changes when the process calls exec. */
    char name[64];
};

/* The pid 0 stands for the caller. Gives false, and zeros, if the process has ended. */
bool process_status_read(int pid, struct process_status *status);

#endif
