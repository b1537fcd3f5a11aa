/* Makes the report's findings. There is one per kind and stack, whichever devices and processes
 * have a share in it. */
#ifndef CMT_FINDINGS_H
#define CMT_FINDINGS_H

#include "analysis/books.h"
#include "analysis/growth/trends.h"
#include "analysis/map.h"

struct findings {
    struct map indices; /* what tells findings apart → index in the report */
};

/* Adds the model's count and bytes to the finding that it describes, as the share of the books'
 * process. The model becomes that finding if there is none. The pointer holds until the next call.
 */
struct finding *add_finding(struct books *books, const struct finding *model, bool *is_new);
/* When it happened in the process that was added last. The latest time wins. */
void note_time(struct finding *finding, uint64_t time);
/* Unless the finding has the note already. The text must come from books_printf, or be constant. */
void add_note(struct books *books, struct finding *finding, const char *note);
void add_history(struct books *books, struct finding *finding, enum history_event event,
                 const char *label, const struct rec_event *record);
const char *teardown_label(enum cause cause);

/* Each from one part of the recording. */
void find_unfreed(struct books *books, struct trends *trends);
void find_bad_frees(struct books *books);
void find_faults(struct books *books);
void find_shortages(struct books *books);
void find_ping_pongs(struct books *books);

#endif
