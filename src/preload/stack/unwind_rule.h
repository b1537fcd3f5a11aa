/* An unwind rule says how to get from a frame to its caller's, and is read from .eh_frame. Only the
 * shapes that compilers give ordinary functions have a rule. Any other frame needs the full walk.
 */
#ifndef CMT_UNWIND_RULE_H
#define CMT_UNWIND_RULE_H

#include <stdint.h>

/* Most kinds say where the canonical frame address (CFA) is, which is the caller's stack pointer.
 */
enum rule_kind {
    RULE_NONE,
    RULE_OUTERMOST,
    RULE_UNDESCRIBED,   /* No table covers it, so only a frame pointer can lead on. */
    RULE_GO,            /* It is undescribed and in a Go binary, so Go code may have called it. */
    RULE_FROM_SP,       /* The CFA is the stack pointer + cfa_offset. */
    RULE_FROM_FP,       /* The CFA is the frame pointer + cfa_offset. */
    RULE_SAVED_NEAR_FP, /* The CFA is stored there, as in a realigned frame. */
};

/* This says where the caller's frame pointer is. */
enum rule_fp {
    FP_UNCHANGED,
    FP_NEAR_CFA, /* It is the word at CFA + fp_offset. */
    FP_NEAR_FP,  /* It is the word at the frame pointer + fp_offset. */
};

struct rule {
    int32_t cfa_offset;
    int32_t fp_offset;
    int32_t return_offset; /* The return address is the word at CFA + this. */
    uint8_t kind;          /* enum rule_kind */
    uint8_t fp;            /* enum rule_fp */
};

/* Returns the rule for the frame that a call returns to. */
struct rule rule_for(uintptr_t return_address);

#endif
