/* How the calls of a function are counted where they overlap, or come from several places. */
#include "scripts.h"

#include <limits.h>
#include <sys/stat.h>

static struct rig *open_server(void)
{
    struct rig *rig = rig_open_with_source("async def work():\n"
                                           "    x = load()\n"
                                           "    await turn()\n"
                                           "    y = warm_up(x)\n"
                                           "    log.append(model(x))\n"
                                           "    if is_rare:\n"
                                           "        z = f(x)\n"
                                           "    for item in mostly_none:\n"
                                           "        z = f(item)\n"
                                           "async def other():\n"
                                           "    z = f()\n");
    rig->framework = "run";
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    return rig;
}

static void run_model(struct rig *rig, bool keeps)
{
    for (int layer = 0; layer < 3; layer++) {
        call(rig, 5, "linear");
        call(rig, 5, "relu");
    }
    rig->library = "head";
    uint64_t output = rig_alloc(rig, 5, 1000);
    rig->library = NULL;
    if (!keeps)
        rig_free(rig, output);
}

TEST(a_coroutines_calls_are_counted_though_they_overlap)
{
    static const struct {
        int at_once;
        const char *loader;
    } rows[] = {{1, NULL},      {8, NULL},   {8, "upload"}, {50, NULL},
                {50, "upload"}, {100, NULL}, {200, NULL}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = open_server();
        for (int served = 0; served < 200; served += rows[i].at_once) {
            for (int request = 0; request < rows[i].at_once; request++)
                call(rig, 2, rows[i].loader);
            for (int request = 0; request < rows[i].at_once; request++)
                run_model(rig, true);
        }
        assert_rate(rig, 5, "call of work()", 1000);
        rig_close(rig);
    }
}

TEST(what_comes_in_only_some_of_a_coroutines_calls_does_not_count_them)
{
    struct rig *rig = open_server();
    for (int round = 0; round < 25; round++) {
        rig_free(rig, rig_alloc_with_segment(rig, 2, 64));
        repeat(rig, 2, 7);
        for (int request = 0; request < 8; request++)
            run_model(rig, true);
        if (round < 4)
            call(rig, 4, "compile");
        repeat(rig, 7, 1);
        repeat(rig, 9, 1);
        rig->function = "other";
        repeat(rig, 11, 1);
        rig->function = "work";
    }
    assert_rate(rig, 5, "call of work()", 1000);
    rig_close(rig);
}

TEST(a_coroutine_that_runs_once_is_no_loop)
{
    char path[PATH_MAX];
    struct rig *rig = open_server();
    mkdir("site-packages", 0700);
    rig->library_file =
        rig_write("site-packages/module.py", "for layer in layers:\n    move(layer)\n", path);
    rig->library = "cuda";
    rig->library_line = 2;
    for (int layer = 0; layer < 100; layer++)
        rig_alloc(rig, 2, 1000);
    assert_int_equal(rig_outcome(rig, 2), GROWTH_NONE);
    rig_close(rig);
}

TEST(a_coroutine_that_allocates_only_in_a_branch_is_counted_by_that)
{
    struct rig *rig = open_server();
    for (int request = 0; request < 300; request++)
        rig_alloc(rig, 7, 1000);
    assert_rate(rig, 7, "call of work()", 1000);
    rig_close(rig);
}

/* As self.log() does, which makes its sums anew in each epoch. */
TEST(a_line_ran_at_least_as_often_as_it_was_entered)
{
    struct rig *rig = rig_open_with_source("    kept.append(log(model(x)))\n    opt.step()\n");
    for (int step = 0; step < 320; step++) {
        rig->function = "work";
        rig->framework = "training_step";
        call(rig, 1, "linear");
        if (step % 8 == 0)
            call(rig, 1, "reset");
        rig->library = "keep";
        rig_alloc(rig, 1, 1000);
        rig->function = "optimizer_step";
        rig->framework = "closure";
        call(rig, 2, "step");
    }
    assert_rate(rig, 1, "call of work()", 1000);
    rig_close(rig);
}

