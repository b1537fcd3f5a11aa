#include "analysis/symbols/variables.h"

#include <dwarf.h>

/* These are DWARF's numbers. Neither machine bases a frame on the other's. */
enum {
    X86_FRAME_POINTER = 6,
    X86_STACK_POINTER = 7,
    ARM_FRAME_POINTER = 29,
    ARM_STACK_POINTER = 31,
};

static size_t location_at(Dwarf_Die *die, unsigned name, uint64_t address, Dwarf_Op **operations)
{
    Dwarf_Attribute attribute;
    size_t count;
    return dwarf_getlocation_addr(dwarf_attr(die, name, &attribute), address, operations, &count,
                                  1) > 0
               ? count
               : 0;
}

/* Returns null if the slot's distance from that register is not known. */
static const int32_t *offset_from(const struct rec_slot *slot, int base)
{
    if (base == X86_FRAME_POINTER || base == ARM_FRAME_POINTER)
        return &slot->from_frame_pointer;
    return base == X86_STACK_POINTER || base == ARM_STACK_POINTER ? &slot->from_stack_pointer
                                                                  : NULL;
}

/* gcc bases a frame on the CFA, and clang on a register. */
static const int32_t *offset_from_frame_base(const struct slot_query *query)
{
    Dwarf_Op *base;
    if (location_at(query->function, DW_AT_frame_base, query->address, &base) != 1)
        return NULL;
    return base->atom == DW_OP_call_frame_cfa ? &query->slot->from_cfa
                                              : offset_from(query->slot, base->atom - DW_OP_reg0);
}

static bool piece_has_slot(const Dwarf_Op *place, uint64_t size, const struct slot_query *query)
{
    if (query->slot->in_register != NO_REGISTER)
        return place->atom - DW_OP_reg0 == query->slot->in_register;
    const int32_t *offset = place->atom == DW_OP_fbreg
                                ? offset_from_frame_base(query)
                                : offset_from(query->slot, place->atom - DW_OP_breg0);
    return offset && (uint64_t)(int64_t)*offset - place->number < size;
}

/* An array of variable length has no size, and only its first word is found. */
static uint64_t size_of(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size;
    return dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type) &&
                   dwarf_aggregate_size(&type, &size) == 0
               ? size
               : sizeof(uint64_t);
}

/* A piece of several operations is a computed value, which lies nowhere. */
bool variable_has_slot(Dwarf_Die *variable, const struct slot_query *query)
{
    Dwarf_Op *operations;
    size_t count = location_at(variable, DW_AT_location, query->address, &operations);
    if (count == 1)
        return piece_has_slot(operations, size_of(variable), query);
    for (size_t i = 1; i < count; i++)
        if (operations[i].atom == DW_OP_piece &&
            (i == 1 || operations[i - 2].atom == DW_OP_piece) &&
            piece_has_slot(&operations[i - 1], operations[i].number, query))
            return true;
    return false;
}
