/* What to change for each cause of a failed allocation, in the terms of the pool that it is about.
 * A pool's name may be null, and so may a hint. */
#ifndef CMT_OOM_HINTS_H
#define CMT_OOM_HINTS_H

#include "analysis/accounting.h"

#define ASYNC_POOL "cudaMallocAsync"

/* Whether a call makes the pool free its empty segments. */
bool gives_back_segments(const char *pool);
/* Whether it takes most of the device at the start, whatever it needs. */
bool takes_memory_ahead(const char *pool);

const char *cache_hint(struct accounting *accounting, const char *pool);
const char *cap_hint(struct accounting *accounting, const char *pool);
/* `is_own` says that the request was this pool's. */
const char *fragmentation_hint(struct accounting *accounting, const struct pool_layout *pool,
                               bool is_own);
/* For a pool that failed although it had a gap that was large enough. */
const char *unusable_gap_hint(const struct pool_layout *pool);
/* Huge single blocks, such as a cache that is set aside at the start, are no part of the work: they
 * say nothing of how much more it would have asked for. */
bool is_set_aside(const struct oom *oom, struct rec_amount blocks);
const char *work_hint(struct accounting *accounting, const struct oom *oom,
                      const struct trace *failed, uint64_t work_bytes);

/* "train.c:12 in prefill" */
const char *parting_text(struct accounting *accounting, struct parting place);

#endif
