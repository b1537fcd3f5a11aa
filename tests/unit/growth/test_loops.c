/* How a program's own loops are found, counted and named where it has no marks. */
#include "ledger/history_log.h"
#include "rig.h"

#include <limits.h>
#include <math.h>
#include <sys/stat.h>

enum line {
    LEAK = 1,
    TEMPORARY,
    INNER,
    OTHER
};

static const char unnamed[] = "pass of the loop in work()";

static void assert_rate(struct rig *rig, uint32_t line, const char *unit, double bytes)
{
    assert_true(rig_report(rig));
    struct series_rate rate = rig_rate(rig, line);
    assert_string_equal(rate.unit ?: "none", unit);
    if (fabs(rate.bytes - bytes) > 1e-9)
        fail_msg("%g bytes each %s, not %g", rate.bytes, unit, bytes);
}

static void assert_passes(struct rig *rig, const char *unit, uint64_t passes)
{
    assert_true(rig_report(rig));
    assert_string_equal(rig->report.growth.unit ?: "none", unit);
    assert_int_equal(rig->report.growth.iterations, passes);
}

static void call(struct rig *rig, uint32_t line, const char *library)
{
    rig->library = library;
    rig_temporary(rig, line, 64);
    rig->library = NULL;
}

static void repeat(struct rig *rig, uint32_t line, int times)
{
    while (times-- > 0)
        rig_temporary(rig, line, 64);
}

static void search(struct rig *rig, int trials)
{
    while (trials-- > 0) {
        rig_temporary(rig, TEMPORARY, 64);
        rig_alloc(rig, LEAK, 1000);
    }
}

static void blocks_of_several_sizes_have_an_exact_rate(void **state)
{
    (void)state;
    for (uint64_t layers = 1; layers <= 13; layers += 2) {
        struct rig *rig = rig_open();
        for (int epoch = 1; epoch <= 140; epoch++) {
            rig_temporary(rig, TEMPORARY, 64);
            for (uint64_t layer = 1; layer <= layers; layer++)
                rig_alloc(rig, LEAK, 2 * layer);
            if (epoch >= 40 && epoch % 7 == 1)
                assert_rate(rig, LEAK, unnamed, (double)(layers * (layers + 1)));
        }
        rig_close(rig);
    }
}

static void a_long_set_up_does_not_hide_a_short_loop(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    repeat(rig, OTHER, 20000);
    search(rig, 40);
    assert_rate(rig, LEAK, unnamed, 1000);
    rig_close(rig);
}

static void the_first_pass_may_allocate_more(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    rig_temporary(rig, TEMPORARY, 64);
    for (int i = 0; i < 7; i++)
        rig_alloc(rig, LEAK, 555);
    search(rig, 30);
    assert_rate(rig, LEAK, unnamed, 1000);
    rig_close(rig);
}

