/* How to get from a frame to its caller's, read from the module's .eh_frame. Only the shapes that
 * compilers give ordinary functions have a rule; any other frame needs the full walk. */
#ifndef CMT_STACK_RULE_H
#define CMT_STACK_RULE_H

#include <stdint.h>

/* Most say where the canonical frame address (CFA) is, which is the caller's stack pointer. */
enum rule_kind {
    RULE_NONE,
    RULE_OUTERMOST,
    RULE_UNDESCRIBED,   /* no unwind table covers it: only a frame pointer can lead on */
    RULE_FROM_SP,       /* stack pointer + cfa_offset */
    RULE_FROM_FP,       /* frame pointer + cfa_offset */
    RULE_SAVED_NEAR_FP, /* the word at frame pointer + cfa_offset: a realigned frame */
};

/* Where the caller's frame pointer is. */
enum rule_fp {
    FP_UNCHANGED,
    FP_NEAR_CFA, /* the word at CFA + fp_offset */
    FP_NEAR_FP,  /* the word at frame pointer + fp_offset */
};

struct rule {
    int32_t cfa_offset;
    int32_t fp_offset;
    int32_t return_offset; /* the return address is the word at CFA + this */
    uint8_t kind;          /* enum rule_kind */
    uint8_t fp;            /* enum rule_fp */
};

/* For the frame that a call returns to. */
struct rule rule_for(uintptr_t return_address);

#endif
