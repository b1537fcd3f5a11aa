/* What a stack holds in each pass of a loop, and the rate that follows from it. */
#include "scripts.h"

TEST(blocks_of_several_sizes_have_an_exact_rate)
{
    for (uint64_t layers = 1; layers <= 13; layers += 2) {
        struct rig *rig = rig_open();
        for (int epoch = 1; epoch <= 140; epoch++) {
            rig_temporary(rig, TEMPORARY, 64);
            for (uint64_t layer = 1; layer <= layers; layer++)
                rig_alloc(rig, LEAK, 2 * layer);
            if (epoch >= 40 && epoch % 7 == 1)
                assert_rate(rig, LEAK, UNNAMED_LOOP, (double)(layers * (layers + 1)));
        }
        rig_close(rig);
    }
}

TEST(the_first_pass_may_allocate_more)
{
    struct rig *rig = rig_open();
    rig_temporary(rig, TEMPORARY, 64);
    for (int i = 0; i < 7; i++)
        rig_alloc(rig, LEAK, 555);
    search(rig, 30);
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

TEST(one_stack_may_be_both_the_loop_and_the_leak)
{
    struct rig *rig = rig_open();
    for (int request = 1; request <= 2000; request++) {
        uint64_t block = rig_alloc(rig, LEAK, 1000);
        if (request % 50 != 0)
            rig_free(rig, block);
    }
    assert_true(rig_report(rig));
    assert_in_range((uint64_t)rig_rate(rig, LEAK).bytes, 19, 20);
    rig_close(rig);
}

TEST(waits_tell_the_time_where_nothing_is_freed)
{
    struct rig *cache = rig_open(), *leak = rig_open();
    for (int request = 0, keys = 0; request < 90000; request++) {
        if (request == keys * keys) {
            rig_alloc(cache, LEAK, 1000);
            keys++;
        }
        if (request % 300 == 0)
            rig_alloc(leak, LEAK, 1000);
        ledger_count_wait(cache->ledger);
        ledger_count_wait(leak->ledger);
    }
    assert_int_equal(rig_outcome(cache, LEAK), GROWTH_RISING);
    assert_int_equal(rig_outcome(leak, LEAK), GROWTH_GROWS);
    rig_close(cache);
    rig_close(leak);
}

TEST(a_buffer_that_doubles_is_followed_to_its_last_size)
{
    for (int frees_first = 0; frees_first < 2; frees_first++) {
        struct rig *rig = rig_open();
        uint64_t buffer = 0;
        for (uint64_t step = 1, capacity = 0; step <= 1000; step++) {
            repeat(rig, TEMPORARY, 1);
            if (capacity >= step)
                continue;
            if (buffer && frees_first)
                rig_free(rig, buffer);
            capacity = capacity ? 2 * capacity : 1;
            uint64_t larger = rig_alloc(rig, LEAK, 1000 * capacity);
            if (buffer && !frees_first)
                rig_free(rig, buffer);
            buffer = larger;
        }
        rig_free(rig, buffer);
        assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
        rig_close(rig);
    }
}

TEST(what_only_pythons_exit_released_was_held)
{
    struct rig *rig = rig_open();
    uint64_t kept[50];
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        kept[i] = rig_alloc(rig, LEAK, 1000);
    rig_python_is_exiting = rig->has_ended = true;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        rig_free(rig, kept[i]);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
    assert_true(rig_finding(rig, LEAK)->growth->held_at_exit);
    assert_int_equal(rig_finding(rig, LEAK)->growth->piled_bytes, 50000);
    rig_close(rig);
}

TEST(the_variables_of_the_last_pass_are_not_in_the_rate)
{
    struct rig *rig = rig_open();
    for (uint64_t step = 0, latest = 0; step < 80; step++) {
        if (latest)
            rig_free(rig, latest);
        repeat(rig, TEMPORARY, 1);
        rig_alloc(rig, LEAK, 1000);
        latest = rig_alloc(rig, LEAK, 77);
    }
    rig->has_ended = true;
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

/* Two stacks take turns in each trial, and a variable holds one more block until the next. */
TEST(a_few_trials_have_an_exact_rate_to_the_last)
{
    for (int exits = 0; exits < 2; exits++) {
        struct rig *rig = rig_open_with_source("for trial in range(6):\n"
                                               "    keep(first())\n"
                                               "    keep(second())\n"
                                               "    for step in range(50):\n"
                                               "        work()\n");
        uint64_t latest = 0;
        for (uint64_t trial = 1; trial <= 6; trial++) {
            if (latest)
                rig_free(rig, latest);
            for (int layer = 0; layer < 16; layer++) {
                rig->library = "first";
                rig_alloc(rig, 2, 100 * trial);
                rig->library = "second";
                rig_alloc(rig, 2, 100 * trial);
            }
            rig->library = NULL;
            for (int layer = 0; layer < 31; layer++)
                rig_alloc(rig, 3, 100);
            latest = rig_alloc(rig, 3, 77);
            repeat(rig, 5, 50);
        }
        rig->has_ended = true;
        rig_python_is_exiting = exits;
        if (exits)
            rig_free(rig, latest);
        assert_rate(rig, 2, "pass of the loop at script.py:1", 32 * 400);
        assert_rate(rig, 3, "pass of the loop at script.py:1", 3100);
        rig_close(rig);
    }
}

/* The stack also makes temporaries, so only what is held at the end shows the last trial. */
TEST(the_last_of_a_few_trials_is_in_the_rate)
{
    for (int exits = 0; exits < 2; exits++) {
        struct rig *rig = rig_open();
        uint64_t kept[5];
        for (uint64_t trial = 0; trial < COUNT_OF(kept); trial++) {
            repeat(rig, TEMPORARY, 1);
            repeat(rig, LEAK, 49);
            kept[trial] = rig_alloc(rig, LEAK, trial < 4 ? 1000 : 5000);
        }
        rig->has_ended = true;
        rig_python_is_exiting = exits;
        for (size_t i = 0; exits && i < COUNT_OF(kept); i++)
            rig_free(rig, kept[i]);
        assert_rate(rig, LEAK, UNNAMED_LOOP, 2000);
        rig_close(rig);
    }
}

TEST(a_librarys_thread_is_judged_by_the_users_loop)
{
    for (int has_loop = 0; has_loop < 2; has_loop++) {
        struct rig *rig = rig_open();
        const char *script = rig->file;
        for (int step = 0; step < 100; step++) {
            rig->file = script;
            repeat(rig, TEMPORARY, has_loop);
            rig->file = "/venv/site-packages/torch/pin_memory.py";
            rig_alloc(rig, LEAK, 1000);
        }
        assert_int_equal(rig_outcome(rig, LEAK), has_loop ? GROWTH_GROWS : GROWTH_NONE);
        rig_close(rig);
    }
}

TEST(the_rate_is_exact_wherever_memory_runs_out)
{
    const char *const steps[] = {"input", "linear", "relu", "linear", "input"};
    for (size_t made = 8 * COUNT_OF(steps); made < 700; made += made < 80 ? 1 : 7) {
        struct rig *rig = rig_open_with_source("while True:\n    kept.append(model(load()))\n");
        rig->pool = ledger_pool(rig->ledger, "tensors", true);
        for (size_t i = 0; i < made; i++) {
            size_t step = i % COUNT_OF(steps);
            rig->library = steps[step];
            uint64_t block = (i % 80 ? rig_alloc : rig_alloc_with_segment)(rig, 2, 1000 + step);
            if (step % 2)
                rig_free(rig, block);
        }
        rig_run_out(rig, 2);
        assert_rate(rig, 2, "pass of the loop at script.py:1", 3006);
        rig_close(rig);
    }
}

TEST(a_pass_that_is_cut_short_does_not_lower_the_rate)
{
    for (int passes = 8; passes < 100; passes++) {
        struct rig *rig = rig_open();
        for (int pass = 1; pass <= passes; pass++) {
            repeat(rig, TEMPORARY, 1);
            for (uint64_t layer = 1; layer <= (pass < passes ? 5 : 2); layer++)
                rig_alloc(rig, LEAK, 1000 * layer);
        }
        rig_run_out(rig, LEAK);
        assert_rate(rig, LEAK, UNNAMED_LOOP, 15000);
        rig_close(rig);
    }
}

/* Whatever a pass keeps and frees, and however long the loop is, a steady leak has an exact rate.
 */
TEST(every_steady_loop_has_an_exact_rate)
{
    for (int passes = 21; passes < 400; passes += passes / 3)
        for (uint64_t blocks = 1; blocks < 16; blocks += 1 + blocks)
            for (int kind = 0; kind < 4; kind++) {
                struct rig *rig = rig_open();
                for (int pass = 0; pass < passes; pass++) {
                    repeat(rig, TEMPORARY, 1);
                    repeat(rig, LEAK, kind % 2);
                    for (uint64_t block = 1; block <= blocks; block++)
                        rig_alloc(rig, LEAK, 2 * block);
                }
                rig->has_ended = kind / 2;
                assert_rate(rig, LEAK, UNNAMED_LOOP, (double)(blocks * (blocks + 1)));
                rig_close(rig);
            }
}

TEST(temporaries_tell_the_time_better_than_waits)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 100; step++) {
        search(rig, 1);
        for (int i = 0; i < (step < 50 ? 1 : 9); i++)
            ledger_count_wait(rig->ledger);
    }
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

/* The busier temporary runs ever more often, so it would make a steady leak seem to slow down. */
TEST(a_temporary_that_each_pass_makes_once_tells_the_time)
{
    struct rig *rig = rig_open_with_source("for step in range(48):\n"
                                           "    x = load()\n"
                                           "    for token in range(step):\n"
                                           "        attend()\n"
                                           "        project()\n"
                                           "    if step % 4 == 0:\n"
                                           "        keep()\n");
    for (int step = 0; step < 48; step++) {
        repeat(rig, 2, 1);
        for (int token = 0; token < 20 + step / 4; token++) {
            repeat(rig, 4, 1);
            repeat(rig, 5, 1);
        }
        if (step % 4 == 0)
            rig_alloc(rig, 7, 1000);
    }
    assert_rate(rig, 7, "pass of the loop at script.py:1", 250);
    rig_close(rig);
}

TEST(the_blocks_of_a_pass_that_is_still_running_are_not_in_the_rate)
{
    struct rig *rig = rig_open();
    for (int trial = 0; trial < 5; trial++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 20);
        uint64_t scratch = rig_alloc(rig, LEAK, 7777);
        rig_alloc(rig, LEAK, 1000);
        if (trial < 4)
            rig_free(rig, scratch);
    }
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

TEST(a_failure_does_not_round_the_rate_of_an_uneven_leak)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 32; step++) {
        search(rig, 1);
        if (step % 2)
            rig_alloc(rig, LEAK, 1000);
    }
    rig_run_out(rig, TEMPORARY);
    assert_true(rig_report(rig));
    assert_in_range((uint64_t)rig_rate(rig, LEAK).bytes, 1470, 1530);
    rig_close(rig);
}

