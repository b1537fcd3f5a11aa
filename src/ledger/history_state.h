/* What the history log's files share. The ledger's lock guards all of it. */
#ifndef CMT_HISTORY_STATE_H
#define CMT_HISTORY_STATE_H

#include "ledger/history_log.h"

#include <pthread.h>

enum {
    THREAD_BITS = 64,
    MARKS_KEPT = 1024,  /* of a series, at most */
    MARKS_RECENT = 512, /* the latest, which are never merged */
};

struct series {
    struct rec_series *record;
    uint32_t index;
    uint32_t kept, made; /* marks[kept..made) are vacant */
    uint64_t stride;     /* older marks are kept if their number is a multiple of this */
    uint64_t peak_bytes; /* since its latest mark */
    struct rec_mark *marks[MARKS_KEPT];
};

struct sampler {
    uint64_t next_serial, next_time; /* whichever comes first */
    uint64_t serial_step, time_step;
    uint64_t peak_bytes; /* since the latest sample */
    uint32_t kept, made;
    struct rec_sample *samples[REC_MAX_SAMPLES];
};

struct history_log {
    struct writer *writer;
    struct rec_totals *totals;
    struct rec_amount before; /* what the account that is changing had live */
    bool changed_last;        /* no allocation has come since that account's previous change */
    bool (*is_python_exiting)(void);
    uint32_t number;         /* which tells this ledger from a forked parent's */
    uint32_t latest_account; /* of the latest allocation */
    uint64_t peak_bytes;     /* not yet handed to the series and the sampler */
    uint32_t series_count;
    struct series *series[REC_MAX_SERIES]; /* the most recently marked first */
    struct sampler sampler;
    uint32_t thread_count;
    pthread_t threads[THREAD_BITS];
};

/* Hands the running peak to all who keep one of their own. */
void history_log_share_peak(struct history_log *log);
bool history_log_sample(struct history_log *log, uint64_t time);

#endif
