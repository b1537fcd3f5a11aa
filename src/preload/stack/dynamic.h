/* A loaded module's dynamic section: its tables, and the symbols that it imports. */
#ifndef CMT_DYNAMIC_H
#define CMT_DYNAMIC_H

#include "preload/stack/loader.h"

/* What the dynamic section's entry with that tag points to, or null. */
const void *dynamic_table(const struct dl_phdr_info *module, int64_t tag);

/* Where the loader put the symbol's value for the module to use, or null. */
void **dynamic_slot(const struct dl_phdr_info *module, const char *name);

/* Makes the module's calls of an imported function go to the replacement, if it has any. False if
 * that was needed and failed. */
bool dynamic_redirect(const struct dl_phdr_info *module, const char *name, void *replacement);

#endif
