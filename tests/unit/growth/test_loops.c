/* How a program's own loops are found, counted and named where it has no marks. */
#include "ledger/history_log.h"
#include "scripts.h"

#include <string.h>

TEST(a_long_set_up_does_not_hide_a_short_loop)
{
    struct rig *rig = rig_open();
    repeat(rig, OTHER, 20000);
    search(rig, 40);
    assert_rate(rig, LEAK, UNNAMED_LOOP, 1000);
    rig_close(rig);
}

TEST(five_trials_are_five_passes_however_long_each_is)
{
    struct rig *rig = rig_open_with_source("def work():\n"
                                           "    model = build()\n"
                                           "    for step in range(steps):\n"
                                           "        x = load()\n"
                                           "        model(x)\n"
                                           "for trial in range(\n"
                                           "    5\n"
                                           "):\n"
                                           "# A comment may stand anywhere.\n"
                                           "\n"
                                           "    with context():\n"
                                           "        results.append(work())\n");
    rig->caller = 12;
    for (int trial = 0; trial < 5; trial++) {
        for (uint64_t layer = 1; layer <= 6; layer++)
            rig_alloc(rig, 2, layer * (trial ? 1000 : 9000));
        for (int step = 0; step < 40 + trial % 2 * 10; step++) {
            repeat(rig, 4, 1);
            repeat(rig, 5, 3);
        }
    }
    assert_rate(rig, 2, "pass of the loop at script.py:6", 21000);
    rig_close(rig);
}

TEST(a_branch_does_not_count_the_passes)
{
    struct rig *rig = rig_open_with_source("for epoch in range(2):\n"
                                           "    def work():\n"
                                           "        while True:\n"
                                           "            x = load()\n"
                                           "            if step % 10 == 0:\n"
                                           "                kept.append(x.clone())\n");
    for (int step = 0; step < 400; step++) {
        repeat(rig, 4, 1);
        if (step % 10 == 0)
            rig_alloc(rig, 6, 1000);
    }
    assert_rate(rig, 6, "pass of the loop at script.py:3", 100);
    rig_close(rig);
}

