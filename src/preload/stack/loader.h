/* What the dynamic loader knows, asked in ways that the program cannot notice. */
#ifndef CMT_LOADER_H
#define CMT_LOADER_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* Looks for the loader's lock-free search, which glibc has from 2.35 on. It calls dlsym. */
void loader_start(void);

/* Fills in the address, name and program headers of the module that holds the address. */
bool loader_find(uintptr_t address, struct dl_phdr_info *module);
/* The first program header of that type, or null. */
const Elf64_Phdr *loader_segment(const struct dl_phdr_info *module, uint32_t type);
/* What the dynamic section's entry with that tag points to, or null. */
const void *loader_table(const struct dl_phdr_info *module, int64_t tag);

/* Makes the module's calls of an imported function go to the replacement, if it has any. False if
 * that was needed and failed. */
bool loader_redirect(const struct dl_phdr_info *module, const char *name, void *replacement);

/* Every dlopen and dlsym clears the thread's pending dlerror. Between these two they act on an
 * error state of their own. Before glibc 2.34 the state is out of reach, and is lost. */
void *loader_set_error_aside(void);
void loader_restore_error(void *error);

#endif
