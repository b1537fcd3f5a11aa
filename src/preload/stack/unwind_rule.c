#include "preload/stack/unwind_rule.h"

#include "common/util.h"
#include "preload/stack/module.h"
#include "preload/system/loader.h"

#include <string.h>

/* These numbers come from DWARF 5 (6.4.2, 7.7.1), the LSB (.eh_frame) and the processors' ABIs. */
enum {
#ifdef __x86_64__
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_RETURN = 16,
#else
    REGISTER_FP = 29,
    REGISTER_SP = 31,
    REGISTER_RETURN = 30,
#endif

    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_ADVANCE_LOC = 0x40, /* these three have an operand in the low six bits */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,

    OP_DEREF = 0x06,
    OP_BREG_FP = 0x70 + REGISTER_FP,

    PE_UDATA4 = 0x03,
    PE_SDATA4 = 0x0b,
    PE_SIZE_MASK = 0x07,
    PE_DATAREL = 0x30,
};

/* Reading past the end, or meeting what has no rule, sets `failed`. */
struct bytes {
    const uint8_t *at, *end;
    bool failed;
};

static struct bytes take(struct bytes *in, uint64_t size)
{
    in->failed |= size > (size_t)(in->end - in->at);
    struct bytes part = {in->at, in->failed ? in->at : in->at + size, in->failed};
    in->at = part.end;
    return part;
}

static uint32_t read_fixed(struct bytes *in, size_t size)
{
    uint32_t value = 0;
    struct bytes part = take(in, size);
    memcpy(&value, part.at, (size_t)(part.end - part.at));
    return value;
}

static int64_t read_leb128(struct bytes *in, bool is_signed)
{
    int64_t value = 0;
    for (unsigned shift = 0; shift < 35; shift += 7) {
        uint32_t byte = read_fixed(in, 1);
        value |= (int64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? value - (INT64_C(1) << (shift + 7)) : value;
    }
    in->failed = true;
    return 0;
}

static int64_t read_unsigned(struct bytes *in)
{
    return read_leb128(in, false);
}

static int64_t read_signed(struct bytes *in)
{
    return read_leb128(in, true);
}

static struct bytes read_block(struct bytes *in)
{
    return take(in, (uint64_t)read_unsigned(in));
}

/* Returns the bytes of a CIE or FDE that follow its length. */
static struct bytes open_entry(const uint8_t *entry)
{
    uint32_t length;
    memcpy(&length, entry, sizeof length);
    entry += sizeof length;
    return (struct bytes){entry, entry + length, .failed = length == UINT32_MAX};
}

/* This says where a register, or the value of the CFA, is to be found. */
struct storage {
    enum {
        STORAGE_SAME,
        STORAGE_UNDEFINED,
        STORAGE_OFFSET,  /* from the CFA, or for the CFA from cfa_register */
        STORAGE_NEAR_FP, /* the word at the frame pointer + offset */
        STORAGE_OTHER,
    } kind;
    int64_t offset;
};

struct row {
    int64_t cfa_register;
    struct storage cfa, fp, sp, return_address;
};

struct machine {
    uintptr_t location, target;
    int64_t code_factor, data_factor;
    struct row row, initial, remembered[2];
    size_t remembered_count;
    struct storage ignored;
};

static struct storage *storage_of(struct machine *machine, struct row *row, int64_t number)
{
    return number == REGISTER_FP       ? &row->fp
           : number == REGISTER_SP     ? &row->sp
           : number == REGISTER_RETURN ? &row->return_address
                                       : &machine->ignored;
}

static struct storage read_expression(struct bytes *in, bool is_cfa)
{
    struct bytes expression = read_block(in);
    bool is_known = read_fixed(&expression, 1) == OP_BREG_FP;
    int64_t offset = read_signed(&expression);
    is_known &= !is_cfa || read_fixed(&expression, 1) == OP_DEREF;
    is_known &= !expression.failed && expression.at == expression.end;
    return (struct storage){is_known ? STORAGE_NEAR_FP : STORAGE_OTHER, offset};
}

static void run_on_register(struct machine *machine, struct bytes *in, uint32_t operation,
                            int64_t number)
{
    struct storage *storage = storage_of(machine, &machine->row, number);
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        storage->kind = STORAGE_OFFSET;
        storage->offset =
            read_leb128(in, operation == CFA_OFFSET_EXTENDED_SF) * machine->data_factor;
        break;
    case CFA_RESTORE_EXTENDED:
        *storage = *storage_of(machine, &machine->initial, number);
        break;
    case CFA_UNDEFINED:
        storage->kind = STORAGE_UNDEFINED;
        break;
    case CFA_SAME_VALUE:
        storage->kind = STORAGE_SAME;
        break;
    case CFA_REGISTER:
        read_unsigned(in);
        storage->kind = STORAGE_OTHER;
        break;
    case CFA_EXPRESSION:
        *storage = read_expression(in, false);
        break;
    default:
        in->failed = true;
    }
}

