/* What a rise means, given all else that is known of the account and its loop. Evidence comes
 * before shape: a steady rise grows only if nothing here explains it. */
#ifndef CMT_EVIDENCE_H
#define CMT_EVIDENCE_H

#include "analysis/growth/loops.h"
#include "analysis/history/series.h"

/* An account, or the sum of several that it stands for, on the clock of a series or of a loop. */
struct candidate {
    struct accounting *accounting;
    const struct account *account;
    const struct series *series;
    const struct loop *loop;
    struct levels levels;
    struct rise rise;
};

struct judgement {
    enum growth_outcome outcome;
    const char *doubt; /* why it does not grow, and what would settle that */
    bool is_faint;     /* It only gives a rate to what is a leak anyway. */
    bool is_explained; /* The account's rise has a harmless cause, also as part of a sum. */
};

/* The candidate must have a rise. */
struct judgement weigh_evidence(const struct candidate *candidate);

/* The failed allocation after which the process allocated no more, or null. */
const struct rec_failure *last_failure(const struct recording *recording);

/* Whether a loop has shown that it is the program's work, and not its set-up. */
bool is_main_work(const struct accounting *accounting, const struct loop *loop);

#endif
