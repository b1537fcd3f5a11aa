/* How loops are found, counted and named in stacks that have native frames. A frame with no name
 * goes by its module's. */
#include "scripts.h"

#include <stdio.h>

#define SOLVER "/usr/lib/libsolver.so"

static struct rig *open_native(void)
{
    struct rig *rig = rig_open();
    rig->file = NULL;
    return rig;
}

static void keep(struct rig *rig, const char *stack)
{
    rig_native(rig, stack);
    rig_alloc(rig, LEAK, 1000);
}

static void use(struct rig *rig, const char *stack, int times)
{
    rig_native(rig, stack);
    repeat(rig, LEAK, times);
}

/* clang-format off */
#define USE(stack, times) {stack, .temporaries = (times)}
#define KEEP(stack, times) {stack, .blocks = (times)}
/* clang-format on */

TEST(each_shape_of_a_loop_has_its_unit_and_rate)
{
    static const struct {
        const char *unit;
        double bytes;
        struct statement {
            const char *stack;
            int temporaries, blocks;
        } body[3];
    } rows[] = {
        /* The loop is named after the innermost code of the user's that runs it. */
        {"pass of the loop in plugin()",
         1000,
         {USE("plugin:1 app:9", 1), KEEP("plugin:2 app:9", 1)}},
        {"pass of the loop in app()",
         1000,
         {USE(SOLVER ":1 " SOLVER ":5 app:9", 1), KEEP(SOLVER ":2 " SOLVER ":5 app:9", 1)}},
        {"pass of the loop in libsolver.so()",
         1000,
         {USE(SOLVER ":1 " SOLVER ":5", 1), KEEP(SOLVER ":2 " SOLVER ":5", 1)}},
        /* One line allocates both by itself and through a function. */
        {"pass of the loop in app()", 1000, {USE("app:9", 1), KEEP("plugin:1 app:9", 1)}},
        {"pass of the loop in app()", 1000, {USE("plugin:1 app:9", 1), KEEP("app:9", 1)}},
        /* One line makes two calls, as a macro may. */
        {"pass of the loop in app()",
         1000,
         {KEEP("libcudart.so:1 app:9", 1), USE("libcudart.so:2 app:9", 1)}},
        /* Each request has a std::thread. */
        {"call of app()",
         1000,
         {USE("app:1 libstdc++.so.6:5", 1), KEEP("app:2 libstdc++.so.6:5", 1)}},
        /* The block may be kept in a branch of the temporary's loop, */
        {"pass of the loop in app()", 200, {USE("app:1", 5), KEEP("app:2", 1)}},
        /* but a third statement, or blocks that stay, show an inner loop. */
        {"pass of the loop in app()", 1000, {USE("app:1", 5), KEEP("app:2", 1), USE("app:3", 1)}},
        {"pass of the loop in app()", 6000, {KEEP("app:1", 5), KEEP("app:2", 1)}},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = open_native();
        for (int pass = 0; pass < 60; pass++) {
            for (size_t j = 0; j < COUNT_OF(rows[i].body) && rows[i].body[j].stack; j++) {
                const struct statement *statement = &rows[i].body[j];
                use(rig, statement->stack, statement->temporaries);
                for (int k = 0; k < statement->blocks; k++)
                    keep(rig, statement->stack);
            }
            if (rows[i].body[0].blocks > 1)
                ledger_count_wait(rig->ledger);
        }
        assert_rate(rig, 0, rows[i].unit, rows[i].bytes);
        rig_close(rig);
    }
}

TEST(the_source_counts_and_names_a_native_loop)
{
    struct rig *rig = open_native();
    const uint32_t loop = __LINE__ + 1;
    for (int step = 0; step < 100; step++) {
        rig_native(rig, "app@", rig_here());
        repeat(rig, 0, 1);
        rig_native(rig, "app@", rig_here());
        for (int i = 0; i < (step % 10 == 0); i++)
            rig_alloc(rig, 0, 1000);
    }
    char unit[100];
    snprintf(unit, sizeof unit, "pass of the loop at test_native.c:%u in %s", loop, __func__);
    assert_rate(rig, loop + 3, unit, 100);
    rig_close(rig);
}

TEST(the_source_tells_an_inner_loop_from_a_branch)
{
    struct rig *rig = open_native();
    for (int step = 0; step < 50; step++) {
        for (int layer = 0; layer < 5; layer++) {
            rig_native(rig, "app@", rig_here());
            repeat(rig, 0, 1);
        }
        rig_native(rig, "app@", rig_here());
        rig_alloc(rig, 0, 1000);
    }
    assert_true(rig_report(rig));
    assert_int_equal(rig->report.growth.iterations, 50);
    rig_close(rig);
}

/* A full vector reaches the constructor by another way, and does so first. */
TEST(the_ways_through_a_helper_are_one_statement)
{
    struct rig *rig = open_native();
    for (unsigned size = 0; size < 300; size++)
        keep(rig, powerof2(size) ? "app:1 libstdc++.so.6:1 app:9" : "app:1 libstdc++.so.6:2 app:9");
    assert_true(rig_report(rig));
    assert_in_range(llround(rig_rate(rig, 0).bytes), 1000, 1050);
    assert_string_equal(rig_rate(rig, 0).unit, "pass of the loop in app()");
    rig_close(rig);
}

