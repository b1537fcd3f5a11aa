/* The functions in a binary's symbol table, sorted by address. */
#ifndef CMT_SYMTAB_H
#define CMT_SYMTAB_H

#include "common/arena.h"
#include "common/util.h"

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol {
    uint64_t address, size;
    const char *name; /* mangled; lives as long as the Elf */
};

struct symtab {
    LIST(struct symbol) symbols;
    bool complete; /* not only what the binary exports */
};

/* From the full table of either file, else from the binary's exports. Both may be null. */
void symtab_read(struct symtab *symtab, struct arena *arena, Elf *binary, Elf *debug_file);
/* The function that the address lies in, or null. */
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);
/* Looks at every symbol. */
bool symtab_defines(const struct symtab *symtab, const char *name);

#endif
