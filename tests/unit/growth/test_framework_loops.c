/* How passes are counted where a framework runs the loop, or allocates in it on its own. */
#include "scripts.h"

#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

TEST(a_frameworks_loop_counts_by_the_function_that_it_calls)
{
    struct rig *rig = rig_open_with_source("    kept.append(x.clone())\n    model(x)\n");
    rig->framework = "fit";
    search(rig, 50);
    assert_rate(rig, LEAK, "call of work()", 1000);
    rig_close(rig);
}

TEST(a_frameworks_loop_counts_by_backward)
{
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

TEST(a_pools_task_is_a_pass_though_it_has_one_stack)
{
    struct rig *rig = rig_open_with_source("    kept.append(cupy.ones(9))\n");
    rig->framework = "worker";
    rig->library = "ones";
    for (int task = 0; task < 50; task++)
        rig_alloc(rig, LEAK, 1000);
    assert_rate(rig, LEAK, "call of work()", 1000);
    rig_close(rig);
}

TEST(a_pools_segments_do_not_count_the_passes)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    kept.append(empty(9))\n");
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    for (int step = 0; step < 200; step++)
        (step % 8 ? rig_alloc : rig_alloc_with_segment)(rig, 2, 1000);
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    assert_int_equal(rig->report.growth.iterations, 200);
    rig_close(rig);
}

/* As under `python -c`. */
TEST(with_no_source_a_loop_is_the_users_unless_the_library_shows_one)
{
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
        assert_rate(rig, LEAK, line == 2 ? UNNAMED_LOOP : "none", line == 2 ? 1000 : 0);
        rig_close(rig);
    }
}

