/* What `top` shows of a report: the processes, and the largest and fastest-growing sites. */
#ifndef CMT_TOP_VIEW_H
#define CMT_TOP_VIEW_H

#include "analysis/map.h"
#include "report/report.h"

#include <stdio.h>

struct top_view {
    bool color, verbose;
    unsigned rows; /* of the screen, or 0 where it prints once */
    struct arena arena;
    /* The first look, which changes are measured from. */
    uint64_t first_time;
    LIST(struct top_site) first_sites;
    /* The latest report, and its sites, which never move. */
    const struct report *report;
    LIST(struct top_site *) sites;
    struct map sites_by_call;
};

struct top_amount {
    uint64_t count, bytes;
};

/* Shows this report from now on, so it must stay until the next is taken. */
void top_view_take(struct top_view *view, const struct report *report);
/* What the site of a call holds, for the caller to keep up to date until the next report. */
struct top_amount *top_view_amount(struct top_view *view, const struct trace *trace,
                                   enum resource resource, int pid);
void top_view_write(struct top_view *view, FILE *out);
void top_view_close(struct top_view *view);

#endif
