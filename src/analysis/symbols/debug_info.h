/* What DWARF says about an address. libdw's own look-ups walk a whole unit each time and need
 * tables that clang leaves out, so units and their functions are indexed here, on first use. */
#ifndef CMT_DEBUG_INFO_H
#define CMT_DEBUG_INFO_H

#include "common/arena.h"
#include "common/util.h"

#include <elfutils/libdw.h>
#include <stdint.h>

struct source_line {
    const char *function, *file; /* either may be null */
    uint32_t line;
};

/* Innermost first; all but the last are inlined into the next. */
typedef LIST(struct source_line) source_lines;

/* Everything lives in the arena, and needs the Dwarf until debug_info_close. */
struct debug_info *debug_info_open(struct arena *arena, Dwarf *dwarf);
void debug_info_close(struct debug_info *info);

/* Empty if the address has no debug information. */
source_lines debug_info_lines(struct debug_info *info, uint64_t address);

/* A function that ends in a call may jump there instead, and so leave no frame. These are the lines
 * of the jump by which the function at `entry` goes on to one named `callee`. If it has several,
 * the line is the function's heading; if none, there are no lines. */
source_lines debug_info_tail_call(struct debug_info *info, uint64_t entry, const char *callee);

#endif