TEST(one_line_grows_in_the_main_loop_though_none_of_its_stacks_does)
{
    struct rig *rig = rig_open();
    for (uint32_t step = 0; step < 40; step++) {
        rig->library = NULL;
        repeat(rig, TEMPORARY, 1);
        rig->library = "compile";
        rig->library_line = step + 1;
        rig_alloc(rig, LEAK, 1000);
    }
    assert_true(rig_report(rig));
    assert_in_range(llround(rig_rate(rig, LEAK).bytes), 970, 1030);
    rig_close(rig);
}

TEST(a_cache_that_fills_in_a_loop_is_no_loop_of_its_own)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n"
                                           "    x = load()\n"
                                           "    if step < 400:\n"
                                           "        cache[step] = x.clone()\n");
    for (int step = 0; step < 1200; step++) {
        repeat(rig, 2, 1);
        if (step < 400)
            rig_alloc(rig, 4, 1000);
    }
    assert_int_equal(rig_outcome(rig, 4), GROWTH_NONE);
    rig_close(rig);
}

TEST(a_rare_leak_among_inner_loops_has_its_rate)
{
    for (int kept = 1; kept <= 9; kept += 8) {
        struct rig *rig = rig_open();
        for (int step = 0; step < 40; step++) {
            repeat(rig, TEMPORARY, 1);
            repeat(rig, INNER, 1);
            for (int i = 0; step % 5 == 3 && i < kept; i++)
                rig_alloc(rig, LEAK, 1000);
        }
        assert_true(rig_report(rig));
        assert_in_range(llround(rig_rate(rig, LEAK).bytes), 180 * kept, 220 * kept);
        rig_close(rig);
    }
}