TEST(a_comprehension_is_a_loop)
{
    struct rig *rig = rig_open_with_source("kept = [load(name) for name in names]\n");
    for (int i = 0; i < 50; i++)
        rig_alloc(rig, 1, 1000);
    assert_int_equal(rig_outcome(rig, 1), GROWTH_RISING); /* It may only fill a collection. */
    for (int i = 0; i < 5000; i++)
        rig_alloc(rig, 1, 1000);
    assert_rate(rig, 1, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(the_lines_of_a_called_function_count_the_passes)
{
    struct rig *rig = rig_open_with_source("def work():\n"
                                           "    x = load()\n"
                                           "    model(x)\n"
                                           "    kept.append(load())\n"
                                           "for step in range(400):\n"
                                           "    work()\n"
                                           "    sometimes()\n");
    for (int step = 0; step < 400; step++) {
        rig->caller = 6;
        repeat(rig, 2, 1);
        repeat(rig, 3, 5);
        rig->caller = 7;
        if (step % 10 == 0)
            rig_alloc(rig, 4, 1000);
    }
    assert_rate(rig, 4, "pass of the loop at script.py:5", 100);
    rig_close(rig);
}

TEST(a_loop_that_the_source_hides_is_not_taken_for_calls_of_main)
{
    static const char *const rows[][2] = {{"main", "pass of the loop in main()"},
                                          {"<module>", "pass of the loop in <module>()"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = rig_open_with_source("LOOP keep()\nwork()\n");
        rig->function = rows[i][0];
        search(rig, 50);
        assert_rate(rig, LEAK, rows[i][1], 1000);
        rig_close(rig);
    }
}

TEST(a_loop_whose_body_is_one_loop_is_counted_by_that)
{
    struct rig *rig = rig_open_with_source("for epoch in range(4):\n"
                                           "    for batch in loader:\n"
                                           "        x = load()\n"
                                           "        kept.append(model(x))\n");
    for (int batch = 0; batch < 100; batch++) {
        repeat(rig, 3, 1);
        rig_alloc(rig, 4, 1000);
    }
    assert_rate(rig, 4, "pass of the loop at script.py:2", 1000);
    rig_close(rig);
}

TEST(a_short_loop_does_not_vouch_for_no_growth)
{
    struct rig *rig = rig_open();
    search(rig, 10);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_RISING);
    assert_false(rig->report.growth.judged);
    search(rig, 10);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
    assert_int_equal(rig->report.growth.iterations, 20);
    rig_close(rig);
}

TEST(a_line_that_ran_once_has_no_passes)
{
    struct rig *rig = rig_open_with_source("model.cuda()\n");
    rig->library = "convert";
    for (int i = 0; i < 100; i++)
        rig_alloc(rig, LEAK, 1000);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_NONE);
    rig_close(rig);
}

TEST(the_source_shows_loops_and_branches)
{
    static const char *const cases[][2] = {
        {"for step in y:\n  format = 1\n  if keep():\n", "pass of the loop at script.py:1"},
        {"for step in y:\n  for_all(x,\n    keep())\n", "pass of the loop at script.py:1"},
        {"for step in y:\n  forget(x,\n    keep())\n", "pass of the loop at script.py:1"},
        {"for step in y:\n  x += 1\n  keep() # for all in y\n", "pass of the loop at script.py:1"},
        {"for step in y:\n  x += 1\n  keep('a for b')\n", "pass of the loop at script.py:1"},
        {"for step in f(\n  y\n): keep()\n", "pass of the loop at script.py:1"},
        {"for step in y:\n  if x in [a for a in b]:\n    keep()\n",
         "allocating pass of the loop at script.py:1"},
        {"while (1)\n{\n  if (keep()) return 1;\n", "pass of the loop at script.py:1"},
        {"while (1)\n{\n  if (keep()) exit(1);\n", "pass of the loop at script.py:1"},
        {"for step in y:\n  x += 1\n  if x: keep(x);\n",
         "allocating pass of the loop at script.py:1"},
        {"for step in y:\n  if x:\n    keep()\n", "allocating pass of the loop at script.py:1"},
        {"for step in y:\n  x += 1\n  else: keep()\n",
         "allocating pass of the loop at script.py:1"},
        {"for step in y:\n  def work():\n    keep()\n", "call of work()"},
        {"while (1)\n  run([&](int i) {\n    keep();\n", "call of work()"},
        {"while (1)\n  run([&] {\n    keep();\n", "call of work()"},
        {"while (1)\n{\n  table[0](keep());\n", "pass of the loop at script.py:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_open_with_source(cases[i][0]);
        for (int pass = 0; pass < 30; pass++)
            rig_alloc(rig, 3, 1000);
        assert_rate(rig, 3, cases[i][1], 1000);
        rig_close(rig);
    }
}

/* In a library the rarest statement counts, so one that ran only for a while must not be taken. */
TEST(what_allocates_only_midway_does_not_count_the_passes)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    model()\n");
    for (int step = 0; step < 100; step++) {
        call(rig, 2, "linear");
        call(rig, 2, "relu");
        if (step >= 40 && step < 60)
            call(rig, 2, "profile");
    }
    assert_passes(rig, "pass of the loop at script.py:1", 100);
    rig_close(rig);
}

TEST(a_busy_first_pass_does_not_set_the_pace)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    compile()\n    keep()\n");
    for (int trial = 0; trial < 200; trial++) {
        call(rig, 2, "tune");
        call(rig, 2, "time");
    }
    for (int step = 0; step < 2000; step++)
        rig_alloc(rig, 3, 1000);
    assert_rate(rig, 3, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(a_line_that_a_pass_may_skip_does_not_count_the_passes)
{
    for (int has_source = 0; has_source < 2; has_source++) {
        struct rig *rig = rig_open_with_source("def work():\n    a()\n    b()\n    c()\n"
                                               "for step in steps:\n    work()\n");
        rig->file = has_source ? rig->file : "<string>";
        rig->caller = 6;
        for (int step = 0; step < 100; step++)
            for (uint32_t line = 2; line <= (step % 2 ? 3U : 4U); line++)
                repeat(rig, line, 1);
        assert_passes(rig, has_source ? "pass of the loop at script.py:5" : UNNAMED_LOOP, 100);
        rig_close(rig);
    }
}

TEST(a_function_with_an_inner_loop_may_have_rarer_neighbours)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n"
                                           "    for layer in layers:\n"
                                           "        layer()\n"
                                           "    log()\n"
                                           "    if step % 2:\n"
                                           "        check()\n");
    for (int step = 0; step < 60; step++) {
        repeat(rig, 3, 5);
        repeat(rig, 4, 3);
        repeat(rig, 6, step % 2);
    }
    assert_passes(rig, "pass of the loop at script.py:1", 60);
    rig_close(rig);
}

