/* The shape of a rise, from what was held at each mark. Each row stands for a clause of the rule.
 */
#include "analysis/growth/rise.h"
#include "rig.h"

#include <math.h>
#include <stdlib.h>

/* What is held at a step: so many blocks of 1000 bytes, or one block of so many bytes. */
typedef double level(double step);

#define LEVEL(name, expression)     \
    static double name(double step) \
    {                               \
        return expression;          \
    }

/* clang-format off */
LEVEL(steady, step)
LEVEL(late, MAX(step - 800, 0))
LEVEL(just_begun, MAX(step - 36, 0))
LEVEL(last_ten, MAX(step - 50, 0))
LEVEL(cleaned_up, step < 1000 ? step : 0)
LEVEL(every_tenth, floor(step / 10))
LEVEL(set_up_then_slow, 5 * MIN(step, 20) + floor(step / 10))
LEVEL(small_set_up, 2 * MIN(step, 10) + floor(step / 4))
LEVEL(set_up_then_uneven, 20 * MIN(step, 20) + floor(step / 2 + 3 * sin(step / 7)))
LEVEL(uneven, floor(step / 2 + 3 * sin(step / 7)))
LEVEL(uneven_trials, step * 4 + fmod(step, 3))
LEVEL(uneven_and_few, floor(step / 50 + 0.9 * sin(step / 50)))
LEVEL(slowing, floor(10 * sqrt(step)))
LEVEL(slowing_a_little, floor(step - step * step / 1000))
LEVEL(filled_early, MIN(step, 100))
LEVEL(filled_late, MIN(step, 900))
LEVEL(first_uses, (step > 3) + (step > 9) + (step > 700))
LEVEL(sawtooth, fmod(step, 17))
LEVEL(leaking_sawtooth, fmod(step, 6) * 5 + 4 * floor(step / 6))
LEVEL(survivors, fmod(step, 6) * 5 + floor(step / 6))
LEVEL(two_piles, fmod(step, 500))
LEVEL(leak_after_a_pile, step < 20 ? 20 * step : step)
LEVEL(doubling, pow(2, ceil(log2(step))))
LEVEL(doubling_a_few_times, pow(2, ceil(log2(MAX(step, 100)))))
LEVEL(one_far_step, step < 50 ? MIN(step, 8) : 1000)
LEVEL(nudged, 1000 + MAX(step - 30, 0))
LEVEL(brisk_start, floor(step + 0.8 * MIN(step, 100) + 6 * sin(step / 7)))
LEVEL(late_swell, 30 + (step == 10) * 20 + (step == 30) * 20 + MAX(step - 40, 0) + (step > 50) * 5 + (step == 62) * 2)
LEVEL(noisy_creep, 30 + fmod(step, 4) * 5 + (step > 35) + (step > 38) + (step > 55) + (step > 59))
LEVEL(noisy_leak, MIN(step, 52) + fmod(step, 2) * 15)
LEVEL(some_trials, (step > 1) + (step > 2) + (step > 3) + (step > 9) + (step > 11))
LEVEL(filling_trials, floor(30 * sqrt(step)))
LEVEL(filled_by_few, MIN(floor(step / 10), 10) + MIN(floor(step / 5), 2))
LEVEL(rare_and_uneven, floor(step / 10 - step * step / 80000 + 2 * sin(step / 30)))
LEVEL(nudged_count, 100 + floor(step / 10))
LEVEL(brief_late_rise, 5 * (step == 5) + MAX(step - 52, 0))
LEVEL(uneven_then_four_steps, (step > 2) + (step > 3) + (step > 7) + MAX(floor((step - 12) / 11), 0))
LEVEL(two_steps, 5 * (step > 30) + 5 * (step > 50))
LEVEL(short_piles, fmod(step, 15) * 3 * (step < 290))
LEVEL(one_last_step, 1 + 40 * (step > 1985))
LEVEL(uneven_bursts, 20 * ((step > 700) + (step > 1100) + (step > 1200) + (step > 1400) + (step > 1900)))
LEVEL(larger_last_trial, step + 3 * (step == 4))
/* clang-format on */