TEST(the_calls_of_a_function_from_two_places_add_up)
{
    struct rig *rig = rig_open();
    for (int call = 0; call < 400; call++) {
        rig->framework = call % 4 ? "train" : "evaluate";
        search(rig, 1);
    }
    assert_passes(rig, "call of work()", 400);
    assert_rate(rig, LEAK, "call of work()", 1000);
    rig_close(rig);
}

TEST(calls_from_a_place_that_keeps_no_pace_count_too)
{
    struct rig *rig = rig_open();
    for (int epoch = 0; epoch < 3; epoch++) {
        rig->framework = "train";
        search(rig, 100);
        rig->framework = "evaluate";
        search(rig, 20);
    }
    assert_passes(rig, "call of work()", 360);
    rig_close(rig);
}

TEST(a_line_that_is_also_in_a_borrowed_stack_is_counted_once)
{
    struct rig *rig = rig_open_with_source("    for job in jobs:\n        kept.append(f())\n");
    for (int job = 0; job < 400; job++) {
        rig->framework = "run";
        rig_alloc(rig, 2, 1000);
        rig->framework = "start";
        rig->in_backward = true;
        repeat(rig, 2, 1);
        rig->in_backward = false;
    }
    assert_true(rig_report(rig));
    assert_int_equal(rig_rate(rig, 2).bytes, 1000);
    rig_close(rig);
}

TEST(a_workers_pinned_blocks_do_not_take_it_out_of_its_loop)
{
    struct rig *rig = rig_open_with_source("    for job in requests:\n"
                                           "        kept.append(load(job))\n"
                                           "        f().item()\n");
    for (int job = 0; job < 400; job++) {
        rig->framework = "run";
        rig_alloc(rig, 2, 1000);
        repeat(rig, 3, 1);
        rig->framework = "start";
        rig->in_backward = true;
        rig->resource = RESOURCE_PINNED;
        repeat(rig, 3, 1);
        rig->in_backward = false;
        rig->resource = RESOURCE_DEVICE;
    }
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(a_pinned_block_in_its_own_place_takes_turns_as_any_other)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    kept.append(f())\n");
    for (int step = 0; step < 100; step++) {
        rig->resource = RESOURCE_PINNED;
        call(rig, 2, "stage");
        call(rig, 2, "stage");
        rig->resource = RESOURCE_DEVICE;
        rig->library = "upload";
        for (int block = 0; block < 3; block++)
            rig_alloc(rig, 2, 1000);
    }
    assert_rate(rig, 2, "pass of the loop at script.py:1", 3000);
    rig_close(rig);
}

TEST(the_inputs_of_calls_that_are_under_way_do_not_fail)
{
    struct rig *rig = open_server();
    uint64_t inputs[300];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = rig_alloc(rig, 2, 1000);
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        run_model(rig, false);
        rig_free(rig, inputs[i]);
    }
    assert_int_equal(rig_outcome(rig, 2), GROWTH_RISING);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_coroutines_calls_are_counted_though_they_overlap),
        cmocka_unit_test(what_comes_in_only_some_of_a_coroutines_calls_does_not_count_them),
        cmocka_unit_test(a_coroutine_that_runs_once_is_no_loop),
        cmocka_unit_test(a_coroutine_that_allocates_only_in_a_branch_is_counted_by_that),
        cmocka_unit_test(a_line_ran_at_least_as_often_as_it_was_entered),
        cmocka_unit_test(the_calls_of_a_function_from_two_places_add_up),
        cmocka_unit_test(calls_from_a_place_that_keeps_no_pace_count_too),
        cmocka_unit_test(a_line_that_is_also_in_a_borrowed_stack_is_counted_once),
        cmocka_unit_test(a_workers_pinned_blocks_do_not_take_it_out_of_its_loop),
        cmocka_unit_test(a_pinned_block_in_its_own_place_takes_turns_as_any_other),
        cmocka_unit_test(the_inputs_of_calls_that_are_under_way_do_not_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