TEST(the_layers_in_one_backward_are_no_passes)
{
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

TEST(a_framework_counts_by_the_rarest_call_that_every_pass_makes)
{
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

TEST(a_few_calls_of_backward_do_not_make_a_loop_train)
{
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

TEST(what_backward_allocates_does_not_count_a_librarys_statements)
{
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

TEST(the_layers_in_one_call_of_grad_are_no_passes)
{
    struct rig *rig = rig_open();
    rig->library = "grad";
    for (int layer = 0; layer < 300; layer++) {
        repeat(rig, LEAK, 1);
        rig_alloc(rig, LEAK, 1000);
    }
    assert_int_equal(rig_outcome(rig, LEAK), GROWTH_NONE);
    rig_close(rig);
}

TEST(the_main_loop_is_the_users_though_a_library_has_a_longer_one)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    model()\n    log()\n");
    for (int step = 0; step < 10; step++) {
        for (int layer = 0; layer < 30; layer++)
            call(rig, 2, "forward");
        repeat(rig, 3, step < 9);
    }
    assert_true(rig_report(rig));
    assert_string_equal(rig->report.growth.unit, "pass of the loop at script.py:1");
    rig_close(rig);
}

TEST(the_users_own_function_may_be_called_grad)
{
    struct rig *rig = rig_open();
    rig->function = "grad";
    search(rig, 50);
    assert_rate(rig, LEAK, "pass of the loop in grad()", 1000);
    rig_close(rig);
}

TEST(a_librarys_functions_are_not_the_users_calls)
{
    struct rig *rig = rig_open();
    rig->framework = "fit";
    for (int step = 0; step < 50; step++) {
        call(rig, TEMPORARY, "linear");
        rig_alloc(rig, LEAK, 1000);
        if (step % 5 == 0)
            call(rig, INNER, "log");
    }
    assert_rate(rig, LEAK, "call of work()", 1000);
    rig_close(rig);
}

TEST(what_a_library_makes_twice_does_not_count_its_calls)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    model()\n");
    for (int step = 0; step < 100; step++) {
        rig->resource = RESOURCE_DEVICE;
        call(rig, 2, "linear");
        rig->resource = RESOURCE_PINNED;
        if (step == 10 || step == 70)
            call(rig, 2, "linear");
    }
    assert_passes(rig, "pass of the loop at script.py:1", 100);
    rig_close(rig);
}

TEST(the_gradients_of_a_body_that_begins_with_backward_do_not_count_its_passes)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    learn()\n    act()\n");
    for (int step = 0; step < 50; step++) {
        rig->in_backward = true;
        repeat(rig, 2, 3);
        rig->in_backward = false;
        repeat(rig, 3, 1);
    }
    assert_passes(rig, "pass of the loop at script.py:1", 50);
    rig_close(rig);
}

static pthread_barrier_t turn;

static void *run_engine(void *argument)
{
    struct rig *rig = argument;
    for (int calls = 0; calls < 100; calls++) {
        pthread_barrier_wait(&turn);
        rig->in_backward = true;
        repeat(rig, 3, 1);
        rig->in_backward = false;
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

/* As in a GAN, two lines of the body call backward(), which runs on a thread of its own. */
TEST(a_line_is_entered_once_though_two_threads_work_for_it)
{
    struct rig *rig = rig_open_with_source("def work():\n    loss = model()\n    loss.backward()\n"
                                           "for step in steps:\n    work(d)\n    work(g)\n");
    pthread_t engine;
    pthread_barrier_init(&turn, NULL, 2);
    assert_int_equal(pthread_create(&engine, NULL, run_engine, rig), 0);
    for (uint32_t calls = 0; calls < 100; calls++) {
        rig->caller = 5 + calls % 2;
        repeat(rig, 2, 1);
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
    }
    pthread_join(engine, NULL);
    assert_passes(rig, "pass of the loop at script.py:4", 50);
    rig_close(rig);
}

static struct rig *open_model_loop(void)
{
    struct rig *rig =
        rig_open_with_source("for step in range(steps):\n    out = model(x)\n    out.sum()\n");
    rig->pool = ledger_pool(rig->ledger, "PyTorch", true);
    rig->library = "forward";
    return rig;
}

static void run_layers(struct rig *rig, int layers)
{
    rig->library_line = 10;
    while (layers-- > 0)
        rig_alloc(rig, 2, 1000);
}

TEST(a_models_layers_are_not_the_passes_of_a_loop_that_ran_once)
{
    /* How often the line of the layers is left early in the run, and whether a head follows. */
    static const struct {
        int interruptions;
        bool has_head, grows;
    } rows[] = {{0, true, false}, {1, true, false}, {0, false, true}, {4, true, true}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = open_model_loop();
        for (int part = 0; part < rows[i].interruptions; part++) {
            run_layers(rig, 2);
            rig->library_line = 5;
            repeat(rig, 2, 2);
        }
        run_layers(rig, 300);
        rig->library_line = 20;
        repeat(rig, 2, rows[i].has_head);
        assert_int_equal(rig_outcome(rig, 2) == GROWTH_GROWS, rows[i].grows);
        rig_close(rig);
    }
}

TEST(a_loop_that_ran_out_of_memory_may_have_had_no_second_pass)
{
    for (int steps = 1; steps <= 30; steps += 29) {
        struct rig *rig = open_model_loop();
        for (int step = 0; step < steps; step++) {
            rig->library = "step";
            repeat(rig, 2, 40);
            rig->library = NULL;
            repeat(rig, 3, 1);
        }
        rig_run_out(rig, 3);
        assert_true(rig_report(rig));
        assert_int_equal(rig->report.growth.iterations, steps == 1 ? 0 : steps);
        rig_close(rig);
    }
}

/* As in JAX 0.11, whose arena doubles. */
TEST(the_addresses_of_a_pools_segments_do_not_count_the_passes)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    kept.append(put(batch))\n");
    uint32_t pool = ledger_pool(rig->ledger, "XLA", true);
    for (int step = 0; step < 100; step++) {
        if (step == 0 || step == 20 || step == 60) {
            rig->pool = 0;
            rig->resource = RESOURCE_ADDRESS_RANGE;
            rig_native(rig, "xla_cuda_plugin.so:10");
            rig_alloc(rig, 2, 1 << 20);
        }
        rig->native = 0;
        rig->pool = pool;
        rig_alloc(rig, 2, 1000);
    }
    assert_rate(rig, 2, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

/* The body calls a library, whose loop calls a function of the user's for each leaf. */
static struct rig *open_tree_map(const char *function)
{
    static char path[PATH_MAX];
    mkdir("site-packages", 0700);
    struct rig *rig = rig_open_with_source("for step in steps:\n"
                                           "    kept.append(map_tree(lambda x: x * 2, tree))\n"
                                           "def scale(x):\n    return x * 2\n");
    rig->library_file =
        rig_write("site-packages/trees.py",
                  "def map_tree(f, tree):\n    return [f(x) for x in tree]\n", path);
    rig->caller = 2;
    rig->framework = "map_tree";
    rig->function = function;
    return rig;
}

TEST(what_a_librarys_loop_calls_is_counted_by_its_calls)
{
    struct rig *named = open_tree_map("scale");
    for (int leaf = 0; leaf < 60 * 20; leaf++)
        rig_alloc(named, 4, 1000);
    assert_rate(named, 4, "call of scale()", 1000);
    rig_close(named);

    struct rig *rig = open_tree_map("<lambda>");
    rig->framework = NULL; /* as for map(), which has no frame */
    for (int leaf = 0; leaf < 60 * 20; leaf++)
        rig_alloc(rig, 2, 1000);
    assert_rate(rig, 2, "call of <lambda>()", 1000);
    rig_close(rig);
}

TEST(the_entries_that_hold_what_a_librarys_loop_made_count_the_passes)
{
    struct rig *rig = open_tree_map("scale");
    rig_temporary(rig, 4, 1000);
    for (int leaf = 0; leaf < 60 * 20; leaf++)
        rig_alloc(rig, 4, 1000);
    rig_hold(rig, "kept[*]", (struct rec_path){.flags = PATH_PILES, .entries = 60}, 60 * 20);
    assert_true(rig_report(rig));
    assert_string_equal(rig_finding(rig, 4)->growth->unit, "pass of the loop at script.py:1");
    assert_int_equal(rig_finding(rig, 4)->growth->iterations, 60);
    rig_close(rig);
}

TEST(entries_do_not_count_the_passes_if_most_calls_leave_nothing)
{
    struct rig *rig = open_tree_map("scale");
    for (int leaf = 0; leaf < 600 * 10; leaf++)
        if (leaf % 10 < 2)
            rig_alloc(rig, 4, 1000);
        else
            rig_temporary(rig, 4, 1000);
    rig_hold(rig, "kept[*]", (struct rec_path){.flags = PATH_PILES, .entries = 300}, 1200);
    assert_true(rig_report(rig));
    assert_string_equal(rig_finding(rig, 4)->growth->unit, "call of scale()");
    rig_close(rig);
}

TEST(another_line_of_the_body_shows_the_passes_around_a_librarys_loop)
{
    for (int comes_first = 0; comes_first < 2; comes_first++) {
        struct rig *rig = open_tree_map("scale");
        for (int half = 0; half < 2 * 60; half++) {
            bool maps = half % 2 == comes_first;
            rig->caller = maps ? 2 : 0;
            rig->framework = maps ? "map_tree" : NULL;
            rig->function = maps ? "scale" : "main";
            for (int leaf = 0; maps && leaf < 20; leaf++)
                rig_alloc(rig, 4, 1000);
            repeat(rig, 2, !maps);
        }
        assert_rate(rig, 4, "pass of the loop at script.py:1", 20000);
        rig_close(rig);
    }
}

TEST(a_library_that_calls_the_user_once_a_pass_hides_no_passes)
{
    struct rig *rig = open_tree_map("scale");
    char path[PATH_MAX];
    rig->library_file = rig_write("site-packages/plain.py", "def call(f):\n    return f()\n", path);
    for (int step = 0; step < 300; step++)
        rig_alloc(rig, 4, 1000);
    assert_rate(rig, 4, "pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(the_users_own_addresses_count_the_passes)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    reserve()\n"
                                           "    if is_due:\n        kept.append(f())\n");
    for (int step = 0; step < 100; step++) {
        rig->resource = RESOURCE_ADDRESS_RANGE;
        repeat(rig, 2, 1);
        rig->resource = RESOURCE_DEVICE;
        if (step % 4 == 3)
            rig_alloc(rig, 4, 1000);
    }
    assert_passes(rig, "pass of the loop at script.py:1", 100);
    rig_close(rig);
}

TEST(a_loop_in_which_only_a_library_reserves_addresses_is_counted_by_those)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    connect()\n");
    rig->resource = RESOURCE_ADDRESS_RANGE;
    rig_native(rig, "libnccl.so:10");
    for (int step = 0; step < 300; step++)
        rig_alloc(rig, 2, 1000);
    assert_rate(rig, 2, "allocating pass of the loop at script.py:1", 1000);
    rig_close(rig);
}

TEST(entries_do_not_overrule_the_lines_of_a_body)
{
    struct rig *rig = rig_open_with_source("for step in steps:\n    add(f(), f())\n    log()\n");
    for (int step = 0; step < 100; step++) {
        rig_alloc(rig, 3, 64);
        rig_alloc(rig, 2, 1000);
        rig_alloc(rig, 2, 1000);
    }
    rig_hold(rig, "kept[*]", (struct rec_path){.flags = PATH_PILES, .entries = 50}, 200);
    assert_rate(rig, 2, "pass of the loop at script.py:1", 2000);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_frameworks_loop_counts_by_the_function_that_it_calls),
        cmocka_unit_test(a_frameworks_loop_counts_by_backward),
        cmocka_unit_test(a_pools_task_is_a_pass_though_it_has_one_stack),
        cmocka_unit_test(a_pools_segments_do_not_count_the_passes),
        cmocka_unit_test(with_no_source_a_loop_is_the_users_unless_the_library_shows_one),
        cmocka_unit_test(the_layers_in_one_backward_are_no_passes),
        cmocka_unit_test(a_framework_counts_by_the_rarest_call_that_every_pass_makes),
        cmocka_unit_test(a_few_calls_of_backward_do_not_make_a_loop_train),
        cmocka_unit_test(what_backward_allocates_does_not_count_a_librarys_statements),
        cmocka_unit_test(the_layers_in_one_call_of_grad_are_no_passes),
        cmocka_unit_test(the_main_loop_is_the_users_though_a_library_has_a_longer_one),
        cmocka_unit_test(the_users_own_function_may_be_called_grad),
        cmocka_unit_test(a_librarys_functions_are_not_the_users_calls),
        cmocka_unit_test(what_a_library_makes_twice_does_not_count_its_calls),
        cmocka_unit_test(the_gradients_of_a_body_that_begins_with_backward_do_not_count_its_passes),
        cmocka_unit_test(a_line_is_entered_once_though_two_threads_work_for_it),
        cmocka_unit_test(a_models_layers_are_not_the_passes_of_a_loop_that_ran_once),
        cmocka_unit_test(a_loop_that_ran_out_of_memory_may_have_had_no_second_pass),
        cmocka_unit_test(the_addresses_of_a_pools_segments_do_not_count_the_passes),
        cmocka_unit_test(what_a_librarys_loop_calls_is_counted_by_its_calls),
        cmocka_unit_test(the_entries_that_hold_what_a_librarys_loop_made_count_the_passes),
        cmocka_unit_test(entries_do_not_count_the_passes_if_most_calls_leave_nothing),
        cmocka_unit_test(another_line_of_the_body_shows_the_passes_around_a_librarys_loop),
        cmocka_unit_test(a_library_that_calls_the_user_once_a_pass_hides_no_passes),
        cmocka_unit_test(the_users_own_addresses_count_the_passes),
        cmocka_unit_test(a_loop_in_which_only_a_library_reserves_addresses_is_counted_by_those),
        cmocka_unit_test(entries_do_not_overrule_the_lines_of_a_body),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
