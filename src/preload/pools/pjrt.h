/* JAX runs a compiled function through its plugin's table of the PJRT interface. All of the
 * function's results are allocated in that one call, so the ledger is told where it begins and
 * ends.
 */
#ifndef CMT_PJRT_H
#define CMT_PJRT_H

#include <link.h>

/* The plugin has been loaded. */
void pjrt_notice_plugin(const struct dl_phdr_info *module);
/* The plugin is at work, so its table has been filled. Changes nothing if that is of an unknown
 * version, or if there is no plugin. */
void pjrt_watch_calls(void);

#endif
