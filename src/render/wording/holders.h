/* The lines that say who holds the memory of a cause. Texts are not yet escaped. */
#ifndef CMT_WORDING_HOLDERS_H
#define CMT_WORDING_HOLDERS_H

#include "report/report.h"

struct holder_row {
    const char *label; /* "held by", "kept at" or "hint"; "" where it goes on from the row above */
    const char *text;
    const struct frame *frame; /* of "kept at", whose text is the frame's place and source */
};

typedef LIST(struct holder_row) holder_row_list;

/* The largest holders of all these findings together, in at most six rows. A hint comes last. */
holder_row_list holder_rows(struct arena *arena, const struct finding *const *findings,
                            size_t count);

#endif