static void advance(struct machine *machine, uint32_t delta)
{
    machine->location += delta * (uintptr_t)machine->code_factor;
}

static void run_extended(struct machine *machine, struct bytes *in, uint32_t operation)
{
    struct row *row = &machine->row;
    switch (operation) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address is stripped, signed or not */
        break;
    case CFA_GNU_ARGS_SIZE:
        read_unsigned(in);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        advance(machine, read_fixed(in, (size_t)1 << (operation - CFA_ADVANCE_LOC1)));
        break;
    case CFA_REMEMBER_STATE:
        in->failed |= machine->remembered_count == COUNT_OF(machine->remembered);
        if (!in->failed)
            machine->remembered[machine->remembered_count++] = *row;
        break;
    case CFA_RESTORE_STATE:
        in->failed |= machine->remembered_count == 0;
        if (!in->failed)
            *row = machine->remembered[--machine->remembered_count];
        break;
    case CFA_DEF_CFA:
        row->cfa_register = read_unsigned(in);
        row->cfa = (struct storage){STORAGE_OFFSET, read_unsigned(in)};
        break;
    case CFA_DEF_CFA_REGISTER:
        row->cfa_register = read_unsigned(in);
        in->failed |= row->cfa.kind != STORAGE_OFFSET;
        break;
    case CFA_DEF_CFA_OFFSET:
        row->cfa.offset = read_unsigned(in);
        in->failed |= row->cfa.kind != STORAGE_OFFSET;
        break;
    case CFA_DEF_CFA_EXPRESSION:
        row->cfa = read_expression(in, true);
        break;
    default:
        run_on_register(machine, in, operation, read_unsigned(in));
    }
}

static bool run(struct machine *machine, struct bytes in)
{
    while (!in.failed && in.at < in.end && machine->location <= machine->target) {
        uint32_t byte = read_fixed(&in, 1), operand = byte & 0x3f, operation = byte - operand;
        if (operation == CFA_ADVANCE_LOC)
            advance(machine, operand);
        else if (operation == CFA_OFFSET)
            run_on_register(machine, &in, CFA_OFFSET_EXTENDED, operand);
        else if (operation == CFA_RESTORE)
            run_on_register(machine, &in, CFA_RESTORE_EXTENDED, operand);
        else
            run_extended(machine, &in, byte);
    }
    return !in.failed;
}

/* Returns true if FDEs have addresses of four bytes, and the CIE is not a signal frame's. */
static bool check_augmentation(const char *letters, struct bytes data)
{
    static const uint8_t pointer_sizes[PE_SIZE_MASK + 1] = {8, 0, 2, 4, 8};
    bool is_usual = false;
    for (; *letters; letters++) {
        uint32_t encoding = read_fixed(&data, 1);
        if (*letters == 'R')
            is_usual = (encoding & PE_SIZE_MASK) == PE_UDATA4;
        else if (*letters == 'P' && pointer_sizes[encoding & PE_SIZE_MASK])
            take(&data, pointer_sizes[encoding & PE_SIZE_MASK]);
        else if (*letters != 'L')
            return false;
    }
    return is_usual && !data.failed;
}

static bool run_cie(struct machine *machine, struct bytes cie)
{
    /* These two versions differ only for registers from 128 on. */
    uint32_t id = read_fixed(&cie, 4), version = read_fixed(&cie, 1);
    if (id != 0 || (version != 1 && version != 3))
        return false;
    const char *augmentation = (const char *)cie.at;
    take(&cie, strnlen(augmentation, (size_t)(cie.end - cie.at)) + 1);
    machine->code_factor = read_unsigned(&cie);
    machine->data_factor = read_signed(&cie);
    if (read_fixed(&cie, 1) != REGISTER_RETURN || augmentation[0] != 'z' ||
        !check_augmentation(augmentation + 1, read_block(&cie)) || !run(machine, cie))
        return false;
    machine->initial = machine->row;
    return true;
}

