/* The records behind growth: marks, their series, each account's windows, and the timeline. */
#ifndef CMT_TREND_FORMAT_H
#define CMT_TREND_FORMAT_H

#include <stdint.h>

#define REC_TREND_TABLES(X)

/* Part of each account. */
struct rec_account_trends {
    uint32_t first, reserved;
};

#endif
