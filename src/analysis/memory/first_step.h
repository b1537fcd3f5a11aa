/* A model is loaded, run and updated by loops over its layers. If memory runs out in the first of
 * those, they look like a loop that leaks. This finds the accounts of which that is true. */
#ifndef CMT_FIRST_STEP_H
#define CMT_FIRST_STEP_H

#include "analysis/memory/moment.h"

/* Sets `is_of_one_step`, before growth is judged, if an allocation has failed. */
void find_first_step(struct accounting *accounting);

/* A program that fails leaves behind the blocks of its set-up and of its last step, and that can
 * look like the start of a rise. This takes back such growth once it has been judged, unless it is
 * conclusive. */
void discount_failed_steps(struct accounting *accounting);

/* Whether memory ran out in the account's own loop, and not in what came after it. */
bool failed_in_its_loop(struct accounting *accounting, uint32_t failure,
                        const struct account *account);

/* Whether the holding is of a failure to make one more model, and is a container of whole ones. */
bool holds_piled_models(struct accounting *accounting, const struct rec_holding *holding);

#endif
