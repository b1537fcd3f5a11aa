#include "preload/pools/vtable.h"

#include "common/pools/symbol_file.h"
#include "preload/system/dynamic_section.h"

#include <stdatomic.h>

enum {
    MOST_VTABLES = 32
};

/* A row is filled before any slot leads to it, and never changes afterwards. */
static struct patched_vtable patched[MOST_VTABLES];
static atomic_size_t patched_count;

EVERY_CALL const struct patched_vtable *vtable_of(const void *object)
{
    void *const *slots = *(void *const *const *)object;
    const struct patched_vtable *row = patched;
    while (slots < row->start || slots >= row->end)
        row++;
    return row;
}

/* The file may have been replaced since it was loaded, so its addresses are not trusted. */
static bool lies_in_data(const struct dl_phdr_info *module, const Elf64_Sym *symbol)
{
    uintptr_t start = module->dlpi_addr + symbol->st_value;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && symbol->st_size &&
            loader_segment_holds(module, segment, start) &&
            loader_segment_holds(module, segment, start + symbol->st_size - 1))
            return start % sizeof(void *) == 0;
    }
    return false;
}

/* Only the names of functions that the vtable holds are read, since all names are tens of MiB. */
static void find_slots(const struct symbol_file *file, const struct dl_phdr_info *module,
                       const struct patched_vtable *vtable, const struct method_hook *methods,
                       size_t count, void **slots[])
{
    EACH (symbol, file->symbols) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
            continue;
        const void *function = (const void *)(module->dlpi_addr + symbol->st_value);
        for (void *const *slot = vtable->start; slot < vtable->end; slot++)
            for (size_t i = 0; *slot == function && i < count; i++)
                if (symbol_file_matches(file, symbol, methods[i].symbol))
                    slots[i] = (void **)slot;
    }
}

static bool patch(const struct dl_phdr_info *module, struct patched_vtable vtable,
                  const struct method_hook *methods, size_t count, void **slots[])
{
    for (size_t i = 0; i < count; i++) {
        if (!slots[i] && !methods[i].is_optional)
            return false;
        vtable.originals[i] = slots[i] ? *slots[i] : NULL;
    }
    size_t index = atomic_fetch_add(&patched_count, 1);
    if (index >= MOST_VTABLES)
        return false;
    patched[index] = vtable;
    atomic_thread_fence(memory_order_release);
    for (size_t i = 0; i < count; i++)
        if (methods[i].replacement && !dynamic_store(module, slots[i], methods[i].replacement))
            return false;
    return true;
}

bool vtable_patch(const struct dl_phdr_info *module, const char *pattern,
                  const struct method_hook *methods, size_t count, void *owner)
{
    struct symbol_file file;
    if (!symbol_file_open(&file, module->dlpi_name))
        return false;
    bool is_patched = false;
    EACH (symbol, file.symbols) {
        if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || !lies_in_data(module, symbol) ||
            !symbol_file_matches(&file, symbol, pattern))
            continue;
        void **start = (void **)(module->dlpi_addr + symbol->st_value);
        struct patched_vtable vtable = {start, start + symbol->st_size / sizeof *start, owner, {0}};
        void **slots[VTABLE_MOST_METHODS] = {0};
        find_slots(&file, module, &vtable, methods, count, slots);
        is_patched |= patch(module, vtable, methods, count, slots);
    }
    symbol_file_close(&file);
    return is_patched;
}