TEST(the_outputs_of_one_expression_are_one_pass)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    kept.append(a * b + c)\n");
    for (int i = 0; i < 100; i++) {
        ledger_python_instruction(i % 2 ? 1 : UINT32_MAX);
        rig_alloc(rig, 2, 1000);
    }
    ledger_python_instruction(0);
    assert_rate(rig, 2, "pass of the loop at script.py:1", 2000);
    rig_close(rig);
}

TEST(all_that_stands_in_a_source_loop_is_its_body)
{
    struct rig *rig = rig_open_with_source("for step in range(100):\n"
                                           "    if step < 30:\n"
                                           "        warm_up()\n"
                                           "    elif step < 99:\n"
                                           "        keep()\n"
                                           "    else:\n"
                                           "        keep_the_last()\n");
    for (int step = 0; step < 99; step++)
        rig_alloc(rig, step < 30 ? 3 : 5, step < 30 ? 500 : 1000);
    rig_alloc(rig, 7, 1000);
    assert_int_equal(rig_outcome(rig, 5), GROWTH_GROWS);
    rig_close(rig);
}

TEST(the_main_loop_is_around_the_users_temporary_that_lasts_longest)
{
    struct rig *rig = rig_open_with_source("for name in names:\n    convert()\n"
                                           "for step in steps:\n    train()\n"
                                           "for batch in batches:\n    test()\n"
                                           "for item in items:\n    keep()\n");
    repeat(rig, 2, 30);
    repeat(rig, 4, 100);
    repeat(rig, 6, 40);
    for (int item = 0; item < 500; item++)
        rig_alloc(rig, 8, 64);
    rig->file = "/venv/site-packages/torch/pin_memory.py";
    repeat(rig, 1, 1000);
    assert_passes(rig, "pass of the loop at script.py:3", 100);
    rig_close(rig);
}

TEST(a_branch_counts_the_passes_where_all_that_allocates_is_in_one)
{
    struct rig *rig =
        rig_open_with_source("for step in steps:\n    if x:\n        a()\n        b()\n");
    for (int step = 0; step < 50; step++) {
        repeat(rig, 3, 3);
        repeat(rig, 4, 1);
    }
    assert_passes(rig, "allocating pass of the loop at script.py:1", 50);
    rig_close(rig);
}

TEST(a_source_loop_that_runs_once_is_no_loop)
{
    struct rig *rig = rig_open_with_source(
        "for seed in [0]:\n    for step in steps:\n        a()\n        b()\n");
    for (int step = 0; step < 10; step++) {
        repeat(rig, 3, 1);
        rig_alloc(rig, 4, 1000);
    }
    assert_true(rig_report(rig));
    assert_string_equal(rig_finding(rig, 4)->growth->unit, "pass of the loop at script.py:2");
    rig_close(rig);
}

