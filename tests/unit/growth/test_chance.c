/* Programs that follow chance, each with many seeds, with marks and without. A bounded one may be
 * shown, but seldom fails; one that grows is never silent. */
#include "rig.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HELD = 1,
    TEMPORARY,
    SEEDS = 100,
    MOST_HELD = 4096
};

struct run {
    struct rig *rig;
    uint64_t held[MOST_HELD];
    size_t count;
    unsigned short random[3];
};

struct family {
    const char *name;
    void (*step)(struct run *run, double parameter);
    double parameter;
    int steps;
    int least_failing, most_failing; /* of a hundred */
};

static void look_up(struct run *run, size_t key)
{
    run->held[key] = run->held[key] ?: rig_alloc(run->rig, HELD, 1000);
}

static void cache(struct run *run, double keys)
{
    look_up(run, (size_t)(erand48(run->random) * keys));
}

/* A key is asked for in inverse proportion to its rank. */
static void skewed_cache(struct run *run, double keys)
{
    look_up(run, (size_t)pow(keys, erand48(run->random)));
}

static void sessions(struct run *run, double lifetime)
{
    run->held[run->count++] = rig_alloc(run->rig, HELD, 1000);
    for (size_t i = run->count; i-- > 0;) {
        if (erand48(run->random) * lifetime < 1) {
            rig_free(run->rig, run->held[i]);
            run->held[i] = run->held[--run->count];
        }
    }
}

static void workspace(struct run *run, double spread)
{
    size_t needed = (size_t)(1000 * pow(-log(erand48(run->random)), spread)) + 1;
    if (needed <= run->count)
        return;
    uint64_t larger = rig_alloc(run->rig, HELD, run->count = needed);
    if (run->held[0])
        rig_free(run->rig, run->held[0]);
    run->held[0] = larger;
}

static void leak(struct run *run, double chance)
{
    uint64_t block = rig_alloc(run->rig, HELD, 1 + (uint64_t)(erand48(run->random) * 9999));
    if (erand48(run->random) >= chance)
        rig_free(run->rig, block);
}

static void leak_in_a_branch(struct run *run, double chance)
{
    if (erand48(run->random) < chance)
        rig_alloc(run->rig, HELD, 1000);
}

static void leaking_sessions(struct run *run, double chance)
{
    sessions(run, 10);
    leak_in_a_branch(run, chance);
}

static const struct family families[] = {
    {"cache of 8", cache, 8, 20, 0, 3},
    {"cache of 30", cache, 30, 60, 0, 3},
    {"cache of 100", cache, 100, 200, 0, 2},
    {"cache of 100", cache, 100, 1000, 0, 2},
    {"cache of 300", cache, 300, 400, 0, 3},
    {"skewed cache", skewed_cache, 500, 1000, 0, 3},
    {"sessions", sessions, 50, 200, 0, 3},
    {"sessions", sessions, 20, 100, 0, 3},
    {"sessions", sessions, 50, 1000, 0, 3},
    {"workspace", workspace, 2, 500, 0, 3},
    {"1 in 50 leaks", leak, 0.02, 3000, 90, 100},
    {"1 in 2 leaks", leak, 0.5, 300, 85, 100},
    {"1 in 10 leaks", leak_in_a_branch, 0.1, 600, 80, 100},
    {"1 in 40 leaks", leak_in_a_branch, 0.025, 600, 0, 100},
    {"leaking sessions", leaking_sessions, 0.2, 1000, 90, 100},
};

static enum growth_outcome outcome_of(const struct family *family, int seed, bool marks)
{
    static struct run run;
    run = (struct run){.rig = rig_open(),
                       .random = {1, (unsigned short)seed, (unsigned short)(seed * 7919)}};
    for (int i = 0; i < family->steps; i++) {
        rig_temporary(run.rig, TEMPORARY, 64);
        family->step(&run, family->parameter);
        if (marks)
            rig_mark(run.rig, "step");
    }
    enum growth_outcome outcome = rig_outcome(run.rig, HELD);
    rig_close(run.rig);
    return outcome;
}

static void try_families(bool marks)
{
    bool is_right = true;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        int failing = 0, silent = 0;
        for (int seed = 1; seed <= SEEDS; seed++) {
            enum growth_outcome outcome = outcome_of(family, seed, marks);
            failing += outcome == GROWTH_GROWS;
            silent += outcome == GROWTH_NONE;
        }
        printf("%-18s %4d steps: %3d fail, %3d silent\n", family->name, family->steps, failing,
               silent);
        is_right &= failing >= family->least_failing && failing <= family->most_failing &&
                    (family->most_failing < SEEDS || silent <= 2);
    }
    assert_true(is_right);
}

static void with_marks(void **state)
{
    (void)state;
    try_families(true);
}

static void without_marks(void **state)
{
    (void)state;
    try_families(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(with_marks),
                                       cmocka_unit_test(without_marks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
