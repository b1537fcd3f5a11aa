/* A library's file, for what the loader does not map: its section headers and symbol table. */
#include "sim/abi.h"
#include "sim/loader/loader.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

bool elf_file_open(const char *path, struct elf_file *file)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(descriptor, &status) == 0 && (size_t)status.st_size >= sizeof *file->header)
        bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (bytes == MAP_FAILED)
        return false;
    *file = (struct elf_file){bytes, (size_t)status.st_size};
    if (memcmp(bytes, ELFMAG, SELFMAG) == 0 && file->header->e_ident[EI_CLASS] == ELFCLASS64)
        return true;
    elf_file_close(file);
    return false;
}

void elf_file_close(const struct elf_file *file)
{
    munmap((void *)file->header, file->size);
}

const void *elf_file_range(const struct elf_file *file, size_t offset, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return NULL;
    return (const char *)file->header + offset;
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, size_t index)
{
    if (index >= file->header->e_phnum)
        return NULL;
    return elf_file_range(file, file->header->e_phoff + index * sizeof(Elf64_Phdr),
                          sizeof(Elf64_Phdr));
}

bool elf_file_is_loaded_as(const struct elf_file *file, const struct link_map *library)
{
    const Elf64_Phdr *segment;
    for (size_t i = 0; (segment = elf_file_segment(file, i)); i++)
        if (segment->p_type == PT_DYNAMIC)
            return library->l_addr + segment->p_vaddr == (uintptr_t)library->l_ld;
    return false;
}

/* NULL past the last one. */
static const Elf64_Shdr *elf_file_section(const struct elf_file *file, size_t index)
{
    if (index >= file->header->e_shnum)
        return NULL;
    return elf_file_range(file, file->header->e_shoff + index * sizeof(Elf64_Shdr),
                          sizeof(Elf64_Shdr));
}

const Elf64_Shdr *elf_file_section_named(const struct elf_file *file, const char *name)
{
    const Elf64_Shdr *section, *names = elf_file_section(file, file->header->e_shstrndx);
    size_t size = strlen(name) + 1;
    for (size_t i = 0; names && (section = elf_file_section(file, i)); i++) {
        const char *own = elf_file_range(file, names->sh_offset + section->sh_name, size);
        if (own && memcmp(own, name, size) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_symbols(const struct elf_file *file, unsigned type, struct symbols *symbols)
{
    const Elf64_Shdr *table;
    for (size_t i = 0; (table = elf_file_section(file, i)) && table->sh_type != type;)
        i++;
    const Elf64_Shdr *names = table ? elf_file_section(file, table->sh_link) : NULL;
    if (!names || !names->sh_size)
        return false;
    symbols->first = elf_file_range(file, table->sh_offset, table->sh_size);
    symbols->names = elf_file_range(file, names->sh_offset, names->sh_size);
    if (!symbols->first || !symbols->names || symbols->names[names->sh_size - 1])
        return false;
    symbols->end = symbols->first + table->sh_size / sizeof *symbols->first;
    symbols->address = table->sh_addr;
    symbols->names_size = names->sh_size;
    return true;
}

const char *symbol_name(const struct symbols *symbols, const Elf64_Sym *symbol)
{
    bool is_defined = symbol->st_shndx != SHN_UNDEF && symbol->st_name < symbols->names_size;
    return is_defined ? symbols->names + symbol->st_name : "";
}

bool symbols_define(const struct symbols *symbols, const char *name)
{
    for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++)
        if (strcmp(symbol_name(symbols, symbol), name) == 0)
            return true;
    return false;
}

bool is_cuda_name(const char *name)
{
    return starts_with(name, "cu") || starts_with(name, "__cuda") || starts_with(name, "nccl");
}
