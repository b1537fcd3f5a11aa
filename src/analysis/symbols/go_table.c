#include "analysis/symbols/go_table.h"

#include "analysis/symbols/files.h"

#include <string.h>

/* These are the runtime's pcHeader and the start of its _func. */
struct header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, programs, functions; /* These are offsets from the header. */
};

struct function {
    uint32_t entry, name, arguments, defer_return, stack_program, file_program, line_program;
    uint32_t program_count, unit;
};

/* The functions begin with an index of these, sorted, and one more for the end of the last. */
struct index_row {
    uint32_t entry, function;
};

enum {
    TEXT_IN_MODULE = 176, /* Since Go 1.26, only the runtime's moduledata says where code begins. */
};

/* Zeros stand for what lies beyond the section, so that a damaged table leads nowhere. */
static void read_at(struct section section, uint64_t offset, void *value, size_t size)
{
    memset(value, 0, size);
    if (offset < section.size && size <= section.size - offset)
        memcpy(value, section.bytes + offset, size);
}

static const char *text_at(struct section section, uint64_t offset)
{
    bool ends = offset < section.size && memchr(section.bytes + offset, 0, section.size - offset);
    return ends ? (const char *)section.bytes + offset : NULL;
}

static uint32_t read_varint(struct section section, uint64_t *offset)
{
    uint32_t value = 0;
    uint8_t byte = 0x80;
    for (int shift = 0; byte & 0x80 && shift < 32; shift += 7) {
        read_at(section, (*offset)++, &byte, sizeof byte);
        value |= (uint32_t)(byte & 0x7f) << shift;
    }
    return value;
}

/* A program is a run of pairs: a signed change of the value, and for how many instructions the new
 * value holds. This returns the value `distance` bytes into the function, or UINT32_MAX. */
static uint32_t run_program(struct section table, const struct header *header, uint32_t program,
                            uint64_t distance)
{
    uint32_t value = UINT32_MAX;
    for (uint64_t at = header->programs + program, end = 0; program && at < table.size;) {
        uint32_t change = read_varint(table, &at);
        if (!change && end)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += (uint64_t)read_varint(table, &at) * header->instruction_size;
        if (distance < end)
            return value;
    }
    return UINT32_MAX;
}

static bool find_function(struct section table, const struct header *header, uint64_t offset,
                          struct function *function)
{
    struct index_row rows[2];
    for (uint64_t low = 0, high = MIN(header->function_count, table.size); low < high;) {
        uint64_t middle = (low + high) / 2;
        read_at(table, header->functions + middle * sizeof *rows, rows, sizeof rows);
        if (offset < rows[0].entry) {
            high = middle;
        } else if (offset >= rows[1].entry) {
            low = middle + 1;
        } else {
            read_at(table, header->functions + rows[0].function, function, sizeof *function);
            return true;
        }
    }
    return false;
}

bool is_go_binary(Elf *elf)
{
    return elf && section_named(elf, ".go.buildinfo");
}

struct source_line go_line_at(Elf *elf, uint64_t address)
{
    struct section table = section_bytes(elf, ".gopclntab");
    struct header header;
    read_at(table, 0, &header, sizeof header);
    if (!header.text)
        read_at(section_bytes(elf, ".go.module"), TEXT_IN_MODULE, &header.text, sizeof header.text);
    struct function function;
    if ((header.magic != 0xfffffff0 && header.magic != 0xfffffff1) || !header.text ||
        !find_function(table, &header, address - header.text, &function))
        return (struct source_line){0};

    struct source_line found = {.function = text_at(table, header.names + function.name)};
    uint64_t distance = address - header.text - function.entry;
    uint32_t file = run_program(table, &header, function.file_program, distance), name;
    uint32_t line = run_program(table, &header, function.line_program, distance);
    if (file != UINT32_MAX && line != UINT32_MAX) {
        read_at(table, header.units + ((uint64_t)function.unit + file) * sizeof name, &name,
                sizeof name);
        found.file = text_at(table, header.files + name);
        found.line = line;
    }
    return found;
}
