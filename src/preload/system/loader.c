#include "preload/system/loader.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

const Elf64_Phdr *loader_segment(const struct dl_phdr_info *module, uint32_t type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

bool loader_segment_holds(const struct dl_phdr_info *module, const Elf64_Phdr *segment,
                          uintptr_t address)
{
    return address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz;
}

struct search {
    uintptr_t address;
    struct dl_phdr_info *found;
};

static int match_address(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)size;
    const struct search *search = data;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && loader_segment_holds(module, segment, search->address)) {
            *search->found = *module;
            return 1;
        }
    }
    return 0;
}

static bool find_with_lock(uintptr_t address, struct dl_phdr_info *module)
{
    return dl_iterate_phdr(match_address, &(struct search){address, module});
}

#ifdef DLFO_STRUCT_HAS_EH_DBASE

/* dl_iterate_phdr's lock stays taken in a child forked while another thread held it. */
static int (*_Atomic find_object)(void *address, struct dl_find_object *result);

void loader_start(void)
{
    find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
}

bool loader_find(uintptr_t address, struct dl_phdr_info *module)
{
    struct dl_find_object object;
    if (!find_object)
        return find_with_lock(address, module);
    if (find_object((void *)address, &object) != 0)
        return false;

    /* Tools that rewrite binaries may move the program headers out of the first page. */
    const Elf64_Ehdr *header = object.dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > (size_t)getpagesize())
        return find_with_lock(address, module);
    *module = (struct dl_phdr_info){
        .dlpi_addr = object.dlfo_link_map->l_addr,
        .dlpi_name = object.dlfo_link_map->l_name,
        .dlpi_phdr = (const Elf64_Phdr *)((const char *)header + header->e_phoff),
        .dlpi_phnum = header->e_phnum,
    };
    return true;
}

#else

void loader_start(void)
{
}

bool loader_find(uintptr_t address, struct dl_phdr_info *module)
{
    return find_with_lock(address, module);
}

#endif
