/* A rise inside one step, which carries nothing over to the next. */
#include "piles.h"

#define EPISODES "for episode in all:\n    reset()\n    for t in T:\n        kept.append(f())\n"
enum {
    RESET = 2,
    STEP = 4
};

static void episode(int steps, bool drops)
{
    repeat(RESET, 1);
    while (steps-- > 0) {
        ledger_count_wait(rig->ledger);
        held[held_count++] = rig_alloc(rig, STEP, 4096);
    }
    if (drops)
        drop();
}

static void open_episodes(int count, int steps)
{
    rig = rig_open_with_source(EPISODES);
    held_count = 0;
    while (count-- > 0)
        episode(steps, true);
}

static void end_with(enum growth_outcome outcome, const char *doubt)
{
    assert_int_equal(rig_outcome(rig, STEP), outcome);
    const struct finding *finding = rig_finding(rig, STEP);
    if (doubt)
        assert_string_equal(finding->growth->doubt, doubt);
    rig_close(rig);
}

#define ONE_STEP "it is the work of one long step"

TEST(an_episode_that_is_far_longer_than_the_others_is_one_step)
{
    open_episodes(40, 20);
    episode(400, false);
    end_with(GROWTH_RISING, ONE_STEP);

    open_episodes(40, 20);
    episode(400, true);
    end_with(GROWTH_DROPPED, ONE_STEP);

    open_episodes(40, 20);
    episode(400, false);
    rig_run_out(rig, STEP);
    end_with(GROWTH_NONE, NULL);
}

/* The work between the episodes is most of the run, so it tells when the last one began. */
static void run_with_last_long(int count)
{
    rig = rig_open_with_source("for episode in all:\n    for part in parts: reset()\n"
                               "    for t in T:\n        kept.append(f())\n");
    held_count = 0;
    for (int i = 1; i <= count; i++) {
        repeat(RESET, 200);
        episode(i < count ? 20 : 400, i < count);
    }
}

TEST(two_episodes_do_not_show_what_is_usual)
{
    run_with_last_long(4);
    end_with(GROWTH_RISING, ONE_STEP);
    run_with_last_long(3);
    end_with(GROWTH_GROWS, NULL);
}

TEST(a_rise_that_lasts_through_several_episodes_is_no_one_step)
{
    open_episodes(200, 10);
    for (int i = 0; i < 4; i++)
        episode(300, false);
    end_with(GROWTH_GROWS, NULL);
}

TEST(a_long_episode_grows_if_an_unused_graph_holds_it)
{
    open_episodes(40, 20);
    episode(400, false);
    rig_hold(rig, "total", (struct rec_path){.way = HOLD_GRAPH, .flags = PATH_GRAPH_UNUSED}, 400);
    end_with(GROWTH_GROWS, NULL);
}

TEST(a_graph_that_backward_follows_is_one_step_unless_marks_say_otherwise)
{
    for (int has_marks = 0; has_marks < 2; has_marks++) {
        rig = rig_open_with_source("\nfor t in T:\n    x = g()\n    s += f(x)\ns.backward()\n");
        for (int t = 0; t < 400; t++) {
            repeat(3, 1);
            rig_alloc(rig, STEP, 4096);
            if (has_marks)
                rig_mark(rig, "step");
        }
        rig_hold(rig, "s", (struct rec_path){.way = HOLD_GRAPH, .passes = 400}, 400);
        end_with(has_marks ? GROWTH_GROWS : GROWTH_RISING, has_marks ? NULL : ONE_STEP);
    }
}

TEST(an_episode_of_a_few_times_the_usual_length_is_only_a_larger_input)
{
    open_episodes(5, 100);
    episode(380, false);
    end_with(GROWTH_RISING, "it follows its input's size, as temporaries do; "
                            "inputs of one size would settle it");
}

TEST(episodes_with_hardly_a_step_do_not_show_what_is_usual)
{
    open_episodes(0, 0);
    for (int i = 0; i < 300; i++)
        episode(i % 3 == 0, true);
    episode(380, false);
    end_with(GROWTH_GROWS, NULL);
}

TEST(what_three_long_episodes_carry_over_grows)
{
    open_episodes(30, 10);
    for (int i = 0; i < 3; i++)
        episode(300, false);
    end_with(GROWTH_GROWS, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_episode_that_is_far_longer_than_the_others_is_one_step),
        cmocka_unit_test(two_episodes_do_not_show_what_is_usual),
        cmocka_unit_test(a_rise_that_lasts_through_several_episodes_is_no_one_step),
        cmocka_unit_test(a_long_episode_grows_if_an_unused_graph_holds_it),
        cmocka_unit_test(a_graph_that_backward_follows_is_one_step_unless_marks_say_otherwise),
        cmocka_unit_test(an_episode_of_a_few_times_the_usual_length_is_only_a_larger_input),
        cmocka_unit_test(episodes_with_hardly_a_step_do_not_show_what_is_usual),
        cmocka_unit_test(what_three_long_episodes_carry_over_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