TEST(a_buffer_that_doubles_and_is_freed_at_exit_grows)
{
    struct rig *rig = rig_open();
    uint64_t buffer = rig_alloc(rig, OTHER, 1000);
    for (uint64_t step = 1; step <= 1000; step++) {
        repeat(rig, TEMPORARY, 1);
        if (!powerof2(step))
            continue;
        uint64_t larger = rig_alloc(rig, LEAK, 2000 * step);
        rig_free(rig, buffer);
        buffer = larger;
    }
    rig_free(rig, buffer);
    rig->has_ended = true;
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
    rig_close(rig);
}

TEST(a_pass_that_is_missed_is_not_made_up_unless_memory_ran_out)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 40; step++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 1);
        if (step != 20)
            rig_alloc(rig, LEAK, 1000);
    }
    assert_true(rig_report(rig));
    assert_in_range(llround(rig_rate(rig, LEAK).bytes), 900, 990);
    rig_close(rig);
}

TEST(the_stacks_of_one_line_have_an_exact_sum_over_many_marks)
{
    struct rig *rig = rig_open();
    for (uint32_t step = 0; step < 300; step++) {
        rig->caller = 100 + step;
        rig_alloc(rig, LEAK, 1000);
        rig_mark(rig, "step");
    }
    assert_rate(rig, LEAK, "step", 1000);
    rig_close(rig);
}