static void one_stack_may_be_both_the_loop_and_the_leak(void **state)
{
    (void)state;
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

static void five_trials_are_five_passes_however_long_each_is(void **state)
{
    (void)state;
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

static void a_branch_does_not_count_the_passes(void **state)
{
    (void)state;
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

static void a_comprehension_is_a_loop(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("kept = [load(name) for name in names]\n");
    for (int i = 0; i < 50; i++)
        rig_alloc(rig, 1, 1000);
    assert_int_equal(rig_outcome(rig, 1), GROWTH_RISING); /* It may only fill a collection. */
    for (int i = 0; i < 5000; i++)
        rig_alloc(rig, 1, 1000);
    assert_rate(rig, 1, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

static void the_lines_of_a_called_function_count_the_passes(void **state)
{
    (void)state;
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

static void a_frameworks_loop_counts_by_the_function_that_it_calls(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("    kept.append(x.clone())\n    model(x)\n");
    rig->framework = "fit";
    search(rig, 50);
    assert_rate(rig, LEAK, "call of work()", 1000);
    rig_close(rig);
}

static void a_frameworks_loop_counts_by_backward(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (int step = 0; step < 8; step++) {
        for (int layer = 0; layer < 3; layer++) {
            rig->library = "linear";
            repeat(rig, LEAK, 1);
            rig->library = "relu";
            repeat(rig, LEAK, 1);
        }
        rig->library = "backward";
        repeat(rig, LEAK, 1);
        rig->in_backward = true;
        rig_alloc(rig, LEAK, 400);
        rig_alloc(rig, LEAK, 600);
        rig->in_backward = false;
    }
    assert_rate(rig, LEAK, "call of backward()", 1000);
    rig_close(rig);
}

static void waits_tell_the_time_where_nothing_is_freed(void **state)
{
    (void)state;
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

static void a_buffer_that_doubles_is_followed_to_its_last_size(void **state)
{
    (void)state;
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

static void what_only_pythons_exit_released_was_held(void **state)
{
    (void)state;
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

static void the_variables_of_the_last_pass_are_not_in_the_rate(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (uint64_t step = 0, latest = 0; step < 80; step++) {
        if (latest)
            rig_free(rig, latest);
        repeat(rig, TEMPORARY, 1);
        rig_alloc(rig, LEAK, 1000);
        latest = rig_alloc(rig, LEAK, 77);
    }
    rig->has_ended = true;
    assert_rate(rig, LEAK, unnamed, 1000);
    rig_close(rig);
}

/* Two stacks take turns in each trial, and a variable holds one more block until the next. */
static void a_few_trials_have_an_exact_rate_to_the_last(void **state)
{
    (void)state;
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
static void the_last_of_a_few_trials_is_in_the_rate(void **state)
{
    (void)state;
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
        assert_rate(rig, LEAK, unnamed, 2000);
        rig_close(rig);
    }
}

static void a_loop_whose_body_is_one_loop_is_counted_by_that(void **state)
{
    (void)state;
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

static void a_librarys_thread_is_judged_by_the_users_loop(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    const char *script = rig->file;
    for (int step = 0; step < 100; step++) {
        rig->file = script;
        repeat(rig, TEMPORARY, 1);
        repeat(rig, OTHER, 1);
        rig->file = "/venv/site-packages/torch/pin_memory.py";
        rig_alloc(rig, LEAK, 1000);
    }
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
    rig_close(rig);
}

static void a_pools_task_is_a_pass_though_it_has_one_stack(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("    kept.append(cupy.ones(9))\n");
    rig->framework = "worker";
    rig->library = "ones";
    for (int task = 0; task < 50; task++)
        rig_alloc(rig, LEAK, 1000);
    assert_rate(rig, LEAK, "call of work()", 1000);
    rig_close(rig);
}

static void a_short_loop_does_not_vouch_for_no_growth(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    search(rig, 10);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_RISING);
    assert_false(rig->report.growth.judged);
    search(rig, 10);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
    assert_int_equal(rig->report.growth.iterations, 20);
    rig_close(rig);
}

/* The pool takes a segment in every 16th pass, so the segments keep pace with the loop too. */
static void the_rate_is_exact_wherever_memory_runs_out(void **state)
{
    (void)state;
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

static void a_pools_segments_do_not_count_the_passes(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("for step in steps:\n    kept.append(empty(9))\n");
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    for (int step = 0; step < 200; step++)
        (step % 8 ? rig_alloc : rig_alloc_with_segment)(rig, 2, 1000);
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    assert_int_equal(rig->report.growth.iterations, 200);
    rig_close(rig);
}

/* As under `python -c`. */
static void with_no_source_a_loop_is_the_users_unless_the_library_shows_one(void **state)
{
    (void)state;
    char path[PATH_MAX];
    mkdir("site-packages", 0700);
    for (uint32_t line = 2; line <= 4; line += 2) {
        struct rig *rig = rig_open_with_source("");
        rig->file = "<string>";
        rig->library_file = rig_write("site-packages/arrays.py",
                                      "def ones(shape):\n"
                                      "    first = empty(shape)\n"
                                      "    for layer in layers:\n"
                                      "        layer.weight = empty(shape)\n",
                                      path);
        rig->library = "ones";
        rig->library_line = line;
        for (int i = 0; i < 100; i++)
            rig_alloc(rig, LEAK, 1000);
        assert_rate(rig, LEAK, line == 2 ? unnamed : "none", line == 2 ? 1000 : 0);
        rig_close(rig);
    }
}

static void a_line_that_ran_once_has_no_passes(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("model.cuda()\n");
    rig->library = "convert";
    for (int i = 0; i < 100; i++)
        rig_alloc(rig, LEAK, 1000);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_NONE);
    rig_close(rig);
}

static void the_layers_in_one_backward_are_no_passes(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    rig->library = "backward";
    rig->in_backward = true;
    for (int layer = 0; layer < 300; layer++) {
        repeat(rig, LEAK, 1);
        rig_alloc(rig, LEAK, 1000);
    }
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_NONE);
    assert_false(rig->report.growth.judged);
    rig_close(rig);
}

/* Whatever a pass keeps and frees, and however long the loop is, a steady leak has an exact rate.
 */
static void every_steady_loop_has_an_exact_rate(void **state)
{
    (void)state;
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
                assert_rate(rig, LEAK, unnamed, (double)(blocks * (blocks + 1)));
                rig_close(rig);
            }
}

static void the_source_shows_loops_and_branches(void **state)
{
    (void)state;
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
static void what_allocates_only_midway_does_not_count_the_passes(void **state)
{
    (void)state;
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

static void a_busy_first_pass_does_not_set_the_pace(void **state)
{
    (void)state;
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

static void a_line_that_a_pass_may_skip_does_not_count_the_passes(void **state)
{
    (void)state;
    for (int has_source = 0; has_source < 2; has_source++) {
        struct rig *rig = rig_open_with_source("def work():\n    a()\n    b()\n    c()\n"
                                               "for step in steps:\n    work()\n");
        rig->file = has_source ? rig->file : "<string>";
        rig->caller = 6;
        for (int step = 0; step < 100; step++)
            for (uint32_t line = 2; line <= (step % 2 ? 3U : 4U); line++)
                repeat(rig, line, 1);
        assert_passes(rig, has_source ? "pass of the loop at script.py:5" : unnamed, 100);
        rig_close(rig);
    }
}

static void a_function_with_an_inner_loop_may_have_rarer_neighbours(void **state)
{
    (void)state;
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

static void the_outputs_of_one_expression_are_one_pass(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("for step in steps:\n    kept.append(a * b + c)\n");
    for (int i = 0; i < 100; i++) {
        ledger_python_instruction(10 + i % 2);
        rig_alloc(rig, 2, 1000);
    }
    ledger_python_instruction(0);
    assert_rate(rig, 2, "pass of the loop at script.py:1", 2000);
    rig_close(rig);
}

static void a_framework_counts_by_the_rarest_call_that_every_pass_makes(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (int step = 0; step < 60; step++) {
        rig->framework = "training_step";
        repeat(rig, TEMPORARY, 1);
        rig->framework = "on_layer";
        repeat(rig, INNER, 3);
        rig->framework = "on_warm_up";
        repeat(rig, OTHER, step < 5);
    }
    assert_passes(rig, "call of work()", 60);
    rig_close(rig);
}

static void a_few_calls_of_backward_do_not_make_a_loop_train(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (int layer = 0; layer < 60; layer++) {
        search(rig, 1);
        rig->in_backward = true;
        repeat(rig, INNER, layer % 20 == 0);
        rig->in_backward = false;
    }
    repeat(rig, OTHER, 500);
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_RISING);
    rig_close(rig);
}

static void all_that_stands_in_a_source_loop_is_its_body(void **state)
{
    (void)state;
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

static void temporaries_tell_the_time_better_than_waits(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (int step = 0; step < 100; step++) {
        search(rig, 1);
        for (int i = 0; i < (step < 50 ? 1 : 9); i++)
            ledger_count_wait(rig->ledger);
    }
    assert_rate(rig, LEAK, unnamed, 1000);
    rig_close(rig);
}

/* The busier temporary runs ever more often, so it would make a steady leak seem to slow down. */
static void a_temporary_that_each_pass_makes_once_tells_the_time(void **state)
{
    (void)state;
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

static void the_blocks_of_a_pass_that_is_still_running_are_not_in_the_rate(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (int trial = 0; trial < 5; trial++) {
        repeat(rig, TEMPORARY, 1);
        repeat(rig, INNER, 20);
        uint64_t scratch = rig_alloc(rig, LEAK, 7777);
        rig_alloc(rig, LEAK, 1000);
        if (trial < 4)
            rig_free(rig, scratch);
    }
    assert_rate(rig, LEAK, unnamed, 1000);
    rig_close(rig);
}

static void a_failure_does_not_round_the_rate_of_an_uneven_leak(void **state)
{
    (void)state;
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

static void one_line_grows_in_the_main_loop_though_none_of_its_stacks_does(void **state)
{
    (void)state;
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

static void what_backward_allocates_does_not_count_a_librarys_statements(void **state)
{
    (void)state;
    struct rig *rig = rig_open_with_source("for step in steps:\n    train()\n");
    for (int step = 0; step < 50; step++) {
        call(rig, 2, "linear");
        call(rig, 2, "relu");
        rig->in_backward = true;
        for (int layer = 0; layer < 3; layer++) {
            call(rig, 2, "gradient");
            call(rig, 2, "other_gradient");
        }
        rig->in_backward = false;
    }
    assert_passes(rig, "pass of the loop at script.py:1", 50);
    rig_close(rig);
}

static void a_cache_that_fills_in_a_loop_is_no_loop_of_its_own(void **state)
{
    (void)state;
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

static void a_rare_leak_among_inner_loops_has_its_rate(void **state)
{
    (void)state;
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

static void a_buffer_that_doubles_and_is_freed_at_exit_grows(void **state)
{
    (void)state;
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

static void a_pass_that_is_missed_is_not_made_up_unless_memory_ran_out(void **state)
{
    (void)state;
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_of_several_sizes_have_an_exact_rate),
        cmocka_unit_test(a_long_set_up_does_not_hide_a_short_loop),
        cmocka_unit_test(the_first_pass_may_allocate_more),
        cmocka_unit_test(one_stack_may_be_both_the_loop_and_the_leak),
        cmocka_unit_test(five_trials_are_five_passes_however_long_each_is),
        cmocka_unit_test(a_branch_does_not_count_the_passes),
        cmocka_unit_test(a_comprehension_is_a_loop),
        cmocka_unit_test(the_lines_of_a_called_function_count_the_passes),
        cmocka_unit_test(a_frameworks_loop_counts_by_the_function_that_it_calls),
        cmocka_unit_test(a_frameworks_loop_counts_by_backward),
        cmocka_unit_test(waits_tell_the_time_where_nothing_is_freed),
        cmocka_unit_test(a_buffer_that_doubles_is_followed_to_its_last_size),
        cmocka_unit_test(what_only_pythons_exit_released_was_held),
        cmocka_unit_test(the_variables_of_the_last_pass_are_not_in_the_rate),
        cmocka_unit_test(a_few_trials_have_an_exact_rate_to_the_last),
        cmocka_unit_test(the_last_of_a_few_trials_is_in_the_rate),
        cmocka_unit_test(a_loop_whose_body_is_one_loop_is_counted_by_that),
        cmocka_unit_test(a_librarys_thread_is_judged_by_the_users_loop),
        cmocka_unit_test(a_pools_task_is_a_pass_though_it_has_one_stack),
        cmocka_unit_test(a_short_loop_does_not_vouch_for_no_growth),
        cmocka_unit_test(the_rate_is_exact_wherever_memory_runs_out),
        cmocka_unit_test(a_pools_segments_do_not_count_the_passes),
        cmocka_unit_test(with_no_source_a_loop_is_the_users_unless_the_library_shows_one),
        cmocka_unit_test(a_line_that_ran_once_has_no_passes),
        cmocka_unit_test(the_layers_in_one_backward_are_no_passes),
        cmocka_unit_test(every_steady_loop_has_an_exact_rate),
        cmocka_unit_test(the_source_shows_loops_and_branches),
        cmocka_unit_test(what_allocates_only_midway_does_not_count_the_passes),
        cmocka_unit_test(a_busy_first_pass_does_not_set_the_pace),
        cmocka_unit_test(a_line_that_a_pass_may_skip_does_not_count_the_passes),
        cmocka_unit_test(a_function_with_an_inner_loop_may_have_rarer_neighbours),
        cmocka_unit_test(the_outputs_of_one_expression_are_one_pass),
        cmocka_unit_test(a_framework_counts_by_the_rarest_call_that_every_pass_makes),
        cmocka_unit_test(a_few_calls_of_backward_do_not_make_a_loop_train),
        cmocka_unit_test(all_that_stands_in_a_source_loop_is_its_body),
        cmocka_unit_test(temporaries_tell_the_time_better_than_waits),
        cmocka_unit_test(a_temporary_that_each_pass_makes_once_tells_the_time),
        cmocka_unit_test(the_blocks_of_a_pass_that_is_still_running_are_not_in_the_rate),
        cmocka_unit_test(a_failure_does_not_round_the_rate_of_an_uneven_leak),
        cmocka_unit_test(one_line_grows_in_the_main_loop_though_none_of_its_stacks_does),
        cmocka_unit_test(what_backward_allocates_does_not_count_a_librarys_statements),
        cmocka_unit_test(a_cache_that_fills_in_a_loop_is_no_loop_of_its_own),
        cmocka_unit_test(a_rare_leak_among_inner_loops_has_its_rate),
        cmocka_unit_test(a_buffer_that_doubles_and_is_freed_at_exit_grows),
        cmocka_unit_test(a_pass_that_is_missed_is_not_made_up_unless_memory_ran_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
