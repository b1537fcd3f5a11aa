#include "preload/stack/loader.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const Elf64_Phdr *loader_segment(const struct dl_phdr_info *module, uint32_t type)
{
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == type)
            return &module->dlpi_phdr[i];
    return NULL;
}

static bool segment_holds(const struct dl_phdr_info *module, const Elf64_Phdr *segment,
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
        if (segment->p_type == PT_LOAD && segment_holds(module, segment, search->address)) {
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

/* Relocations. */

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
const void *loader_table(const struct dl_phdr_info *module, int64_t tag)
{
    uintptr_t value = dynamic_value(module, tag);
    return (const void *)(value && value < module->dlpi_addr ? value + module->dlpi_addr : value);
}

static void **slot_in_table(const struct dl_phdr_info *module, const char *name, int64_t table_tag,
                            int64_t size_tag)
{
    const Elf64_Sym *symbols = loader_table(module, DT_SYMTAB);
    const char *names = loader_table(module, DT_STRTAB);
    const Elf64_Rela *relocations = loader_table(module, table_tag);
    size_t count = dynamic_value(module, size_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        size_t symbol = ELF64_R_SYM(relocations[i].r_info);
        if (symbol && strcmp(names + symbols[symbol].st_name, name) == 0)
            return (void **)(module->dlpi_addr + relocations[i].r_offset);
    }
    return NULL;
}

/* Where the loader put the symbol's value for the module to use, or null. */
static void **slot_of(const struct dl_phdr_info *module, const char *name)
{
    void **slot = slot_in_table(module, name, DT_JMPREL, DT_PLTRELSZ);
    return slot ? slot : slot_in_table(module, name, DT_RELA, DT_RELASZ);
}

bool loader_redirect(const struct dl_phdr_info *module, const char *name, void *replacement)
{
    void **slot = slot_of(module, name);
    if (!slot)
        return true;

    /* The loader seals only the pages that the segment fills to their end. */
    size_t page_size = (size_t)getpagesize();
    uintptr_t page = (uintptr_t)slot & ~(page_size - 1);
    const Elf64_Phdr *relro = loader_segment(module, PT_GNU_RELRO);
    bool is_sealed = relro && segment_holds(module, relro, page + page_size - 1);
    if (is_sealed && mprotect((void *)page, page_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = replacement;
    if (is_sealed)
        mprotect((void *)page, page_size, PROT_READ);
    return true;
}

/* dlerror's state is a thread-local pointer of libc's. Its symbol is private, so linking to it
 * would tie the library to one release; libc's own relocation gives its distance from the thread
 * pointer. */

static int find_error_offset(struct dl_phdr_info *module, size_t size, void *offset)
{
    (void)size;
    void **slot =
        strstr(module->dlpi_name, "libc.so") ? slot_of(module, "__libc_dlerror_result") : NULL;
    if (slot)
        *(intptr_t *)offset = (intptr_t)*slot;
    return slot != NULL;
}

static char *thread_pointer(void)
{
    char *pointer;
#ifdef __x86_64__
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
    pointer = __builtin_thread_pointer();
#endif
    return pointer;
}

static void **error_state(void)
{
    enum {
        NOT_SOUGHT = 1 /* no pointer lies at an odd offset */
    };
    static _Atomic intptr_t known_offset = NOT_SOUGHT;
    intptr_t offset = known_offset;
    if (offset == NOT_SOUGHT) {
        offset = 0;
        dl_iterate_phdr(find_error_offset, &offset);
        known_offset = offset;
    }
    return offset ? (void **)(thread_pointer() + offset) : NULL;
}

void *loader_set_error_aside(void)
{
    void **state = error_state();
    if (!state)
        return NULL;
    void *error = *state;
    *state = NULL;
    return error;
}

void loader_restore_error(void *error)
{
    /* The first call hands out our own error, and the second frees it. */
    if (dlerror())
        dlerror();
    void **state = error_state();
    if (state)
        *state = error;
}
