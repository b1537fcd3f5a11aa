#include "analysis/symbols/symtab.h"

#include "analysis/sorted.h"
#include "analysis/symbols/files.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    /* The last of several names is the one shown, and a public one has no underscores in front. */
    return (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
}

static bool read_section(struct symtab *symtab, struct arena *arena, Elf *elf, const char *name)
{
    Elf_Scn *section = elf ? section_named(elf, name) : NULL;
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    if (!data || !gelf_getshdr(section, &header))
        return false;
    size_t count = data->d_size / sizeof(Elf64_Sym);
    symtab->symbols.items = arena_alloc(arena, count, sizeof(struct symbol));
    GElf_Sym entry;
    for (size_t i = 0; i < count && gelf_getsym(data, (int)i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) != STT_FUNC || entry.st_shndx == SHN_UNDEF ||
            !entry.st_size)
            continue;
        const char *text = elf_strptr(elf, header.sh_link, entry.st_name);
        if (text && *text)
            symtab->symbols.items[symtab->symbols.count++] =
                (struct symbol){entry.st_value, entry.st_size, text};
    }
    qsort(symtab->symbols.items, symtab->symbols.count, sizeof(struct symbol), by_address);
    return true;
}

void symtab_read(struct symtab *symtab, struct arena *arena, Elf *binary, Elf *debug_file)
{
    symtab->complete = read_section(symtab, arena, debug_file, ".symtab") ||
                       read_section(symtab, arena, binary, ".symtab");
    if (!symtab->complete)
        read_section(symtab, arena, binary, ".dynsym");
}

const struct symbol *symtab_find(const struct symtab *symtab, uint64_t address)
{
    const struct symbol *symbol = LAST_AT_MOST(symtab->symbols, address);
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

bool symtab_defines(const struct symtab *symtab, const char *name)
{
    EACH (symbol, symtab->symbols)
        if (strcmp(symbol->name, name) == 0)
            return true;
    return false;
}