static struct rule rule_of_row(const struct row *row)
{
    if (row->return_address.kind == STORAGE_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};

    struct rule rule = {(int32_t)row->cfa.offset, (int32_t)row->fp.offset,
                        (int32_t)row->return_address.offset, RULE_NONE, FP_UNCHANGED};
    if (row->return_address.kind != STORAGE_OFFSET || row->sp.kind != STORAGE_SAME ||
        rule.cfa_offset != row->cfa.offset || rule.fp_offset != row->fp.offset ||
        rule.return_offset != row->return_address.offset)
        return rule;

    if (row->fp.kind == STORAGE_OFFSET)
        rule.fp = FP_NEAR_CFA;
    else if (row->fp.kind == STORAGE_NEAR_FP)
        rule.fp = FP_NEAR_FP;
    else if (row->fp.kind != STORAGE_SAME)
        return rule;

    if (row->cfa.kind == STORAGE_NEAR_FP)
        rule.kind = RULE_SAVED_NEAR_FP;
    else if (row->cfa.kind == STORAGE_OFFSET && row->cfa_register == REGISTER_SP)
        rule.kind = RULE_FROM_SP;
    else if (row->cfa.kind == STORAGE_OFFSET && row->cfa_register == REGISTER_FP)
        rule.kind = RULE_FROM_FP;
    return rule;
}

static struct rule rule_of_fde(const uint8_t *entry, uintptr_t start, uintptr_t address)
{
    struct machine machine = {.location = start, .target = address};
    struct bytes fde = open_entry(entry);
    const uint8_t *cie_field = fde.at;
    uint32_t cie_distance = read_fixed(&fde, 4);
    if (fde.failed || !run_cie(&machine, open_entry(cie_field - cie_distance)))
        return (struct rule){.kind = RULE_NONE};

    take(&fde, 4); /* its start, which the index gave */
    if (address - start >= read_fixed(&fde, 4))
        return (struct rule){.kind = RULE_UNDESCRIBED};
    read_block(&fde);
    return run(&machine, fde) ? rule_of_row(&machine.row) : (struct rule){.kind = RULE_NONE};
}

/* This is .eh_frame_hdr as linkers write it. Offsets count from its start. */
struct fde_index {
    uint8_t version, section_encoding, count_encoding, entry_encoding;
    int32_t section;
    uint32_t count;
    struct {
        int32_t start, fde;
    } entries[];
};

static struct rule rule_in_index(const struct fde_index *index, uintptr_t address)
{
    if (index->version != 1 || (index->section_encoding & PE_SIZE_MASK) != PE_UDATA4 ||
        index->count_encoding != PE_UDATA4 || index->entry_encoding != (PE_DATAREL | PE_SDATA4))
        return (struct rule){.kind = RULE_NONE};

    const uint8_t *base = (const uint8_t *)index;
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)(base + index->entries[middle].start) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return (struct rule){.kind = RULE_UNDESCRIBED};
    return rule_of_fde(base + index->entries[low - 1].fde,
                       (uintptr_t)(base + index->entries[low - 1].start), address);
}

struct rule rule_for(uintptr_t return_address)
{
    /* Generated code may have registered tables, and is replaced without a dlclose. */
    struct dl_phdr_info module;
    uintptr_t call = return_address - 1;
    const Elf64_Phdr *segment =
        loader_find(call, &module) ? loader_segment(&module, PT_GNU_EH_FRAME) : NULL;
    if (!segment)
        return (struct rule){.kind = RULE_NONE};
    struct rule rule =
        rule_in_index((const struct fde_index *)(module.dlpi_addr + segment->p_vaddr), call);
#ifdef __x86_64__
    /* On Arm, Go changes the frame pointer too when it moves to C's stack. */
    if (rule.kind == RULE_UNDESCRIBED && module_has_go(&module))
        rule.kind = RULE_GO;
#endif
    return rule;
}
