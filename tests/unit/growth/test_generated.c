/* Generated loop programs, with marks and without: no harmless habit fails, no steady leak is
 * silent, and a leak that repeats exactly has its exact rate. */
#include "programs.h"

enum {
    PROGRAMS = 600,
    ENOUGH_WITHOUT_MARKS = 40
};

static bool is_right(const struct program *program, const struct habit *habit, bool marks)
{
    struct series_rate rate = rig_rate(program->rig, habit->line);
    if (habit->kind->nature == HARMLESS)
        return !rate.unit;
    if (!marks && program->iterations < ENOUGH_WITHOUT_MARKS)
        return true;
    if (habit->exact.count > 0)
        return rate.count == habit->exact.count && rate.bytes == habit->exact.bytes;
    EACH (finding, program->rig->report.findings)
        if (finding->trace.site->line == habit->line && finding->growth)
            return true;
    return false;
}

static void judge_programs(bool marks)
{
    static struct program program;
    int wrong = 0;
    for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
        struct rig *rig = rig_open();
        program_run(&program, rig, seed, marks);
        assert_true(rig_report(rig));
        for (struct habit *habit = program.habits; habit < program.habits + program.habit_count;
             habit++) {
            if (is_right(&program, habit, marks))
                continue;
            print_error("seed %ju, %u iterations: %s, %g blocks each\n", (uintmax_t)seed,
                        program.iterations, habit->kind->name, rig_rate(rig, habit->line).count);
            wrong++;
        }
        rig_close(rig);
    }
    assert_int_equal(wrong, 0);
}

static void with_marks(void **state)
{
    (void)state;
    judge_programs(true);
}

static void without_marks(void **state)
{
    (void)state;
    judge_programs(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(with_marks),
                                       cmocka_unit_test(without_marks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
