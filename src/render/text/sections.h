/* The parts of the text report. Each starts its own paragraph, if it has anything to say. */
#ifndef CMT_SECTIONS_H
#define CMT_SECTIONS_H

#include "render/text/page.h"

/* finding.c */
void put_finding(struct page *page, const struct finding *finding, bool with_forecast);
/* Adds a row of three columns ("rll") for what one stack holds. */
void add_holder(struct page *page, struct table *table, const struct holder *holder);

/* findings.c. True if any was shown in full, or is live. */
bool put_findings(struct page *page);

/* processes.c. Without `details`, only what a clean run should still tell. */
void put_processes(struct page *page, bool details);

#endif
