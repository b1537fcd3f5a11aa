/* What the profile formats take from the report's usage. */
#ifndef CMT_PROFILE_H
#define CMT_PROFILE_H

#include "render/render.h"
#include "render/wording/phrase.h"

/* Handles have no size, and borrowed memory is another's. */
static inline bool is_profiled(const struct usage *usage)
{
    return !is_handle(usage->resource) && resource_classes[usage->resource] != CLASS_BORROWED;
}

/* A viewer charges a stack to its innermost frame, so that is the user's. */
static inline size_t innermost_profiled(const struct trace *trace,
                                        const struct render_settings *settings)
{
    return settings->verbose ? 0 : site_depth(trace);
}

#endif
