/* Which module holds an address, asked of the loader in ways that the program cannot notice. */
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
bool loader_segment_holds(const struct dl_phdr_info *module, const Elf64_Phdr *segment,
                          uintptr_t address);

#endif
