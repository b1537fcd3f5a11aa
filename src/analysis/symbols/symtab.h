/* The functions in a binary's symbol table, sorted by address. */
#ifndef CMT_SYMTAB_H
#define CMT_SYMTAB_H

#include "common/arena.h"
#include "common/util.h"

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

/* Names stay in the file until they are asked for, which spares a framework's 100 MB of them. */
struct symbol {
    uint64_t address;
    uint32_t size, name;
};

struct symtab {
    LIST(struct symbol) symbols;
    Elf *elf;
    size_t names;  /* their section */
    bool complete; /* not only what the binary exports */
};

/* From the full table of either file, else from the binary's exports. Both may be null. */
void symtab_read(struct symtab *symtab, struct arena *arena, Elf *binary, Elf *debug_file);
/* The function that the address lies in, or null. */
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);
/* Mangled, and never null. */
const char *symtab_name(const struct symtab *symtab, const struct symbol *symbol);
/* Looks at every symbol. */
bool symtab_defines(const struct symtab *symtab, const char *name);

#endif
