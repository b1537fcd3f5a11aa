/* Stacks that are judged together: those of one call, of one line and of one pool. */
#include "piles.h"

/* Each trial has stacks of its own, which hold blocks only while it runs. */
TEST(what_stacks_freed_after_their_last_allocation_is_not_in_their_sum)
{
    begin(true);
    static const char *const models[] = {"mlp", "resnet", "lstm", "vit", "unet", "gan"};
    for (size_t trial = 0; trial < COUNT_OF(models); trial++) {
        rig->library = NULL;
        repeat(TEMPORARY, 1);
        rig->library = models[trial];
        for (int layer = 0; layer < 10; layer++)
            held[held_count++] = rig_alloc(rig, HELD, 4096);
        rig->library = NULL;
        repeat(OTHER, 20);
        drop();
    }
    assert_int_not_equal(rig_outcome(rig, HELD), GROWTH_GROWS);
    rig_close(rig);
}

TEST(a_rise_that_is_explained_is_in_no_sum)
{
    begin(true);
    for (size_t step = 0; step < 300; step++) {
        rig->library = NULL;
        repeat(TEMPORARY, 1);
        if (step >= 200)
            rig_free(rig, held[step - 200]);
        held[step] = rig_alloc(rig, step < 200 ? OTHER : HELD, 4096);
        rig->library = "temporary";
        repeat(HELD, 1);
    }
    END_WITH(GROWTH_RISING);
}

TEST(a_sum_that_is_slowing_is_not_shown)
{
    begin(false);
    for (uint32_t step = 1, made = 0; step <= 400; step++) {
        for (; made * made < 4 * step; made++) {
            rig->caller = 100 + made;
            rig_alloc(rig, HELD, 4096);
        }
        rig_mark(rig, "step");
    }
    END_WITH(GROWTH_NONE);
}

TEST(stacks_that_grow_alone_are_not_judged_again)
{
    begin(true);
    for (uint32_t step = 0; step < 40; step++) {
        rig->caller = 100 + step % 2;
        rig_alloc(rig, HELD, 4096);
        rig_mark(rig, "step");
    }
    assert_true(rig_report(rig));
    assert_int_equal(rig_finding(rig, HELD)->growth->other_series.count, 0);
    END_WITH(GROWTH_GROWS);
}

TEST(a_bounded_stack_does_not_make_its_pool_grow)
{
    begin(true);
    for (int weight = 0; weight < 100; weight++)
        rig_alloc(rig, OTHER, 4096);
    for (int step = 0; step < 40; step++) {
        rig_alloc(rig, HELD, 4096);
        rig_mark(rig, "step");
    }
    rig_hold(rig, "recent[*]", (struct rec_path){.bound = 50, .entries = 40}, 40);
    END_WITH(GROWTH_BOUNDED);
}

TEST(a_sum_covers_all_of_a_long_loop)
{
    begin(false);
    for (uint32_t step = 0; step < 400; step++) {
        rig->library = NULL;
        repeat(TEMPORARY, 1);
        rig->library = "compile";
        rig->library_line = step + 1;
        if (step >= 200)
            rig_alloc(rig, HELD, 4096);
    }
    END_WITH(GROWTH_GROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_stacks_freed_after_their_last_allocation_is_not_in_their_sum),
        cmocka_unit_test(a_rise_that_is_explained_is_in_no_sum),
        cmocka_unit_test(a_sum_that_is_slowing_is_not_shown),
        cmocka_unit_test(stacks_that_grow_alone_are_not_judged_again),
        cmocka_unit_test(a_bounded_stack_does_not_make_its_pool_grow),
        cmocka_unit_test(a_sum_covers_all_of_a_long_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
