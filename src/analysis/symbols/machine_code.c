#include "analysis/symbols/machine_code.h"

#include "analysis/symbols/files.h"
#include "common/util.h"

#include <ctype.h>
#include <dwarf.h>
#include <gelf.h>
#include <string.h>

enum {
    LONGEST_FUNCTION = 16384,
    LONGEST_NAME = 64,
};

static int32_t word_at(const uint8_t *bytes)
{
    int32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static bool is_arm(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_machine == EM_AARCH64;
}

static uint64_t sign_extended(uint64_t value, int bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

static uint64_t direct_target(Elf *elf, uint64_t return_address)
{
    struct section code = section_bytes(elf, ".text");
    uint64_t after = return_address - code.address;
    if (after < 5 || after > code.size)
        return 0;
    uint32_t last = (uint32_t)word_at(code.bytes + after - 4);
    if (is_arm(elf)) /* The direct call is bl. */
        return last >> 26 == 0x25 ? return_address - 4 + 4 * sign_extended(last & 0x3ffffff, 26)
                                  : 0;
    return code.bytes[after - 5] == 0xe8 ? return_address + sign_extended(last, 32) : 0;
}

/* A shared library calls even its own functions through stubs, which end their section and stand in
 * the order of their relocations. 0 for a stub of another binary's function. */
static uint64_t behind_stub(Elf *elf, uint64_t address)
{
    enum {
        STUB_SIZE = 16
    };
    struct section stubs = section_bytes(elf, section_named(elf, ".plt.sec") ? ".plt.sec" : ".plt");
    if (address - stubs.address >= stubs.size)
        return address;
    Elf_Data *relocations = elf_getdata(section_named(elf, ".rela.plt"), NULL);
    Elf_Data *symbols = elf_getdata(section_named(elf, ".dynsym"), NULL);
    if (!relocations || !symbols)
        return 0;
    size_t count = relocations->d_size / sizeof(Elf64_Rela);
    size_t from_end = (stubs.address + stubs.size - address) / STUB_SIZE;
    GElf_Rela relocation;
    GElf_Sym symbol;
    bool found = from_end <= count &&
                 gelf_getrela(relocations, (int)(count - from_end), &relocation) &&
                 gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol);
    return found && symbol.st_shndx != SHN_UNDEF ? symbol.st_value : 0;
}

uint64_t code_call_target(Elf *elf, uint64_t return_address)
{
    return behind_stub(elf, direct_target(elf, return_address));
}

bool code_has_runtime(Elf *elf)
{
    static const char sign[] = "cuGetProcAddress";
    struct section strings = section_bytes(elf, ".rodata");
    return strings.size && memmem(strings.bytes, strings.size, sign, strlen(sign));
}

/* Searches the sorted table in .eh_frame_hdr, in the one encoding that linkers write. */
static struct section function_around(Elf *elf, uint64_t address)
{
    static const uint8_t head[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                   DW_EH_PE_datarel | DW_EH_PE_sdata4};
    enum {
        FIRST_ROW = 12,
        ROW_SIZE = 8
    };
    struct section table = section_bytes(elf, ".eh_frame_hdr"), code = section_bytes(elf, ".text");
    if (table.size < FIRST_ROW || memcmp(table.bytes, head, sizeof head) != 0)
        return (struct section){0};
    uint64_t start = 0, end = code.address + code.size;
    for (size_t low = 0, high = (table.size - FIRST_ROW) / ROW_SIZE; low < high;) {
        size_t middle = low + (high - low) / 2;
        uint64_t entry =
            table.address + (uint64_t)word_at(table.bytes + FIRST_ROW + middle * ROW_SIZE);
        if (entry <= address) {
            start = entry;
            low = middle + 1;
        } else {
            end = MIN(end, entry);
            high = middle;
        }
    }
    if (start < code.address || start >= end || end - start > LONGEST_FUNCTION)
        return (struct section){0};
    return (struct section){start, code.bytes + (start - code.address), end - start};
}

/* Decodes "lea REGISTER, [rip + distance]". */
static uint64_t x86_reference(struct section code, size_t at)
{
    const uint8_t *op = code.bytes + at;
    if (at + 7 > code.size || (op[0] & 0xfb) != 0x48 || op[1] != 0x8d || (op[2] & 0xc7) != 0x05)
        return 0;
    return code.address + at + 7 + (uint64_t)word_at(op + 3);
}

/* Decodes "add REGISTER, BASE, #offset" with the nearest "adrp BASE, page" before it. */
static uint64_t arm_reference(struct section code, size_t at)
{
    uint32_t add = at % 4 == 0 && at + 4 <= code.size ? (uint32_t)word_at(code.bytes + at) : 0;
    if ((add & 0xffc00000) != 0x91000000)
        return 0;
    while (at >= 4) {
        at -= 4;
        uint32_t adrp = (uint32_t)word_at(code.bytes + at);
        if ((adrp & 0x9f000000) != 0x90000000 || (adrp & 31) != (add >> 5 & 31))
            continue;
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        uint64_t page = ((code.address + at) >> 12) + sign_extended(pages, 21);
        return (page << 12) + (add >> 10 & 0xfff);
    }
    return 0;
}

static const char *runtime_name_at(struct section strings, uint64_t address)
{
    uint64_t offset = address - strings.address;
    if (offset >= strings.size)
        return NULL;
    const char *text = (const char *)strings.bytes + offset;
    size_t room = MIN(strings.size - offset, LONGEST_NAME), length = 0;
    while (length < room && (isalnum((unsigned char)text[length]) || text[length] == '_'))
        length++;
    bool whole = length > 4 && length < room && !text[length];
    return whole && memcmp(text, "cuda", 4) == 0 && isupper((unsigned char)text[4]) ? text : NULL;
}

const char *code_runtime_call(Elf *elf, uint64_t address)
{
    bool arm = is_arm(elf);
    struct section code = function_around(elf, address), strings = section_bytes(elf, ".rodata");
    for (size_t at = 0; at < code.size; at++) {
        uint64_t target = arm ? arm_reference(code, at) : x86_reference(code, at);
        const char *name = target ? runtime_name_at(strings, target) : NULL;
        if (name)
            return name;
    }
    return NULL;
}
