/* Exit statuses: the command's, a gate's, and the reporter's answer to the library. */
#ifndef CMT_STATUS_H
#define CMT_STATUS_H

enum {
    STATUS_FINDINGS = 23,
    STATUS_CANNOT_JUDGE = 125, /* also for our own errors */
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128,
};

#endif
