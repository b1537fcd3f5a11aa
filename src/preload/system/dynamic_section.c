#include "preload/system/dynamic_section.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uintptr_t dynamic_value(const struct dl_phdr_info *module, int64_t tag)
{
    const Elf64_Phdr *segment = loader_segment(module, PT_DYNAMIC);
    if (!segment)
        return 0;
    for (const Elf64_Dyn *entry = (const void *)(module->dlpi_addr + segment->p_vaddr);
         entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has added the load bias to these, unless the section is read-only. */
const void *dynamic_table(const struct dl_phdr_info *module, int64_t tag)
{
    uintptr_t value = dynamic_value(module, tag);
    return (const void *)(value && value < module->dlpi_addr ? value + module->dlpi_addr : value);
}

static void **slot_in_table(const struct dl_phdr_info *module, const char *name, int64_t table_tag,
                            int64_t size_tag)
{
    const Elf64_Sym *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const Elf64_Rela *relocations = dynamic_table(module, table_tag);
    size_t count = dynamic_value(module, size_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol && strcmp(names + symbols[symbol].st_name, name) == 0)
            return (void **)(module->dlpi_addr + relocations[i].r_offset);
    }
    return NULL;
}

void **dynamic_slot(const struct dl_phdr_info *module, const char *name)
{
    void **slot = slot_in_table(module, name, DT_JMPREL, DT_PLTRELSZ);
    return slot ? slot : slot_in_table(module, name, DT_RELA, DT_RELASZ);
}

bool dynamic_store(const struct dl_phdr_info *module, void **slot, void *value)
{
    /* The loader seals only the pages that the segment fills to their end. */
    size_t page_size = (size_t)getpagesize();
    uintptr_t page = (uintptr_t)slot & ~(page_size - 1);
    const Elf64_Phdr *relro = loader_segment(module, PT_GNU_RELRO);
    bool is_sealed = relro && loader_segment_holds(module, relro, page + page_size - 1);
    if (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = value;
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

bool dynamic_redirect(const struct dl_phdr_info *module, const char *name, void *replacement)
{
    void **slot = dynamic_slot(module, name);
    return !slot || dynamic_store(module, slot, replacement);
}