TEST(the_last_block_is_a_step_of_the_rise)
{
    struct rig *rig = rig_open();
    for (int step = 1; step <= 40; step++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 1);
        if (step % 10 == 0)
            rig_alloc(rig, LEAK, 1000);
    }
    assert_rate(rig, LEAK, UNNAMED_LOOP, 100);
    rig_close(rig);
}

TEST(a_block_that_the_running_pass_holds_is_not_in_the_rate)
{
    struct rig *rig = rig_open();
    for (int trial = 0; trial < 6; trial++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 20);
        rig_alloc(rig, LEAK, 1000);
        uint64_t scratch = rig_alloc(rig, LEAK, 7777);
        if (trial < 5)
            rig_free(rig, scratch);
    }
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

TEST(a_cache_that_filled_in_the_last_tenth_is_not_still_growing)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 500; step++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 1);
        if (step < 460)
            rig_alloc(rig, LEAK, 1000);
    }
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_RISING);
    rig_close(rig);
}

TEST(the_rate_is_exact_if_memory_runs_out_between_a_few_trials)
{
    struct rig *rig = rig_open();
    for (int trial = 0; trial < 6; trial++) {
        repeat(rig, TEMPORARY, 1);
        for (int layer = 0; layer < 7; layer++)
            rig_alloc(rig, LEAK, 1000);
    }
    rig_run_out(rig, TEMPORARY);
    assert_rate(rig, LEAK, UNNAMED_LOOP, 7000);
    rig_close(rig);
}

/* One line keeps blocks in some passes. It may also make temporaries, and fill variables that hold
 * their blocks until the next pass. */