TEST(the_ways_through_a_helper_have_one_rate_over_a_few_trials)
{
    struct rig *rig = open_native();
    for (unsigned size = 0; size < 12; size++) {
        keep(rig, powerof2(size) ? "app:1 libstdc++.so.6:1 app:9" : "app:1 libstdc++.so.6:2 app:9");
        use(rig, "app:10", 1);
        use(rig, "app:11", 12);
    }
    assert_true(rig_report(rig));
    assert_in_range(llround(rig_rate(rig, 0).bytes), 990, 1010);
    rig_close(rig);
}

TEST(two_calls_inside_a_helper_are_two_statements)
{
    struct rig *rig = open_native();
    for (int pass = 0; pass < 60; pass++) {
        rig->call = "cuMemAlloc_v2";
        keep(rig, "librmm.so:1 app:9");
        rig->call = "cuMemAllocAsync";
        use(rig, "librmm.so:2 app:9", 1);
    }
    assert_rate(rig, 0, "pass of the loop in app()", 1000);
    rig_close(rig);
}

TEST(a_python_line_is_one_statement_before_and_after_it_is_warm)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    keep()\n    model()\n");
    for (int step = 0; step < 40; step++) {
        rig_native(rig, step < 8 ? "python3:1" : "python3:2");
        rig_alloc(rig, 2, 1000);
        rig->native = 0;
        repeat(rig, 3, 1);
    }
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    assert_int_equal(rig_finding(rig, 2)->growth->piled_count, 40);
    rig_close(rig);
}

TEST(two_stacks_inside_a_library_are_two_statements)
{
    struct rig *rig = rig_open();
    uint64_t plans[100];
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        rig_native(rig, "libcufft.so:1 libcufft.so:9");
        plans[i] = rig_alloc(rig, LEAK, 1000);
        use(rig, "libcufft.so:2 libcufft.so:9", 1);
    }
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        rig_free(rig, plans[i]);
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

/* The solver's loop keeps a block in each pass. If it then takes one for its result, the loop was
 * its own, and not one of the user's that called it again and again. */
TEST(a_library_that_goes_on_to_something_new_was_called_once)
{
    static const struct {
        const char *source, *module;
        int passes;
        bool goes_on;
        enum growth_outcome outcome;
    } rows[] = {
        {"", SOLVER, 100, false, GROWTH_GROWS},
        {"", SOLVER, 100, true, GROWTH_RISING},
        {"", SOLVER, 300, true, GROWTH_GROWS},
        {"", "plugin", 100, true, GROWTH_GROWS},
        {"for step in steps: solve()\n", SOLVER, 100, false, GROWTH_GROWS},
        {"for step in steps: solve()\n", SOLVER, 100, true, GROWTH_RISING},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = rig_open_with_source(rows[i].source);
        char stacks[3][100];
        for (int j = 0; j < 3; j++)
            snprintf(stacks[j], sizeof stacks[j], "%s:%d %s:5", rows[i].module, j, rows[i].module);
        for (int pass = 0; pass < rows[i].passes; pass++) {
            use(rig, stacks[0], 1);
            keep(rig, stacks[1]);
        }
        use(rig, stacks[2], rows[i].goes_on);
        if ((rig_outcome(rig, LEAK) ?: rig_outcome(rig, 0)) != rows[i].outcome)
            fail_msg("row %zu has another outcome", i);
        rig_close(rig);
    }
}

TEST(a_python_library_may_do_something_new_in_its_last_call)
{
    struct rig *rig = rig_open_with_source("for step in steps: solve()\n");
    rig->library = "solve";
    for (int step = 0; step < 100; step++) {
        use(rig, SOLVER ":1", 1);
        keep(rig, SOLVER ":2");
    }
    use(rig, SOLVER ":3", 1);
    assert_rate(rig, LEAK, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(a_stack_may_have_no_frames)
{
    struct rig *rig = open_native();
    repeat(rig, 0, 30);
    for (int pass = 0; pass < 300; pass++) {
        use(rig, "app:1", 1);
        keep(rig, "app:2");
    }
    rig->native = 0;
    rig->call = "cuMemAllocManaged";
    rig_alloc(rig, 0, 64);
    assert_rate(rig, 0, "pass of the loop in app()", 1000);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shape_of_a_loop_has_its_unit_and_rate),
        cmocka_unit_test(the_source_counts_and_names_a_native_loop),
        cmocka_unit_test(the_source_tells_an_inner_loop_from_a_branch),
        cmocka_unit_test(the_ways_through_a_helper_are_one_statement),
        cmocka_unit_test(the_ways_through_a_helper_have_one_rate_over_a_few_trials),
        cmocka_unit_test(two_calls_inside_a_helper_are_two_statements),
        cmocka_unit_test(a_python_line_is_one_statement_before_and_after_it_is_warm),
        cmocka_unit_test(two_stacks_inside_a_library_are_two_statements),
        cmocka_unit_test(a_library_that_goes_on_to_something_new_was_called_once),
        cmocka_unit_test(a_python_library_may_do_something_new_in_its_last_call),
        cmocka_unit_test(a_stack_may_have_no_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
