#include "analysis/symbols/symtab.h"

#include "analysis/sorted.h"
#include "analysis/symbols/files.h"

#include <gelf.h>
#include <string.h>

static bool read_section(struct symtab *symtab, struct arena *arena, Elf *elf, const char *name)
{
    Elf_Scn *section = elf ? section_named(elf, name) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    if (!data || !gelf_getshdr(section, &header))
        return false;
    size_t count = data->d_size / sizeof(Elf64_Sym);
    symtab->symbols.items = arena_alloc(arena, count, sizeof(struct symbol));
    symtab->elf = elf;
    symtab->names = header.sh_link;
    GElf_Sym entry;
    for (size_t i = 0; i < count && gelf_getsym(data, (int)i, &entry); i++)
        if (GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_shndx != SHN_UNDEF &&
            entry.st_size && entry.st_name)
            symtab->symbols.items[symtab->symbols.count++] =
                (struct symbol){entry.st_value, (uint32_t)entry.st_size, entry.st_name};
    SORT_BY_KEY(symtab->symbols);
    return true;
}

void symtab_read(struct symtab *symtab, struct arena *arena, Elf *binary, Elf *debug_file)
{
    symtab->complete = read_section(symtab, arena, debug_file, ".symtab") ||
                       read_section(symtab, arena, binary, ".symtab");
    if (!symtab->complete)
        read_section(symtab, arena, binary, ".dynsym");
}

const char *symtab_name(const struct symtab *symtab, const struct symbol *symbol)
{
    return elf_strptr(symtab->elf, symtab->names, symbol->name) ?: "";
}

/* Of a function's several names, the public one is the plainest: not __libc_x, not pncclX. */
static size_t adornment(const char *name)
{
    return strspn(name, "_") << 16 | MIN(strlen(name), UINT16_MAX);
}

const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
    const struct symbol *best = LAST_AT_MOST(symtab->symbols, address);
    if (!best || address - best->address >= best->size)
        return NULL;
    for (const struct symbol *alias = best;
         alias > symtab->symbols.items && alias[-1].address == best->address;)
        if (adornment(symtab_name(symtab, --alias)) < adornment(symtab_name(symtab, best)))
            best = alias;
    return best;
}

bool symtab_defines(const struct symtab *symtab, const char *name)
{
    EACH (symbol, symtab->symbols)
        if (strcmp(symtab_name(symtab, symbol), name) == 0)
            return true;
    return false;
}
