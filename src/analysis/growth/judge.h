/* Judges one recording's accounts, by its marks or by its loops. */
#ifndef CMT_JUDGE_H
#define CMT_JUDGE_H

#include "analysis/growth/loops.h"
#include "analysis/growth/series.h"

/* Accounts that are judged as one: a finding's, a site's or a pool's. */
struct suspects {
    struct account **items;
    size_t count;
};

struct judge {
    struct books *books;
    struct series_set series;
    struct loops loops;
    bool by_marks; /* the clock that is in use */
    /* The largest rise that was not the program's main loop, and that only marks could explain. */
    struct {
        const struct account *account;
        uint64_t count, bytes;
    } unsure;
};

/* Sets the growth of the leaders that grow. */
void judge_accounts(struct judge *judge);

/* Each gives null unless the suspects grow as a whole. The growth is in the report's arena. */
struct growth *growth_by_marks(struct judge *judge, struct suspects suspects, size_t least_rises);
struct growth *growth_by_loops(struct judge *judge, struct suspects suspects);

/* What the suspects add in each iteration of the series, which must be one that can be judged. */
struct rate rate_by_marks(const struct judge *judge, const struct series *series,
                          struct suspects suspects);

static inline bool is_framework_pool(const struct books *books, uint32_t pool)
{
    return books->recording->pools.items[pool].is_framework;
}

#endif
