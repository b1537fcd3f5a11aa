/* Says what DWARF knows about an address. libdw's own look-ups walk a whole unit each time and
 * need tables that clang leaves out, so units and their functions are indexed here on first use. */
#ifndef CMT_DEBUG_INFO_H
#define CMT_DEBUG_INFO_H

#include "common/arena.h"
#include "common/util.h"
#include "recording/format.h"

#include <elfutils/libdw.h>
#include <stdint.h>

struct source_line {
    const char *function, *file; /* Either may be null. */
    uint32_t line;
};

/* The innermost comes first, and each but the last is inlined into the next. */
typedef LIST(struct source_line) source_lines;

/* Everything lives in the arena, and needs the Dwarf until debug_info_close. */
struct debug_info *debug_info_open(struct arena *arena, Dwarf *dwarf);
void debug_info_close(struct debug_info *info);

/* The list is empty if the address has no debug information. */
source_lines debug_info_lines(struct debug_info *info, uint64_t address);

/* A function that ends in a call may jump there instead, and so leave no frame. These are the lines
 * of the jump by which the function at `entry` goes on to one named `callee`. If it has several,
 * the line is the function's heading; if none, there are no lines. */
source_lines debug_info_tail_call(struct debug_info *info, uint64_t entry, const char *callee);

enum {
    SLOT_IS_NO_VARIABLE = -1,
    SLOT_IS_UNDESCRIBED = -2 /* The debug information has no variables there at all. */
};

/* Says whose variable a word of the frame is while the code is at the address: 0 for the function
 * itself, 1 for a function that is inlined into it, and so on. */
int debug_info_slot_owner(struct debug_info *info, uint64_t address, const struct rec_slot *slot);

#endif
