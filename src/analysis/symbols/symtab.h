/* Holds the functions of a binary's symbol table, sorted by address. */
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
    size_t names;  /* This is the section that has their names. */
    bool complete; /* The table has more than what the binary exports. */
};

/* Reads the full table of either file, or else the binary's exports. Both files may be null. */
void symtab_read(struct symtab *symtab, struct arena *arena, Elf *binary, Elf *debug_file);
/* Returns the function that the address lies in, or null. */
const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address);
/* The name is mangled, and is never null. */
const char *symtab_name(const struct symtab *symtab, const struct symbol *symbol);
/* This is slow, since it looks at every symbol. */
bool symtab_defines(const struct symtab *symtab, const char *name);

#endif
