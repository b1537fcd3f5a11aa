#include "preload/stack/replay.h"

#include "common/util.h"
#include "preload/stack/unwind_rule.h"

#include <string.h>

enum {
    RULE_BITS = 14,
    MIN_PAGE_SIZE = 4096,
    /* libunwind follows a frame pointer this far above the stack pointer, and no further. */
    FRAME_POINTER_REACH = 0x4000,
};

struct known_rule {
    uintptr_t address; /* This is 0 in a vacant slot. */
    struct rule rule;
};

/* The table is emptied when it is half full. */
static struct {
    struct known_rule known[1 << RULE_BITS];
    uint16_t used[1 << (RULE_BITS - 1)]; /* With these, emptying touches no new page. */
    size_t count;
} rules;

/* These are the registers in a frame. The frame pointer is read only if a rule needs it, since in
 * most frames it holds some variable, which would make every walk differ. */
struct registers {
    uintptr_t sp, fp_place, return_place;
};

void replay_forget(void)
{
    while (rules.count)
        rules.known[rules.used[--rules.count]].address = 0;
}

static struct known_rule *slot_for(uintptr_t address)
{
    for (uint64_t slot = (address * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - RULE_BITS);; slot++) {
        struct known_rule *known = &rules.known[slot % COUNT_OF(rules.known)];
        if (known->address == address || !known->address)
            return known;
    }
}

__attribute__((cold)) static struct rule *learn_rule(struct replay *replay, uintptr_t address)
{
    if (rules.count == COUNT_OF(rules.used))
        replay_forget();
    struct known_rule *known = slot_for(address);
    *known = (struct known_rule){address, rule_for(address)};
    rules.used[rules.count++] = (uint16_t)(known - rules.known);
    replay->has_new_rule = true;
    return &known->rule;
}

static inline struct rule *find_rule(struct replay *replay, uintptr_t address)
{
    struct known_rule *known = slot_for(address);
    return known->address ? &known->rule : learn_rule(replay, address);
}

/* Hand-written unwind tables can be wrong, and what passes for a return address can be litter. */
__attribute__((cold)) static bool is_safe(struct replay *replay, uintptr_t place)
{
    uintptr_t page = place / MIN_PAGE_SIZE;
    if (place % sizeof place == 0 && page && page == replay->readable_page)
        return true;
    replay->readable_page = page;
    replay->went_astray |= place % sizeof place != 0 || !unwinder_can_read(place);
    return !replay->went_astray;
}

/* A sanitizer would object to reading other functions' frames. */
__attribute__((no_sanitize_address)) static inline uintptr_t use(struct replay *replay,
                                                                 uintptr_t place)
{
    if (replay->has_new_rule && (replay->went_astray || !is_safe(replay, place)))
        return 0;
    struct word *word = &replay->words[replay->word_count++];
    word->place = (const uintptr_t *)place;
    return word->value = *word->place;
}

/* Removes Arm's pointer authentication code. */
static uintptr_t stripped(uintptr_t return_address)
{
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); /* This is xpaclri, which older processors ignore. */
    return link;
#else
    return return_address;
#endif
}

static uintptr_t displaced(uintptr_t address, intptr_t offset)
{
    return address + (uintptr_t)offset;
}

/* Returns false if the rule does not lead up the stack, as where a coroutine links to its parent's.
 */
static bool step(struct replay *replay, struct registers *registers, struct rule rule)
{
    bool needs_fp = rule.kind != RULE_FROM_SP || rule.fp == FP_NEAR_FP;
    uintptr_t fp = needs_fp ? use(replay, registers->fp_place) : 0;
    if (needs_fp && fp < registers->sp)
        return false;

    uintptr_t cfa = displaced(rule.kind == RULE_FROM_SP ? registers->sp : fp, rule.cfa_offset);
    if (rule.kind == RULE_SAVED_NEAR_FP)
        cfa = use(replay, cfa);
    if (cfa <= registers->sp)
        return false;

    registers->sp = cfa;
    registers->return_place = displaced(cfa, rule.return_offset);
    if (rule.fp != FP_UNCHANGED)
        registers->fp_place = displaced(rule.fp == FP_NEAR_CFA ? cfa : fp, rule.fp_offset);
    return true;
}

static bool follow_rules(struct replay *replay, struct registers registers)
{
    enum {
        WORDS_PER_FRAME = 3
    };
    while (replay->word_count + WORDS_PER_FRAME <= replay->word_capacity) {
        uintptr_t address = stripped(use(replay, registers.return_place));
        if (!address || !walk_add(&replay->walk, address))
            return true;
        struct rule rule = *find_rule(replay, address);
        if (rule.kind == RULE_OUTERMOST)
            return true;
        if (rule.kind == RULE_UNDESCRIBED || rule.kind == RULE_GO) {
            uintptr_t fp = use(replay, registers.fp_place);
            replay->go_frame = rule.kind == RULE_GO ? fp : 0;
            return fp - registers.sp > FRAME_POINTER_REACH;
        }
        if (rule.kind == RULE_NONE || !step(replay, &registers, rule))
            return false;
    }
    return false;
}

void replay_walk(struct replay *replay, const void *frame, const void *cfa)
{
    /* A frame pointer points at the caller's, and the return address follows. */
    uintptr_t fp = (uintptr_t)frame;
    replay->walk.count = replay->word_count = 0;
    replay->has_new_rule = replay->went_astray = false;
    replay->readable_page = replay->go_frame = 0;
    replay->is_complete =
        follow_rules(replay, (struct registers){(uintptr_t)cfa, fp, fp + sizeof fp});
}

/* Go has no unwind tables, but keeps a chain of frame pointers that rises through the goroutine's
 * stack and ends with 0. That stack cannot move while its goroutine is in C. */
void replay_follow_go(struct replay *replay)
{
    enum {
        LARGEST_GO_STACK = 1 << 30
    };
    uintptr_t frame = replay->go_frame;
    while (replay->walk.count < replay->walk.capacity &&
           replay->word_count + 2 <= replay->word_capacity) {
        if (!is_safe(replay, frame) || !is_safe(replay, frame + sizeof frame)) {
            replay->is_complete = false;
            return;
        }
        uintptr_t address = use(replay, frame + sizeof frame), next = use(replay, frame);
        if (!address || find_rule(replay, address)->kind != RULE_GO)
            return;
        walk_add(&replay->walk, address);
        if (next <= frame || next - frame > LARGEST_GO_STACK)
            return;
        frame = next;
    }
}

void replay_confirm(struct replay *replay, const struct walk *full)
{
    const struct walk *own = &replay->walk;
    size_t same = 0;
    while (same < MIN(own->count, full->count) && own->addresses[same] == full->addresses[same])
        same++;
    bool is_on_course = !replay->went_astray && same == own->count;
    if (is_on_course && same == full->count)
        return;

    /* If the replay went on past the wrong rule, those beyond it are unconfirmed too. */
    if (!is_on_course)
        replay_forget();
    uintptr_t last_agreed = same ? own->addresses[same - 1] : stripped(replay->words[0].value);
    find_rule(replay, last_agreed)->kind = RULE_NONE;
    replay->is_complete = false;
}
