/* A loaded module's dynamic section: its tables, and the symbols that it imports. */
#ifndef CMT_DYNAMIC_SECTION_H
#define CMT_DYNAMIC_SECTION_H

#include "preload/system/loader.h"

/* What the dynamic section's entry with that tag points to, or null. */
const void *dynamic_table(const struct dl_phdr_info *module, int64_t tag);

/* Where the loader put the symbol's value for the module to use, or null. */
void **dynamic_slot(const struct dl_phdr_info *module, const char *name);

/* Stores into the module's data, even where the loader has sealed it. False if that failed. */
bool dynamic_store(const struct dl_phdr_info *module, void **slot, void *value);

/* Makes the module's calls of an imported function go to the replacement, if it has any. False if
 * that was needed and failed. */
bool dynamic_redirect(const struct dl_phdr_info *module, const char *name, void *replacement);

#endif