TEST(an_uneven_line_has_its_rate)
{
    static const struct {
        int passes, period, kept, set_up, temporaries, variables;
        bool has_marks, has_new_stacks, drops, has_ended;
        double tolerance;
    } rows[] = {
        {129, 3, 1, .temporaries = 3, .has_marks = true},
        {20, 1, 1, .set_up = 1, .temporaries = 3, .has_new_stacks = true},
        {24, 5, 1, .variables = 1},
        {5, 1, 1, .variables = 3, .has_ended = true},
        {30, 1, 3, .temporaries = 3, .variables = 3, .drops = true},
        {65, 5, 7, .tolerance = 0},
        {20, 2, 5, .temporaries = 1, .has_ended = true},
        {40, 1, 2, .set_up = 7, .variables = 3, .has_ended = true, .tolerance = 0.005},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = rig_open();
        uint64_t kept[100], variables[3];
        int count = 0, filled = 0;
        for (int block = 0; block < rows[i].set_up; block++)
            rig_alloc(rig, LEAK, 1000);
        for (int pass = 0; pass < rows[i].passes; pass++) {
            while (filled)
                rig_free(rig, variables[--filled]);
            rig->library = NULL;
            repeat(rig, TEMPORARY, 1);
            repeat(rig, INNER, rows[i].passes < 20 ? 20 : 1);
            rig->library = rows[i].has_new_stacks ? "compile" : NULL;
            rig->library_line++;
            for (int block = 0; pass % rows[i].period == 0 && block < rows[i].kept; block++)
                kept[count++] = rig_alloc(rig, LEAK, 1000);
            repeat(rig, LEAK, rows[i].temporaries);
            while (filled < rows[i].variables)
                variables[filled++] = rig_alloc(rig, LEAK, 5000);
            if (rows[i].has_marks)
                rig_mark(rig, "step");
        }
        while (rows[i].drops && count)
            rig_free(rig, kept[--count]);
        rig->has_ended = rows[i].has_ended;
        assert_true(rig_report(rig));
        double ratio = rig_rate(rig, LEAK).bytes * rows[i].period / (1000 * rows[i].kept);
        if (fabs(ratio - 1) > rows[i].tolerance + 1e-4)
            fail_msg("row %zu has %g times its rate", i, ratio);
        rig_close(rig);
    }
}

TEST(a_few_steps_must_cover_half_of_what_follows_the_warm_up)
{
    for (int is_long = 0; is_long < 2; is_long++) {
        struct rig *rig = rig_open();
        for (int step = 0; step < 100; step++) {
            repeat(rig, TEMPORARY, 1);
            repeat(rig, INNER, 1);
            if (step > 60 && step % 10 == 5)
                rig_alloc(rig, LEAK, 1000);
        }
        rig_option(rig, OPT_warmup, is_long ? "60" : "1");
        assert_int_equal(rig_outcome(rig, LEAK), is_long ? GROWTH_GROWS : GROWTH_RISING);
        rig_close(rig);
    }
}

TEST(waste_that_never_climbs_for_long_has_no_rate)
{
    struct rig *rig = rig_open();
    uint64_t blocks[10];
    for (size_t step = 0; step < 40; step++) {
        for (size_t i = 0; step && step % 10 == 0 && i < COUNT_OF(blocks); i++)
            rig_free(rig, blocks[i]);
        repeat(rig, TEMPORARY, 1);
        blocks[step % 10] = rig_alloc(rig, LEAK, 1000);
    }
    rig_hold(rig, "<cycle>.tensor", (struct rec_path){.way = HOLD_CYCLE}, 10);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_DROPPED);
    assert_true(rig_finding(rig, LEAK)->growth->bytes == 0);
    rig_close(rig);
}

