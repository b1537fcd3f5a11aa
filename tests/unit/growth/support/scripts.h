/* What the tests of programs with no marks share. */
#ifndef SCRIPTS_H
#define SCRIPTS_H

#include "rig.h"

#include <math.h>

enum line {
    LEAK = 1,
    TEMPORARY,
    INNER,
    OTHER
};

#define UNNAMED_LOOP "pass of the loop in work()"

static inline void assert_rate(struct rig *rig, uint32_t line, const char *unit, double bytes)
{
    assert_true(rig_report(rig));
    struct series_rate rate = rig_rate(rig, line);
    assert_string_equal(rate.unit ?: "none", unit);
    if (fabs(rate.bytes - bytes) > 1e-9)
        fail_msg("%g bytes each %s, not %g", rate.bytes, unit, bytes);
}

static inline void assert_passes(struct rig *rig, const char *unit, uint64_t passes)
{
    assert_true(rig_report(rig));
    assert_string_equal(rig->report.growth.unit ?: "none", unit);
    assert_int_equal(rig->report.growth.iterations, passes);
}

static inline void call(struct rig *rig, uint32_t line, const char *library)
{
    rig->library = library;
    rig_temporary(rig, line, 64);
    rig->library = NULL;
}

static inline void repeat(struct rig *rig, uint32_t line, int times)
{
    while (times-- > 0)
        rig_temporary(rig, line, 64);
}

static inline void search(struct rig *rig, int trials)
{
    while (trials-- > 0) {
        rig_temporary(rig, TEMPORARY, 64);
        rig_alloc(rig, LEAK, 1000);
    }
}

#endif
