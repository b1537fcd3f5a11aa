/* A release of NVIDIA's that is newer than the simulator has functions that the simulator lacks,
 * and a library that imports one would fail to load even if it never calls it. So such an import is
 * turned, in memory, into a definition that refuses the call by its name. */
#include "sim/abi.h"
#include "sim/loader/loader.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void *missing; /* a tree of names */

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

static bool add_missing(const struct elf_file *real, const struct elf_file *ours)
{
    struct symbols theirs, own;
    bool added = false;
    if (!elf_file_symbols(real, SHT_DYNSYM, &theirs) || !elf_file_symbols(ours, SHT_DYNSYM, &own))
        return false;
    for (const Elf64_Sym *symbol = theirs.first; symbol < theirs.end; symbol++) {
        const char *name = symbol_name(&theirs, symbol);
        if (!is_cuda_name(name) || tfind(name, &missing, compare) || symbols_define(&own, name))
            continue;
        char *copy = strdup(name);
        added |= copy && tsearch(copy, &missing, compare);
    }
    return added;
}

bool newer_names_learn(const char *real_path, const char *our_path)
{
    struct elf_file real, ours;
    bool added = false;
    if (!elf_file_open(real_path, &real))
        return false;
    if (elf_file_open(our_path, &ours)) {
        added = add_missing(&real, &ours);
        elf_file_close(&ours);
    }
    elf_file_close(&real);
    return added;
}

static int protection_at(const struct elf_file *file, uintptr_t address)
{
    const Elf64_Phdr *segment;
    for (size_t i = 0; (segment = elf_file_segment(file, i)); i++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                   (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return PROT_READ;
}

/* The loader looks no further for a symbol that is local to the library. */
static void define(Elf64_Sym *symbol, int protection, const char *name)
{
    char *code = mmap(NULL, JUMP_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *page = (char *)symbol - (uintptr_t)symbol % (uintptr_t)getpagesize();
    size_t size = (size_t)((char *)(symbol + 1) - page);
    if (code == MAP_FAILED || !jump_write(code, NULL, name) ||
        mprotect(page, size, PROT_READ | PROT_WRITE) != 0)
        return;
    *symbol = (Elf64_Sym){symbol->st_name, ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
                          STV_HIDDEN,      SHN_ABS,
                          (uintptr_t)code, JUMP_BYTES};
    mprotect(page, size, protection);
}

void newer_names_refuse(const struct link_map *library, const struct elf_file *file)
{
    struct symbols symbols;
    if (!missing || !elf_file_symbols(file, SHT_DYNSYM, &symbols))
        return;
    Elf64_Sym *loaded = (Elf64_Sym *)(library->l_addr + symbols.address);
    for (const Elf64_Sym *symbol = symbols.first; symbol < symbols.end; symbol++, loaded++)
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_name < symbols.names_size &&
            ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL && loaded->st_shndx == SHN_UNDEF &&
            tfind(symbols.names + symbol->st_name, &missing, compare))
            define(loaded, protection_at(file, (uintptr_t)loaded - library->l_addr),
                   symbols.names + symbol->st_name);
}