TEST(what_a_line_loads_on_its_first_run_begins_no_pass)
{
    struct rig *rig =
        rig_open_with_source("for step in steps:\n    x = load()\n    keep(a() + b())\n");
    for (int step = 0; step < 50; step++) {
        repeat(rig, 2, 1);
        rig_alloc(rig, 3, 1000);
        if (step == 0)
            call(rig, OTHER, "load_module");
        rig_alloc(rig, 3, 1000);
    }
    assert_rate(rig, 3, "pass of the loop at script.py:1", 2000);
    rig_close(rig);
}

TEST(what_comes_once_between_two_lines_does_not_hide_a_pass)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    x = load()\n    keep()\n");
    for (uint32_t step = 0; step < 50; step++) {
        repeat(rig, 2, 1);
        repeat(rig, 100 + step, step < 3);
        rig_alloc(rig, 3, 1000);
        repeat(rig, 200 + step, step < 3);
    }
    assert_passes(rig, "pass of the loop at script.py:1", 50);
    rig_close(rig);
}

TEST(a_line_at_the_top_of_a_script_ran_once)
{
    struct rig *rig = rig_open_with_source("model.cuda()\n");
    rig->caller = 0;
    rig->library = "convert";
    for (int i = 0; i < 100; i++)
        rig_alloc(rig, LEAK, 1000);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_NONE);
    rig_close(rig);
}

TEST(functions_that_one_line_calls_in_turn_are_in_its_loop)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 50; step++) {
        rig->function = "on_batch";
        repeat(rig, TEMPORARY, 1);
        rig->function = "on_end";
        rig_alloc(rig, LEAK, 1000);
    }
    assert_rate(rig, LEAK, "pass of the loop in main()", 1000);
    rig_close(rig);
}

TEST(an_inner_loop_of_one_pass_is_not_the_main_loop)
{
    struct rig *rig = rig_open_with_source(
        "for trial in range(10):\n    for gpu in [0]:\n        a()\n        b()\n    log()\n");
    for (int trial = 0; trial < 10; trial++)
        for (uint32_t line = 3; line <= 5; line++)
            repeat(rig, line, 1);
    assert_passes(rig, "pass of the loop at script.py:1", 10);
    rig_close(rig);
}

