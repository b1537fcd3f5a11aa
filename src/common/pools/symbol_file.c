#include "common/pools/symbol_file.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Null unless the bytes lie inside the file, aligned as asked. */
static const void *part_of(const struct symbol_file *file, uint64_t offset, uint64_t size,
                           uint64_t alignment)
{
    bool fits = offset <= file->size && size <= file->size - offset && offset % alignment == 0;
    return fits ? (const char *)file->bytes + offset : NULL;
}

static bool use_table(struct symbol_file *file, uint32_t type)
{
    const Elf64_Ehdr *header = file->bytes;
    const Elf64_Shdr *sections =
        part_of(file, header->e_shoff, header->e_shnum * sizeof *sections, sizeof(uint64_t));
    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type != type || sections[i].sh_link >= header->e_shnum)
            continue;
        const Elf64_Shdr *names = &sections[sections[i].sh_link];
        file->symbols.items =
            part_of(file, sections[i].sh_offset, sections[i].sh_size, sizeof(uint64_t));
        file->symbols.count = sections[i].sh_size / sizeof(Elf64_Sym);
        file->names = part_of(file, names->sh_offset, names->sh_size, 1);
        file->names_size = names->sh_size;
        return file->symbols.items && file->names && file->names_size &&
               !file->names[file->names_size - 1];
    }
    return false;
}

bool symbol_file_open(struct symbol_file *file, const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    *file = (struct symbol_file){.bytes = MAP_FAILED};
    if (fstat(descriptor, &status) == 0 && (size_t)status.st_size >= sizeof(Elf64_Ehdr)) {
        file->size = (size_t)status.st_size;
        file->bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    }
    close(descriptor);
    if (file->bytes == MAP_FAILED)
        return false;
    const Elf64_Ehdr *header = file->bytes;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 && header->e_ident[EI_CLASS] == ELFCLASS64 &&
        (use_table(file, SHT_SYMTAB) || use_table(file, SHT_DYNSYM)))
        return true;
    symbol_file_close(file);
    return false;
}

void symbol_file_close(struct symbol_file *file)
{
    munmap(file->bytes, file->size);
}

const char *symbol_file_name(const struct symbol_file *file, const Elf64_Sym *symbol)
{
    return symbol->st_name < file->names_size ? file->names + symbol->st_name : "";
}

/* The pattern's plain start rules out most of a million names at less cost than fnmatch. */
bool symbol_file_matches(const struct symbol_file *file, const Elf64_Sym *symbol,
                         const char *pattern)
{
    const char *name = symbol_file_name(file, symbol);
    return strncmp(name, pattern, strcspn(pattern, "*?[")) == 0 && fnmatch(pattern, name, 0) == 0;
}

const Elf64_Sym *symbol_file_find(const struct symbol_file *file, const char *pattern)
{
    EACH (symbol, file->symbols)
        if (symbol_file_matches(file, symbol, pattern))
            return symbol;
    return NULL;
}
