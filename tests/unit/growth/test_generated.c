/* Judges generated loop programs, with marks and without, and prints the counts of wrong answers.
 * An argument sets the number of programs. */
#include "programs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ENOUGH_WITHOUT_MARKS = 40
};

static uint64_t program_count = 1000;

struct tally {
    unsigned habits[RANDOM_LEAK + 1], wrong[RANDOM_LEAK + 1], inexact;
};

static void check_habit(const struct program *program, const struct habit *habit, uint64_t seed,
                        struct tally *tally)
{
    struct series_rate rate = rig_rate(program->rig, habit->line);
    enum nature nature = habit->kind->nature;
    bool wrong = (rate.unit != NULL) == (nature == HARMLESS);
    bool inexact = !wrong && habit->exact.count > 0 &&
                   (rate.count != habit->exact.count || rate.bytes != habit->exact.bytes);
    tally->habits[nature]++;
    tally->wrong[nature] += wrong;
    tally->inexact += inexact;
    if ((wrong || inexact) && nature != RANDOM_LEAK)
        printf("  seed %ju, %u iterations, %s: %g blocks and %g bytes each %s\n", (uintmax_t)seed,
               program->iterations, habit->kind->name, rate.count, rate.bytes, rate.unit ?: "-");
}

static struct tally judge_programs(bool marks)
{
    static struct program program;
    struct tally tally = {0};
    for (uint64_t seed = 1; seed <= program_count; seed++) {
        struct rig *rig = rig_open();
        program_run(&program, rig, seed, marks);
        assert_true(rig_report(rig));
        for (size_t i = 0; i < program.habit_count; i++)
            if (marks || program.iterations >= ENOUGH_WITHOUT_MARKS ||
                program.habits[i].kind->nature == HARMLESS)
                check_habit(&program, &program.habits[i], seed, &tally);
        rig_close(rig);
    }
    printf("%s marks: false alarms %u of %u, steady leaks missed %u of %u, inexact rates %u, "
           "random leaks missed %u of %u\n",
           marks ? "with" : "without", tally.wrong[HARMLESS], tally.habits[HARMLESS],
           tally.wrong[STEADY_LEAK], tally.habits[STEADY_LEAK], tally.inexact,
           tally.wrong[RANDOM_LEAK], tally.habits[RANDOM_LEAK]);
    return tally;
}

static void with_marks(void **state)
{
    (void)state;
    struct tally tally = judge_programs(true);
    assert_true(tally.habits[STEADY_LEAK] > program_count / 2);
    assert_int_equal(tally.wrong[HARMLESS], 0);
    assert_int_equal(tally.wrong[STEADY_LEAK], 0);
    assert_int_equal(tally.inexact, 0);
}

static void without_marks(void **state)
{
    (void)state;
    struct tally tally = judge_programs(false);
    assert_true(tally.wrong[HARMLESS] * 1000 <= tally.habits[HARMLESS]);
    assert_true(tally.wrong[STEADY_LEAK] * 100 <= tally.habits[STEADY_LEAK]);
    assert_int_equal(tally.inexact, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        program_count = strtoull(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(with_marks),
                                       cmocka_unit_test(without_marks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
