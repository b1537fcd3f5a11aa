/* A PyTorch model is loaded, run and updated by loops over its layers. If memory runs out in the
 * first of those, they look like a loop that leaks. This finds the accounts of which that is true.
 */
#ifndef CMT_FIRST_STEP_H
#define CMT_FIRST_STEP_H

#include "analysis/accounting.h"

/* Sets `is_of_one_step`, before growth is judged. It does nothing if no allocation has failed. */
void find_first_step(struct accounting *accounting);

/* Whether a torch.nn.Module was being called. */
bool is_inside_model(const struct account *account);

#endif
