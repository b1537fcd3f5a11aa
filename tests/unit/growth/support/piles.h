/* What the tests of evidence share: one open rig, and a pile at its line HELD. */
#ifndef PILES_H
#define PILES_H

#include "rig.h"

enum line {
    HELD = 1,
    TEMPORARY,
    OTHER
};

static struct rig *rig;
static uint64_t held[2000];
static size_t held_count;

static inline void begin(bool in_pool)
{
    rig = rig_open();
    rig->pool = in_pool ? ledger_pool(rig->ledger, "tensors", true) : 0;
    held_count = 0;
}

static inline void repeat(uint32_t line, int times)
{
    while (times-- > 0)
        rig_temporary(rig, line, 64);
}

/* Each pass has so many temporaries and waits, and keeps a block. */
static inline void pile_up(int passes, int temporaries, int waits)
{
    while (passes-- > 0) {
        repeat(TEMPORARY, temporaries);
        held[held_count++] = rig_alloc(rig, HELD, 4096);
        for (int i = 0; i < waits; i++)
            ledger_count_wait(rig->ledger);
    }
}

static inline void drop(void)
{
    while (held_count)
        rig_free(rig, held[--held_count]);
}

#define END_WITH(outcome)                                  \
    do {                                                   \
        assert_int_equal(rig_outcome(rig, HELD), outcome); \
        rig_close(rig);                                    \
    } while (0)

#endif
