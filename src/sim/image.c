#include "sim/image.h"

#include "sim/abi.h"

#include <ctype.h>
#include <elf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    SYMBOL_IS_MANAGED = 4,    /* in st_other */
    SYMBOL_CUDA_OBJECT = 13,  /* the type of a variable in relocatable code */
    ENTRY_COMPRESSED = 0xf000 /* a flag for each method */
};

/* What nvcc puts into a program, and the runtime hands on. */
struct fat_wrapper {
    uint32_t magic, version;
    const void *code;
};

struct __attribute__((packed)) fat_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
};

struct __attribute__((packed)) fat_entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size;
    uint8_t unread[12];
    uint32_t architecture; /* 75 for compute_75 and sm_75 */
    uint8_t name[8];
    uint64_t flags;
};

static void read_cubin(const char *cubin, declaration_reader reader, void *data)
{
    const Elf64_Ehdr *header = (const void *)cubin;
    const Elf64_Shdr *sections = (const void *)(cubin + header->e_shoff);
    for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
        if (table->sh_type != SHT_SYMTAB)
            continue;
        const Elf64_Sym *symbols = (const void *)(cubin + table->sh_offset);
        for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
            const char *name = cubin + sections[table->sh_link].sh_offset + symbols[i].st_name;
            int type = ELF64_ST_TYPE(symbols[i].st_info);
            if ((type == STT_OBJECT || type == SYMBOL_CUDA_OBJECT) && symbols[i].st_shndx)
                reader(data, &(struct declaration){name, strlen(name), symbols[i].st_size,
                                                   symbols[i].st_other & SYMBOL_IS_MANAGED});
        }
    }
}

/* A declaration reads, for example: .visible .global .align 4 .b8 table[400] = {1, 2}; */
static void read_ptx_line(const char *word, declaration_reader reader, void *data)
{
    struct declaration found = {.size = 1};
    bool is_variable = false;
    for (; *(word += strspn(word, " \t")) == '.' || isdigit((unsigned char)*word);
         word += strcspn(word, " \t\n")) {
        is_variable |= starts_with(word, ".global") || starts_with(word, ".const");
        found.is_managed |= starts_with(word, ".attribute(.managed)");
        if (*word == '.' && word[1] && strchr("bsufv", word[1]) && isdigit((unsigned char)word[2]))
            found.size *= strtoul(word + 2, NULL, 10) / (word[1] == 'v' ? 1 : 8);
    }
    found.name = word;
    found.name_length = strcspn(word, "[ \t\n=;");
    for (char *end = (char *)word + found.name_length; *end == '['; end += *end == ']')
        found.size *= strtoul(end + 1, &end, 0);
    if (is_variable && found.name_length)
        reader(data, &found);
}

static bool read_code(const char *code, declaration_reader reader, void *data)
{
    if (starts_with(code, ELFMAG) && ((const Elf64_Ehdr *)code)->e_machine == EM_CUDA) {
        read_cubin(code, reader, data);
        return true;
    }
    if (!strstr(code, ".version"))
        return false;
    for (const char *line = code; line; line = strchr(line, '\n'))
        read_ptx_line(line += *line == '\n', reader, data);
    return true;
}

static bool is_fat(const void *image)
{
    return starts_with(image, "\x50\xed\x55\xba");
}

/* The first entry comes after null, and null after the last. */
static const struct fat_entry *entry_after(const struct fat_header *header,
                                           const struct fat_entry *entry)
{
    const char *first = (const char *)header + header->header_size;
    if (entry && !entry->header_size)
        return NULL;
    const char *next = entry ? (const char *)entry + entry->header_size + entry->size : first;
    return next < first + header->size ? (const void *)next : NULL;
}

/* A fat binary holds the same code for several targets, so one entry is enough. */
bool image_read_variables(const void *image, declaration_reader reader, void *data)
{
    if (!is_fat(image))
        return read_code(image, reader, data);
    for (const struct fat_entry *entry = NULL; (entry = entry_after(image, entry));)
        if (!(entry->flags & ENTRY_COMPRESSED) &&
            read_code((const char *)entry + entry->header_size, reader, data))
            return true;
    return false;
}

unsigned image_architecture(const void *image, unsigned device)
{
    unsigned below = 0, least = UINT_MAX;
    if (starts_with(image, "\xb1\x43\x62\x46"))
        image = ((const struct fat_wrapper *)image)->code;
    if (!is_fat(image))
        return device;
    for (const struct fat_entry *entry = NULL; (entry = entry_after(image, entry));) {
        if (entry->architecture <= device && entry->architecture > below)
            below = entry->architecture;
        if (entry->architecture < least)
            least = entry->architecture;
    }
    return below ?: least == UINT_MAX ? device : least;
}
