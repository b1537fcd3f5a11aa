#include "preload/system/exports.h"

#include "preload/system/dynamic_section.h"
#include "preload/system/loader.h"

#include <string.h>

struct search {
    const char *name;
    uint32_t hash;
    bool waits_for_tracer; /* modules are passed over until the tracer has gone by */
    void *found;
};

struct tables {
    const uint32_t *hashes;
    const ElfW(Sym) * symbols;
    const char *names;
};

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

static const ElfW(Sym) * look_up(const struct tables *tables, const struct search *search)
{
    uint32_t bucket_count = tables->hashes[0], first_symbol = tables->hashes[1];
    size_t filter_words = tables->hashes[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t *buckets = tables->hashes + 4 + filter_words;
    const uint32_t *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[search->hash % bucket_count] : 0;
    if (!index)
        return NULL;
    for (;; index++) {
        uint32_t link = chains[index - first_symbol];
        const ElfW(Sym) *symbol = &tables->symbols[index];
        if ((link | 1) == (search->hash | 1) && symbol->st_shndx != SHN_UNDEF &&
            ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC &&
            strcmp(tables->names + symbol->st_name, search->name) == 0)
            return symbol;
        if (link & 1)
            return NULL;
    }
}

static int search_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    const Elf64_Phdr *dynamic = loader_segment(module, PT_DYNAMIC);
    if (dynamic && module->dlpi_addr + dynamic->p_vaddr == (uintptr_t)_DYNAMIC) {
        search->waits_for_tracer = false;
        return 0;
    }
    if (search->waits_for_tracer)
        return 0;
    struct tables tables = {dynamic_table(module, DT_GNU_HASH), dynamic_table(module, DT_SYMTAB),
                            dynamic_table(module, DT_STRTAB)};
    if (!tables.hashes || !tables.symbols || !tables.names)
        return 0;
    const ElfW(Sym) *symbol = look_up(&tables, search);
    if (symbol)
        search->found = (void *)(module->dlpi_addr + symbol->st_value);
    return symbol != NULL;
}

static void *find(const char *name, bool after_tracer)
{
    struct search search = {name, gnu_hash(name), after_tracer, NULL};
    dl_iterate_phdr(search_module, &search);
    return search.found;
}

void *exports_find(const char *name)
{
    return find(name, false);
}

void *exports_find_in(const struct dl_phdr_info *module, const char *name)
{
    struct search search = {name, gnu_hash(name), false, NULL};
    struct dl_phdr_info copy = *module;
    search_module(&copy, sizeof copy, &search);
    return search.found;
}

static bool came_late;

void exports_came_late(void)
{
    came_late = true;
}

void *exports_find_next(const char *name)
{
    return find(name, !came_late);
}
