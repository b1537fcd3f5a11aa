/* Source files as a CI system names them: relative to the repository. */
#ifndef CMT_REPOSITORY_H
#define CMT_REPOSITORY_H

#include "report/report.h"

/* Without "." and "..", and relative if it lies under the root, which may be null. */
const char *repository_path(struct arena *arena, const char *root, const char *path);

/* The frame to annotate: the site, or if that is not in the repository, its nearest caller that is.
 * Null only if the trace has no site. */
const struct frame *frame_to_annotate(struct arena *arena, const char *root,
                                      const struct trace *trace);
/* The line that keeps the finding's memory if that is known, and otherwise the frame above. */
const struct frame *line_to_change(struct arena *arena, const char *root,
                                   const struct finding *finding);

#endif
