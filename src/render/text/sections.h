/* The parts of the text report. Each starts its own paragraph, if it has anything to say. */
#ifndef CMT_SECTIONS_H
#define CMT_SECTIONS_H

#include "render/text/page.h"
#include "render/wording/causes.h"

/* finding.c */
void put_finding(struct page *page, const struct finding *finding, bool with_forecast);
/* The lines under a headline that say how a finding rises, and those that end it. */
void put_rise(struct page *page, const struct finding *finding, bool with_forecast);
void put_remarks(struct page *page, const struct finding *finding, const char *holders_hint);

/* stack_rows.c. A row for each of the first holders, and a count of the rest. */
void put_stack_rows(struct page *page, const struct holder *holders, size_t count, size_t most);
/* ", via load.cu:12 in load", where rivals with the same site need telling apart; else "". */
const char *difference_text(struct arena *arena, const struct trace *trace,
                            const struct trace *const *rivals, size_t count);

/* cause.c. The lines that say who holds some findings' blocks. Gives their hint, or null. */
const char *put_holders(struct page *page, const struct finding *const *findings, size_t count);
/* Several findings as one. */
void put_cause(struct page *page, const struct cause_summary *cause, bool with_forecast);

/* earlier.c. True if any block is from before tracing began. */
bool put_earlier(struct page *page);

/* failure.c. The line under a cause, and those under the stack. */
void put_request(struct page *page, const struct finding *finding);
void put_failure(struct page *page, const struct oom *oom);
/* In short, for a failure that comes of the growth which the report goes on to tell. */
void put_consequence(struct page *page, const struct finding *finding);

/* memory.c */
void put_breakdown(struct page *page, const struct breakdown *memory, size_t most_lines);
void put_pins(struct page *page, const struct pool_layout *pool, size_t most);
bool pins_much(const struct pool_layout *pool);
void put_device_peak(struct page *page, const struct device_use *device, const char *whose);
/* Whether its peak says something even if nothing is wrong: it has a model, or much waste. */
bool peak_is_news(const struct device_use *device);
void put_highest_peak(struct page *page);
void put_peak_change(struct page *page, const struct peak_comparison *peak);

/* findings.c. True if any was shown in full, or is live. */
bool put_findings(struct page *page);

/* processes.c. Without `details`, only what a clean run should still tell. */
void put_processes(struct page *page, bool details);

#endif