TEST(a_damaged_record_of_what_came_before_a_stack_does_not_spoil_the_count)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    keep(), model()\n    log()\n");
    for (int step = 0; step < 50; step++) {
        call(rig, 2, "linear");
        rig_alloc(rig, 2, 1000);
        rig_alloc(rig, 3, 1000);
    }
    for (uint32_t i = 1; i <= 2; i++) {
        struct rec_account *account = writer_at(&rig->writer, TABLE_ACCOUNTS, i);
        account->history.visits = 0;
        memset(account->history.predecessors, 0, sizeof account->history.predecessors);
    }
    assert_rate(rig, 3, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

/* A running process may have made an account and not yet noted what came before it. */
TEST(a_stack_that_was_read_half_written_does_not_spoil_the_count)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    model()\n");
    for (int step = 0; step < 50; step++) {
        call(rig, 2, "linear");
        rig->library = "relu";
        rig_alloc(rig, 2, 1000);
    }
    rig->resource = RESOURCE_PINNED;
    rig_alloc(rig, 2, 64);
    struct rec_account *account = writer_at(&rig->writer, TABLE_ACCOUNTS, 3);
    account->history.predecessors[0] = (struct rec_predecessor){0};
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

/* Lines 2 and 4 keep a block, and lines 5 and 6 make temporaries. */
#define HOOKS_LOOP                  \
    "for prompt in range(100):\n"   \
    "    add_hook(make())\n"        \
    "    if key not in cache:\n"    \
    "        cache[key] = make()\n" \
    "    run_hooks(x)\n"            \
    "    y = x + 1\n"

TEST(passes_may_get_longer_with_the_pile)
{
    static const int fixed_work[] = {0, 50, 200};
    for (size_t i = 0; i < COUNT_OF(fixed_work); i++) {
        struct rig *rig = rig_open_with_source(HOOKS_LOOP);
        for (int pass = 1; pass <= 100; pass++) {
            rig_alloc(rig, 2, 1000);
            repeat(rig, 5, fixed_work[i] + pass);
        }
        assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
        assert_passes(rig, "pass of the loop at script.py:1", 100);
        assert_int_equal(rig_outcome(rig, 2), GROWTH_GROWS);
        rig_close(rig);
    }
}

TEST(a_cache_that_misses_ever_less_does_not_count_the_passes)
{
    enum {
        IN_A_BRANCH,
        AMONG_OTHER_LINES,
        UNEVENLY,
        WITH_NO_SOURCE,
        KINDS
    };
    for (int kind = 0; kind < KINDS; kind++) {
        struct rig *rig = kind == WITH_NO_SOURCE ? rig_open() : rig_open_with_source(HOOKS_LOOP);
        uint32_t line = kind == IN_A_BRANCH ? 4 : 2;
        for (int miss = 1; miss <= 100; miss++) {
            rig_alloc(rig, line, 1000);
            for (int hit = 0; hit < (kind == UNEVENLY ? 1000 / (104 - miss) : miss); hit++) {
                repeat(rig, 5, 1);
                repeat(rig, 6, kind == AMONG_OTHER_LINES);
            }
        }
        assert_int_equal(rig_outcome(rig, line), GROWTH_RISING);
        rig_close(rig);
    }
}

TEST(a_busy_function_that_mostly_returns_at_once_does_not_count_the_passes)
{
    struct rig *rig = rig_open_with_source("def evaluate():\n"
                                           "    if step % 20:\n"
                                           "        return\n"
                                           "    a()\n"
                                           "    b()\n"
                                           "for step in range(1000):\n"
                                           "    kept.append(make())\n"
                                           "    train()\n"
                                           "    evaluate()\n");
    for (int step = 1; step <= 1000; step++) {
        rig->caller = 0;
        rig_alloc(rig, 7, 1000);
        repeat(rig, 8, 1);
        rig->caller = 9;
        for (int i = 0; step % 20 == 0 && i < step * step / 1000; i++) {
            repeat(rig, 4, 1);
            repeat(rig, 5, 1);
        }
    }
    assert_rate(rig, 7, "pass of the loop at script.py:6", 1000);
    rig_close(rig);
}

TEST(a_line_of_the_users_may_be_left_only_in_the_last_pass)
{
    struct rig *rig = rig_open_with_source("def work():\n"
                                           "    kept.append(make())\n"
                                           "    if step == 299:\n"
                                           "        report()\n"
                                           "for step in range(300):\n"
                                           "    work()\n");
    rig->caller = 6;
    for (int step = 0; step < 300; step++)
        rig_alloc(rig, 2, 1000);
    repeat(rig, 4, 1);
    assert_rate(rig, 2, "pass of the loop at script.py:5", 1000);
    rig_close(rig);
}

TEST(a_pools_segments_do_not_count_passes_that_get_longer)
{
    struct rig *rig = rig_open_with_source(HOOKS_LOOP);
    rig->pool = ledger_pool(rig->ledger, "PyTorch", true);
    for (int segment = 1; segment <= 40; segment++) {
        rig_alloc_with_segment(rig, 2, 1000);
        for (int pass = 1; pass < segment; pass++)
            rig_alloc(rig, 2, 1000);
    }
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

/* An account has room for few predecessors, and a compiler's first run may take them all. */
TEST(a_line_that_is_entered_in_each_pass_counts_though_anothers_entries_are_lost)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    a = f(a)\n    b = g(b)\n");
    for (int step = 0; step < 60; step++) {
        repeat(rig, 2, 8);
        repeat(rig, 3, 8);
    }
    struct rec_account *second = writer_at(&rig->writer, TABLE_ACCOUNTS, 2);
    memset(second->history.predecessors, 0, sizeof second->history.predecessors);
    assert_passes(rig, "pass of the loop at script.py:1", 60);
    rig_close(rig);
}

/* As a warm-up behind an early return does, or a `while` over a backlog. */
TEST(an_inner_loop_of_the_first_pass_alone_does_not_count_the_passes)
{
    struct rig *rig =
        rig_open_with_source("for step in steps:\n    while backlog:\n        serve()\n"
                             "    kept.append(f())\n");
    for (int step = 0; step < 600; step++) {
        repeat(rig, 3, step == 0 ? 40 : 0);
        rig_alloc(rig, 4, 1000);
    }
    assert_rate(rig, 4, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_set_up_does_not_hide_a_short_loop),
        cmocka_unit_test(five_trials_are_five_passes_however_long_each_is),
        cmocka_unit_test(a_branch_does_not_count_the_passes),
        cmocka_unit_test(a_comprehension_is_a_loop),
        cmocka_unit_test(the_lines_of_a_called_function_count_the_passes),
        cmocka_unit_test(a_loop_that_the_source_hides_is_not_taken_for_calls_of_main),
        cmocka_unit_test(a_loop_whose_body_is_one_loop_is_counted_by_that),
        cmocka_unit_test(a_short_loop_does_not_vouch_for_no_growth),
        cmocka_unit_test(a_line_that_ran_once_has_no_passes),
        cmocka_unit_test(the_source_shows_loops_and_branches),
        cmocka_unit_test(what_allocates_only_midway_does_not_count_the_passes),
        cmocka_unit_test(a_busy_first_pass_does_not_set_the_pace),
        cmocka_unit_test(a_line_that_a_pass_may_skip_does_not_count_the_passes),
        cmocka_unit_test(a_function_with_an_inner_loop_may_have_rarer_neighbours),
        cmocka_unit_test(the_outputs_of_one_expression_are_one_pass),
        cmocka_unit_test(all_that_stands_in_a_source_loop_is_its_body),
        cmocka_unit_test(the_main_loop_is_around_the_users_temporary_that_lasts_longest),
        cmocka_unit_test(a_branch_counts_the_passes_where_all_that_allocates_is_in_one),
        cmocka_unit_test(a_source_loop_that_runs_once_is_no_loop),
        cmocka_unit_test(what_a_line_loads_on_its_first_run_begins_no_pass),
        cmocka_unit_test(what_comes_once_between_two_lines_does_not_hide_a_pass),
        cmocka_unit_test(a_line_at_the_top_of_a_script_ran_once),
        cmocka_unit_test(functions_that_one_line_calls_in_turn_are_in_its_loop),
        cmocka_unit_test(an_inner_loop_of_one_pass_is_not_the_main_loop),
        cmocka_unit_test(a_damaged_record_of_what_came_before_a_stack_does_not_spoil_the_count),
        cmocka_unit_test(a_stack_that_was_read_half_written_does_not_spoil_the_count),
        cmocka_unit_test(passes_may_get_longer_with_the_pile),
        cmocka_unit_test(a_cache_that_misses_ever_less_does_not_count_the_passes),
        cmocka_unit_test(a_busy_function_that_mostly_returns_at_once_does_not_count_the_passes),
        cmocka_unit_test(a_line_of_the_users_may_be_left_only_in_the_last_pass),
        cmocka_unit_test(a_pools_segments_do_not_count_passes_that_get_longer),
        cmocka_unit_test(
            a_line_that_is_entered_in_each_pass_counts_though_anothers_entries_are_lost),
        cmocka_unit_test(an_inner_loop_of_the_first_pass_alone_does_not_count_the_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