static const struct row {
    const char *name;
    level *level;
    int steps;
    bool is_one_block;
    enum growth_outcome outcome;
    double bytes; /* in each step, if it is to be checked */
} rows[] = {
#define ROW(name, ...)           \
    {                            \
#name, name, __VA_ARGS__ \
    }
    ROW(steady, 4, false, GROWTH_GROWS, 1000),
    ROW(late, 1000, false, GROWTH_GROWS, 1000),
    ROW(just_begun, 40, false, GROWTH_RISING, 1000),
    ROW(last_ten, 60, false, GROWTH_GROWS, 1000),
    ROW(cleaned_up, 1000, false, GROWTH_GROWS, 1000),
    ROW(every_tenth, 45, false, GROWTH_GROWS, 100),
    ROW(every_tenth, 35, false, GROWTH_RISING, 100),
    ROW(set_up_then_slow, 400, false, GROWTH_GROWS, 100),
    ROW(small_set_up, 60, false, GROWTH_GROWS, 250),
    ROW(set_up_then_uneven, 350, false, GROWTH_GROWS, 500),
    ROW(uneven, 350, false, GROWTH_GROWS, 500),
    ROW(uneven_trials, 5, false, GROWTH_GROWS, 0),
    ROW(uneven_and_few, 600, false, GROWTH_RISING, 0),
    ROW(slowing, 1000, false, GROWTH_RISING, 0),
    ROW(slowing_a_little, 300, false, GROWTH_RISING, 0),
    ROW(filled_early, 1000, false, GROWTH_NONE, 0),
    ROW(filled_late, 1000, false, GROWTH_RISING, 0),
    ROW(first_uses, 1000, false, GROWTH_NONE, 0),
    ROW(sawtooth, 33, false, GROWTH_NONE, 0),
    ROW(leaking_sawtooth, 64, false, GROWTH_GROWS, 0),
    ROW(survivors, 64, false, GROWTH_RISING, 0),
    ROW(two_piles, 999, false, GROWTH_DROPPED, 1000),
    ROW(leak_after_a_pile, 200, false, GROWTH_GROWS, 1000),
    ROW(brisk_start, 400, false, GROWTH_RISING, 0),
    ROW(late_swell, 64, false, GROWTH_RISING, 0),
    ROW(noisy_creep, 64, false, GROWTH_NONE, 0),
    ROW(noisy_leak, 64, false, GROWTH_GROWS, 0),
    ROW(one_far_step, 60, false, GROWTH_NONE, 0),
    ROW(some_trials, 12, false, GROWTH_RISING, 0),
    ROW(filling_trials, 40, false, GROWTH_RISING, 0),
    ROW(filled_by_few, 130, false, GROWTH_NONE, 0),
    ROW(rare_and_uneven, 2000, false, GROWTH_GROWS, 0),
    ROW(nudged_count, 60, false, GROWTH_GROWS, 100),
    ROW(brief_late_rise, 62, false, GROWTH_GROWS, 1000),
    ROW(uneven_then_four_steps, 60, false, GROWTH_RISING, 0),
    ROW(two_steps, 60, false, GROWTH_NONE, 0),
    ROW(short_piles, 60, false, GROWTH_NONE, 0),
    ROW(one_last_step, 1986, false, GROWTH_NONE, 0),
    ROW(uneven_bursts, 2000, false, GROWTH_GROWS, 69),
    ROW(larger_last_trial, 4, false, GROWTH_GROWS, 2000),
    ROW(steady, 100, true, GROWTH_GROWS, 1000),
    ROW(steady, 5, true, GROWTH_RISING, 1000),
    ROW(doubling, 1000, true, GROWTH_GROWS, 0),
    ROW(doubling_a_few_times, 1024, true, GROWTH_RISING, 0),
    ROW(one_far_step, 60, true, GROWTH_NONE, 0),
    ROW(nudged, 40, true, GROWTH_RISING, 0),
};

static void hold(struct rig *rig, const struct row *row, uint64_t *blocks, size_t *count,
                 size_t want)
{
    if (row->is_one_block && want != *count) {
        uint64_t block = rig_alloc(rig, 1, 1000 * want);
        if (*count)
            rig_free(rig, blocks[0]);
        blocks[0] = block;
        *count = want;
    }
    while (*count < want)
        blocks[(*count)++] = rig_alloc(rig, 1, 1000);
    while (*count > want)
        rig_free(rig, blocks[--*count]);
}

static void each_shape_has_its_outcome(void **state)
{
    (void)state;
    int wrong = 0;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        struct rig *rig = rig_open();
        uint64_t blocks[1024] = {0};
        size_t count = 0;
        for (int step = 1; step <= row->steps; step++) {
            hold(rig, row, blocks, &count, (size_t)MAX(row->level(step), 0));
            rig_mark(rig, "step");
        }
        enum growth_outcome outcome = rig_outcome(rig, 1);
        double bytes = outcome ? rig_finding(rig, 1)->growth->bytes : 0;
        if (outcome != row->outcome || (row->bytes > 0 && fabs(bytes / row->bytes - 1) > 0.03)) {
            print_error("%s, %d steps: outcome %d, %g bytes\n", row->name, row->steps, outcome,
                        bytes);
            wrong++;
        }
        rig_close(rig);
    }
    assert_int_equal(wrong, 0);
}

TEST(levels_take_no_more_points_than_they_have_room_for)
{
    struct levels levels = {0};
    for (int point = 0; point <= LEVEL_POINTS; point++)
        levels_append(&levels, point, (struct rec_amount){0});
    assert_int_equal(levels.length, LEVEL_POINTS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_has_its_outcome),
        cmocka_unit_test(levels_take_no_more_points_than_they_have_room_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
