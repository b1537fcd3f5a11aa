#include "cli/attach/libc.h"

#include "common/files/bytes.h"
#include "common/text.h"

#include <link.h>
#include <string.h>

enum {
    MOST_MODULES = 8192,
    MOST_DYNAMIC_ENTRIES = 1024,
};

struct module {
    uint64_t bias, dynamic;
    uint64_t hashes, symbols, names;
};

typedef LIST(struct module) module_list;

bool libc_has_file(const char *path)
{
    static const char *const prefixes[] = {"libc.so",  "libc-2.",  "libpthread", "libdl.so",
                                           "libdl-2.", "ld-linux", "ld-2."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(base_name(path), prefixes[i]))
            return true;
    return false;
}

static struct module module_at(const struct target *target, uint64_t bias, uint64_t dynamic)
{
    struct module module = {.bias = bias, .dynamic = dynamic};
    Elf64_Dyn entry;
    for (size_t i = 0; i < MOST_DYNAMIC_ENTRIES &&
                       target_read(target, dynamic + i * sizeof entry, &entry, sizeof entry) &&
                       entry.d_tag != DT_NULL;
         i++) {
        /* The loader has added the bias to these, unless the section is read-only. */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < bias ? bias : 0);
        module.hashes = entry.d_tag == DT_GNU_HASH ? address : module.hashes;
        module.symbols = entry.d_tag == DT_SYMTAB ? address : module.symbols;
        module.names = entry.d_tag == DT_STRTAB ? address : module.names;
    }
    return module;
}

/* This gives 0 if it cannot be read. */
static uint32_t word_at(const struct target *target, uint64_t table, uint64_t index)
{
    uint32_t word;
    return target_read(target, table + index * sizeof word, &word, sizeof word) ? word : 0;
}

static uint64_t symbol_if_named(const struct target *target, const struct module *module,
                                uint32_t index, const char *name)
{
    Elf64_Sym symbol;
    char text[32];
    size_t size = strlen(name) + 1;
    return target_read(target, module->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
                   symbol.st_shndx != SHN_UNDEF && size <= sizeof text &&
                   target_read(target, module->names + symbol.st_name, text, size) &&
                   memcmp(text, name, size) == 0
               ? module->bias + symbol.st_value
               : 0;
}

/* The address of what the module exports by that name, or 0. */
static uint64_t symbol_in(const struct target *target, const struct module *module,
                          const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint64_t bucket_count = word_at(target, module->hashes, 0);
    uint64_t first_symbol = word_at(target, module->hashes, 1);
    uint64_t buckets = 4 + 2 * (uint64_t)word_at(target, module->hashes, 2);
    uint32_t index =
        bucket_count ? word_at(target, module->hashes, buckets + hash % bucket_count) : 0;
    for (; index; index++) {
        uint32_t link =
            word_at(target, module->hashes, buckets + bucket_count + index - first_symbol);
        uint64_t address =
            (link | 1) == (hash | 1) ? symbol_if_named(target, module, index, name) : 0;
        if (address || !link || link & 1)
            return address;
    }
    return 0;
}

/* The address of the loader's list of modules, or 0. */
static uint64_t find_module_list(const struct target *target)
{
    EACH (region, target->regions) {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
        if (!starts_with(base_name(region->path), "ld-") ||
            !target_read(target, region->start, &header, sizeof header) ||
            memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
            continue;
        for (uint64_t i = 0; i < header.e_phnum; i++)
            if (target_read(target, region->start + header.e_phoff + i * sizeof segment, &segment,
                            sizeof segment) &&
                segment.p_type == PT_DYNAMIC) {
                struct module loader =
                    module_at(target, region->start, region->start + segment.p_vaddr);
                return symbol_in(target, &loader, "_r_debug");
            }
    }
    return 0;
}

/* The list leaves out other namespaces, such as an auditor's, which have their own copy of libc. */
static module_list list_modules(const struct target *target)
{
    module_list modules = {0};
    struct r_debug list;
    struct link_map link;
    if (!target_read(target, find_module_list(target), &list, sizeof list))
        return modules;
    for (uintptr_t at = (uintptr_t)list.r_map;
         modules.count < MOST_MODULES && target_read(target, at, &link, sizeof link);
         at = (uintptr_t)link.l_next)
        *ARENA_PUSH(target->arena, modules) = module_at(target, link.l_addr, (uintptr_t)link.l_ld);
    return modules;
}

static const char *path_of(const struct target *target, const struct module *module)
{
    const struct region *region = target_region_at(target, module->dynamic);
    return region ? region->path : "";
}

/* The address of these bytes in the code around that address, or 0. */
static uint64_t find_code(const struct target *target, uint64_t near, const char *bytes,
                          size_t size)
{
    const struct region *region = target_region_at(target, near);
    if (!region || !region->is_code)
        return 0;
    struct arena arena = {0};
    size_t length = region->end - region->start;
    char *code = arena_alloc(&arena, length, 1);
    const char *found =
        target_read(target, region->start, code, length) ? memmem(code, length, bytes, size) : NULL;
    uint64_t address = found ? region->start + (uint64_t)(found - code) : 0;
    arena_free(&arena);
    return address;
}

#define FIND_CODE(target, near, bytes) find_code(target, near, bytes, sizeof(bytes) - 1)

static bool find_functions(struct libc *libc, const struct target *target, module_list modules)
{
#define LIBC_NAME(name) #name,
    static const char *const names[] = {LIBC_FUNCTIONS(LIBC_NAME)};
    for (size_t i = 0; i < LIBC_FUNCTION_COUNT; i++) {
        EACH (module, modules)
            if (!libc->functions[i] && libc_has_file(path_of(target, module)))
                libc->functions[i] = symbol_in(target, module, names[i]);
        if (!libc->functions[i])
            return false;
    }
    uint64_t near = libc->functions[LIBC___register_atfork];
    libc->system_call = FIND_CODE(target, near, "\x0f\x05\xc3");
    libc->signal_return = FIND_CODE(target, near, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05")
                              ?: FIND_CODE(target, near, "\xb8\x0f\0\0\0\x0f\x05");
    return libc->system_call && libc->signal_return;
}

bool libc_find(struct libc *libc, const struct target *target, struct error *error)
{
    *libc = (struct libc){0};
    module_list modules = list_modules(target);
    if (!modules.count)
        return fail(error, "it does not run on 64-bit glibc: it is linked statically, or with "
                           "another C library such as musl");
    if (!find_functions(libc, target, modules))
        return fail(error, "its C library lacks dlopen or threads; before glibc 2.34, a program "
                           "has to be linked with -ldl and -pthread");
    bool has_allocator = false;
    EACH (module, modules) {
        if (symbol_in(target, module, "__tsan_init") || symbol_in(target, module, "__msan_init"))
            return fail(error, "it runs under a sanitizer that has to see every thread start");
        if (has_allocator || !(has_allocator = symbol_in(target, module, "calloc")))
            continue;
        libc->allocator = libc_has_file(path_of(target, module)) ? NULL : path_of(target, module);
        libc->is_allocator_in_program = module == modules.items;
    }
    return true;
}