/* The collector runs every 100 passes, and leaves so many more survivors each time. */
static void collect(struct rig *rig, const size_t *survivors, size_t teeth, const char *mark)
{
    for (size_t tooth = 0; tooth < teeth; tooth++) {
        uint64_t blocks[100];
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            repeat(rig, TEMPORARY, 1);
            blocks[i] = rig_alloc(rig, LEAK, 1000);
        }
        for (size_t i = survivors[tooth]; i < COUNT_OF(blocks); i++)
            rig_free(rig, blocks[i]);
        if (mark)
            rig_mark(rig, mark);
    }
    repeat(rig, TEMPORARY, 1);
    rig_free(rig, rig_alloc(rig, LEAK, 1000));
    rig_hold(rig, "<cycle>.tensor", (struct rec_path){.way = HOLD_CYCLE}, 100);
}

TEST(a_collectors_few_survivors_do_not_give_the_rate)
{
    static const struct {
        size_t survivors[8];
        enum growth_outcome outcome;
        const char *mark;
    } runs[] = {
        {{0, 0, 0, 0, 1, 1, 1, 0}, GROWTH_DROPPED, NULL},
        {{90, 80, 70, 60, 50, 40, 30, 20}, GROWTH_RISING, NULL},
        {{0, 0, 1, 1, 1, 1, 1, 1}, GROWTH_GROWS, "epoch"},
    };
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        struct rig *rig = rig_open();
        collect(rig, runs[i].survivors, COUNT_OF(runs[i].survivors), runs[i].mark);
        assert_int_equal(rig_outcome(rig, LEAK), runs[i].outcome);
        assert_true(i || rig_finding(rig, LEAK)->growth->bytes == 1000);
        rig_close(rig);
    }
}

/* The stack first makes a block for a sanity check, and the clock ticks as an epoch ends. */
TEST(the_last_epochs_blocks_count_in_that_epoch)
{
    struct rig *rig = rig_open();
    for (int epoch = 0; epoch < 9; epoch++) {
        for (int batch = 0; batch < (epoch ? 23 : 24); batch++)
            rig_alloc(rig, LEAK, 1000);
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 12);
    }
    assert_rate(rig, LEAK, UNNAMED_LOOP, 23000);
    rig_close(rig);
}

TEST(a_temporary_that_comes_in_bursts_does_not_tell_the_time)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n"
                                           "    kept.append(f())\n"
                                           "    model()\n"
                                           "    evaluate_sometimes()\n");
    for (int step = 1; step <= 48; step++) {
        rig_alloc(rig, 2, 1000);
        repeat(rig, 3, 20);
        repeat(rig, 4, step % 16 ? 0 : 16);
    }
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(a_loop_with_no_name_still_has_a_rate)
{
    struct rig *rig = rig_open();
    rig->file = NULL;
    for (int step = 0; step < 300; step++)
        rig_alloc(rig, 0, 1000);
    assert_true(rig_report(rig));
    assert_string_equal(rig->report.findings.items->growth->unit, "pass of a loop");
    rig_close(rig);
}

TEST(a_rate_that_has_just_changed_is_the_new_one)
{
    struct rig *rig = rig_open();
    for (int step = 1; step <= 56; step++) {
        for (int block = 0; block < (step > 42 ? 5 : 1); block++)
            rig_alloc(rig, LEAK, 1000);
        rig_mark(rig, "step");
    }
    assert_rate(rig, LEAK, "step", 5000);
    rig_close(rig);
}

/* Each allocates as often as the loop has passes, but only in its second half. */
TEST(a_count_that_equals_the_passes_by_chance_does_not_tell_the_time)
{
    for (int has_source = 0; has_source < 2; has_source++) {
        struct rig *rig = has_source ? rig_open_with_source("for step in steps:\n    a()\n    b()\n"
                                                            "    c()\n    d()\n")
                                     : rig_open();
        for (int step = 0; step < 400; step++) {
            rig_alloc(rig, 2, 1000);
            repeat(rig, 3, 2);
            for (int twice = 0; step >= 200 && twice < 2; twice++) {
                if (has_source)
                    rig_alloc(rig, 4, 64);
                else
                    repeat(rig, 4, 1);
                repeat(rig, 5, has_source ? 2 : 1);
            }
        }
        assert_rate(rig, 2, has_source ? "pass of the loop at script.py:1" : UNNAMED_LOOP, 1000);
        if (has_source)
            assert_rate(rig, 4, "pass of the loop at script.py:1", 128);
        rig_close(rig);
    }
}

