/* The symbols of an ELF file, read from the disk, since the loader maps only the exported ones. It
 * needs no library, so that the traced process can use it too. */
#ifndef CMT_SYMBOL_FILE_H
#define CMT_SYMBOL_FILE_H

#include "common/util.h"

#include <elf.h>
#include <stdbool.h>

struct symbol_file {
    void *bytes;
    size_t size;
    LIST(const Elf64_Sym) symbols; /* all of them, or of a stripped file the dynamic ones */
    const char *names;
    size_t names_size;
};

/* False, with nothing to close, if it cannot be read or has no symbols. No descriptor stays open.
 */
bool symbol_file_open(struct symbol_file *file, const char *path);
void symbol_file_close(struct symbol_file *file);

const char *symbol_file_name(const struct symbol_file *file, const Elf64_Sym *symbol);
/* Whether the name fits the shell pattern. */
bool symbol_file_matches(const struct symbol_file *file, const Elf64_Sym *symbol,
                         const char *pattern);
/* The first symbol that fits, defined or not, or null. */
const Elf64_Sym *symbol_file_find(const struct symbol_file *file, const char *pattern);

#endif
