/* Reads from DWARF where a local variable lies. */
#ifndef CMT_VARIABLES_H
#define CMT_VARIABLES_H

#include "recording/format.h"

#include <elfutils/libdw.h>

/* A word of a function's frame, while its code is at an address. */
struct slot_query {
    Dwarf_Die *function;
    uint64_t address;
    const struct rec_slot *slot;
    bool has_met_variable;
};

/* Says whether the variable, or a piece of it, lies in that word. */
bool variable_has_slot(Dwarf_Die *variable, const struct slot_query *query);

#endif
