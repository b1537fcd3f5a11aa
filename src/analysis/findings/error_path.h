/* Judges a process in which --fail-alloc N@STACK made an allocation fail. */
#ifndef CMT_ERROR_PATH_H
#define CMT_ERROR_PATH_H

#include "analysis/accounting.h"

#define INLINING_HID_A_DROP                                                                     \
    "the program gave up, and inlining hides whether a function had dropped its blocks; build " \
    "with -fno-inline to have them judged"

/* Adds a crash or a hang. Where the program gave up with an error, it also excuses what the program
 * still held, so it must come before find_unfreed. */
void judge_error_path(struct accounting *accounting);

#endif
