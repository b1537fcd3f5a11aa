/* Finds the functions of a static runtime in a library that has no symbol table, such as that of
 * NVIDIA's cuda-bindings, through which CuPy calls it from 14.3 on. Each function loads the address
 * of its own name, to tell a profiler, and the table for unwinding says where the function starts.
 * The functions that register and launch kernels have no such name, so this serves only a library
 * without device code. */
#include "sim/abi.h"
#include "sim/loader/loader.h"

enum {
    LEA_BYTES = 7,
    MOST_FOUND = 2048,
    LEAST_FOUND = 300 /* The runtime has over 400. */
};

struct range {
    const char *bytes;
    uintptr_t address;
    size_t size;
};

struct function {
    uintptr_t address;
    const char *name;
};

static struct range section_named(const struct elf_file *file, const char *name)
{
    const Elf64_Shdr *section = elf_file_section_named(file, name);
    const char *bytes = section ? elf_file_range(file, section->sh_offset, section->sh_size) : NULL;
    return bytes ? (struct range){bytes, section->sh_addr, section->sh_size} : (struct range){0};
}

static intptr_t offset_at(const char *bytes)
{
    int32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

/* After a header of 12 bytes, .eh_frame_hdr has a pair of offsets for each function, in order. */
static uintptr_t function_around(struct range table, uintptr_t address)
{
    uintptr_t start = 0;
    for (size_t at = 12; at + 8 <= table.size; at += 8) {
        uintptr_t next = table.address + (uintptr_t)offset_at(table.bytes + at);
        if (next > address)
            break;
        start = next;
    }
    return start;
}

/* The text whose address this instruction loads, if it is `lea text(%rip), %register`. */
static const char *loaded_text(struct range code, size_t at, struct range texts)
{
    const uint8_t *lea = (const uint8_t *)code.bytes + at;
    if ((lea[0] & 0xfb) != 0x48 || lea[1] != 0x8d || (lea[2] & 0xc7) != 0x05)
        return NULL;
    uintptr_t target = code.address + at + LEA_BYTES + (uintptr_t)offset_at(code.bytes + at + 3);
    size_t offset = target - texts.address;
    return offset < texts.size && memchr(texts.bytes + offset, '\0', texts.size - offset)
               ? texts.bytes + offset
               : NULL;
}

static size_t find_functions(const struct elf_file *file, struct range texts,
                             struct function *found)
{
    struct range code = section_named(file, ".text"), table = section_named(file, ".eh_frame_hdr");
    size_t count = 0;
    for (size_t at = 0; at + LEA_BYTES <= code.size && count < MOST_FOUND; at++) {
        const char *name = loaded_text(code, at, texts);
        if (!name || !starts_with(name, "cuda") || starts_with(name, "cudaError"))
            continue;
        uintptr_t start = function_around(table, code.address + at);
        if (start && !(count && found[count - 1].address == start))
            found[count++] = (struct function){start, name};
    }
    return count;
}

static size_t count_named(const struct function *found, size_t count, const char *name)
{
    size_t named = 0;
    for (size_t i = 0; i < count; i++)
        named += strcmp(found[i].name, name) == 0;
    return named;
}

/* Keeps the functions that the simulator has. The library's own code may mention such a name too,
 * but it lies before or after the runtime's, all of whose names it thereby repeats. */
static size_t keep_the_runtimes(struct function *found, size_t count, const struct symbols *ours)
{
    size_t known = 0, first = count, last = 0;
    for (size_t i = 0; i < count; i++)
        if (symbols_define(ours, found[i].name))
            found[known++] = found[i];
    for (size_t i = 0; i < known; i++)
        if (count_named(found, known, found[i].name) == 1) {
            first = i < first ? i : first;
            last = i;
        }
    if (first > last)
        return 0;
    memmove(found, found + first, (last + 1 - first) * sizeof *found);
    return last + 1 - first;
}

static bool imports(const struct elf_file *file, const char *name)
{
    struct range names = section_named(file, ".dynstr");
    return names.bytes && memmem(names.bytes, names.size, name, strlen(name) + 1);
}

void stripped_runtime_replace(const struct link_map *library, const struct elf_file *file)
{
    static struct function found[MOST_FOUND];
    static const char sign[] = "cuGetExportTable";
    /* Few libraries but the runtime use named pipes, so most are spared the search. */
    if (!imports(file, "mkfifo") || elf_file_section_named(file, ".nvFatBinSegment"))
        return;
    struct range texts = section_named(file, ".rodata");
    if (!texts.bytes || !memmem(texts.bytes, texts.size, sign, sizeof sign))
        return;
    size_t count = find_functions(file, texts, found);
    struct runtime runtime;
    if (!runtime_open(count_named(found, count, "cudaThreadExit"),
                      count_named(found, count, "cudaGetDeviceProperties_v2"), &runtime))
        return;
    count = keep_the_runtimes(found, count, &runtime.functions);
    for (size_t i = 0; count >= LEAST_FOUND && i < count; i++)
        jump_write((char *)library->l_addr + found[i].address, runtime.name, found[i].name);
    elf_file_close(&runtime.file);
}
