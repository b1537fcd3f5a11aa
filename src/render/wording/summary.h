/* The sentences about a finding that every format shares. Like those of phrase.h, they are never
 * null and not yet escaped. */
#ifndef CMT_SUMMARY_H
#define CMT_SUMMARY_H

#include "report/report.h"

/* Findings added up. Borrowed bytes are another's, so what holds them counts as a handle. */
struct tally {
    uint64_t findings, blocks, handles, bytes;
};

void tally_add(struct tally *tally, const struct finding *finding);

const char *tally_text(struct arena *arena, const struct tally *tally); /* 7 MiB in 5 blocks */

/* The bytes, or handles, that it holds; for growth, the most that piled up. */
uint64_t pile_height(const struct finding *finding);
const char *pile_text(struct arena *arena, enum resource resource, uint64_t height); /* 3 events */

/* Whether a bad free's site is the block's allocation, since the free has no line of the user's. */
bool is_blamed_on_alloc(const struct finding *finding);
/* Whether it belongs among the findings that a person should look at, failing or not. */
bool deserves_attention(const struct finding *finding);
/* Whether CI formats list it: what is wrong or was accepted, but not what is merely live. */
bool concerns_ci(const struct finding *finding);
/* "leak at net.cu:41 in Net::forward" */
const char *finding_title(struct arena *arena, const struct finding *finding);

/* What follows the kind: "5.7 MiB of device memory in 300 blocks on GPU 0, never freed". */
const char *finding_headline(struct arena *arena, const struct finding *finding);
const char *rate_text(struct arena *arena, enum resource resource, double count, double bytes,
                      const char *unit); /* 58.6 KiB (3 blocks) each epoch */
/* These are "" where there is nothing to say. */
const char *finding_rate(struct arena *arena, const struct finding *finding);
const char *other_rates_text(struct arena *arena, const struct finding *finding);
const char *growth_text(struct arena *arena, const struct finding *finding); /* "grows" and both */
const char *owners_text(struct arena *arena, const struct report *report,
                        const struct finding *finding); /* only in rank 2, of 4 */
const char *forecast_text(struct arena *arena, const struct report *report,
                          const struct finding *finding);
const char *doubt_text(const struct finding *finding);
const char *excuse_text(const struct finding *finding);
const char *event_label(const struct history_entry *entry);

size_t cuda_process_count(const struct report *report);
/* "a request for 2 GiB of device memory failed twice", whatever the cause. */
const char *request_headline(struct arena *arena, const struct finding *finding);

/* " twice", " 3 times", or "" for once. */
const char *times_text(struct arena *arena, uint64_t count);

#endif
