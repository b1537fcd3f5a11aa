/* Makes the report's findings. There is one per kind and stack, whichever devices and processes
 * have a share in it. */
#ifndef CMT_FINDINGS_H
#define CMT_FINDINGS_H

#include "analysis/accounting.h"
#include "analysis/iterations.h"
#include "analysis/map.h"

struct findings {
    struct map indices; /* what tells findings apart → index in the report */
};

/* Adds the model's count and bytes to the finding that it describes, as the share of the
 * accounting's process. The model becomes that finding if there is none. The pointer holds until
 * the next call.
 */
struct finding *add_finding(struct accounting *accounting, const struct finding *model,
                            bool *is_new);
/* When it happened in the process that was added last. The latest time wins. */
void note_time(struct finding *finding, uint64_t time);
/* Unless the finding has the note already. The text must come from accounting_printf, or be
 * constant. */
void add_note(struct accounting *accounting, struct finding *finding, const char *note);
void add_history(struct accounting *accounting, struct finding *finding, enum history_event event,
                 const char *label, const struct rec_event *record);
const char *teardown_label(enum cause cause);

/* Says that CUDA refused `what`, with the status and its reason. `reason` replaces the status's
 * usual one, unless it is null. */
const char *refusal_hint(struct accounting *accounting, const char *what, int status,
                         const char *reason);

/* Each from one part of the recording. */
void find_unfreed(struct accounting *accounting, struct iterations *iterations);
/* After find_unfreed, since a leak answers for the refusal of its own free. */
void find_refused_calls(struct accounting *accounting);
void find_unseen_pools(struct accounting *accounting);
void find_bad_frees(struct accounting *accounting);
void find_faults(struct accounting *accounting);
void find_failed_allocations(struct accounting *accounting);
void find_ping_pongs(struct accounting *accounting);

#endif
