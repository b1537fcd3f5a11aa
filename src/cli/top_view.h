/* What `top` shows of a report: the processes, and the largest and fastest-growing sites. */
#ifndef CMT_TOP_VIEW_H
#define CMT_TOP_VIEW_H

#include "report/report.h"

#include <stdio.h>

struct top_view {
    bool color, verbose;
    unsigned rows; /* of the screen, or 0 where it prints once */
    struct arena arena;
    /* The first look, which changes are measured from. */
    uint64_t first_time;
    LIST(struct top_site) first_sites;
};

void top_view_write(struct top_view *view, FILE *out, const struct report *report);

#endif