TEST(a_pass_that_keeps_several_blocks_is_one_step_of_the_rise)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 12; step++) {
        bool keeps = step == 0 || step == 2 || step == 5 || step == 6 || step == 9;
        repeat(rig, TEMPORARY, 12);
        uint64_t blocks[3];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = rig_alloc(rig, LEAK, 1000);
        for (size_t i = 0; i < COUNT_OF(blocks) && !keeps; i++)
            rig_free(rig, blocks[i]);
    }
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_RISING);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_several_sizes_have_an_exact_rate),
        cmocka_unit_test(the_first_pass_may_allocate_more),
        cmocka_unit_test(one_stack_may_be_both_the_loop_and_the_leak),
        cmocka_unit_test(waits_tell_the_time_where_nothing_is_freed),
        cmocka_unit_test(a_buffer_that_doubles_is_followed_to_its_last_size),
        cmocka_unit_test(what_only_pythons_exit_released_was_held),
        cmocka_unit_test(the_variables_of_the_last_pass_are_not_in_the_rate),
        cmocka_unit_test(a_few_trials_have_an_exact_rate_to_the_last),
        cmocka_unit_test(the_last_of_a_few_trials_is_in_the_rate),
        cmocka_unit_test(a_librarys_thread_is_judged_by_the_users_loop),
        cmocka_unit_test(the_rate_is_exact_wherever_memory_runs_out),
        cmocka_unit_test(a_pass_that_is_cut_short_does_not_lower_the_rate),
        cmocka_unit_test(every_steady_loop_has_an_exact_rate),
        cmocka_unit_test(temporaries_tell_the_time_better_than_waits),
        cmocka_unit_test(a_temporary_that_each_pass_makes_once_tells_the_time),
        cmocka_unit_test(the_blocks_of_a_pass_that_is_still_running_are_not_in_the_rate),
        cmocka_unit_test(a_failure_does_not_round_the_rate_of_an_uneven_leak),
        cmocka_unit_test(one_line_grows_in_the_main_loop_though_none_of_its_stacks_does),
        cmocka_unit_test(a_cache_that_fills_in_a_loop_is_no_loop_of_its_own),
        cmocka_unit_test(a_rare_leak_among_inner_loops_has_its_rate),
        cmocka_unit_test(a_buffer_that_doubles_and_is_freed_at_exit_grows),
        cmocka_unit_test(a_pass_that_is_missed_is_not_made_up_unless_memory_ran_out),
        cmocka_unit_test(the_stacks_of_one_line_have_an_exact_sum_over_many_marks),
        cmocka_unit_test(the_last_block_is_a_step_of_the_rise),
        cmocka_unit_test(a_block_that_the_running_pass_holds_is_not_in_the_rate),
        cmocka_unit_test(a_cache_that_filled_in_the_last_tenth_is_not_still_growing),
        cmocka_unit_test(the_rate_is_exact_if_memory_runs_out_between_a_few_trials),
        cmocka_unit_test(an_uneven_line_has_its_rate),
        cmocka_unit_test(a_few_steps_must_cover_half_of_what_follows_the_warm_up),
        cmocka_unit_test(waste_that_never_climbs_for_long_has_no_rate),
        cmocka_unit_test(a_collectors_few_survivors_do_not_give_the_rate),
        cmocka_unit_test(the_last_epochs_blocks_count_in_that_epoch),
        cmocka_unit_test(a_temporary_that_comes_in_bursts_does_not_tell_the_time),
        cmocka_unit_test(a_loop_with_no_name_still_has_a_rate),
        cmocka_unit_test(a_rate_that_has_just_changed_is_the_new_one),
        cmocka_unit_test(a_count_that_equals_the_passes_by_chance_does_not_tell_the_time),
        cmocka_unit_test(a_pass_that_keeps_several_blocks_is_one_step_of_the_rise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
