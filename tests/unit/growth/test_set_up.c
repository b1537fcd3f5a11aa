/* What the source, the holders and the tensors' kinds say that a script's loop is for. */
#include "scripts.h"

#include <stdio.h>
#include <string.h>

static struct rig *rig;

/* The body is line 2. */
static void begin(const char *header)
{
    char source[200];
    snprintf(source, sizeof source, "%s\n    keep()\n    model()\nuse()\n", header);
    rig = rig_open_with_source(source);
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
}

static void run_loop(int passes, int temporaries, int waits, int blocks)
{
    while (passes-- > 0) {
        for (int i = 0; i < temporaries; i++)
            call(rig, 2, "temporary");
        for (int i = 0; i < waits; i++)
            ledger_count_wait(rig->ledger);
        for (int i = 0; i < blocks; i++)
            rig_alloc(rig, 2, 1024);
    }
}

static void end_with(enum growth_outcome expected, const char *what)
{
    enum growth_outcome outcome = rig_outcome(rig, 2);
    rig_close(rig);
    if (outcome != expected)
        fail_msg("%s: outcome %d, not %d", what, outcome, expected);
}

static void label_as(const char *model, const char *layer, const char *inner)
{
    rig_label(rig, (const char *const[]){model, layer, inner, NULL});
}

TEST(the_header_says_whether_a_loop_goes_through_a_collection)
{
    static const struct {
        const char *header;
        int temporaries, waits;
        enum growth_outcome outcome;
    } rows[] = {
        {"for block in model:", 2, 1, GROWTH_RISING},
        {"for key in weights:", 2, 1, GROWTH_RISING},
        {"for p in m.parameters():", 2, 1, GROWTH_RISING},
        {"for b in m.named_buffers():", 2, 1, GROWTH_RISING},
        {"for child in m.modules():", 2, 1, GROWTH_RISING},
        {"for key in m.state_dict():", 2, 1, GROWTH_RISING},
        {"for block in m.blocks:", 2, 1, GROWTH_RISING},
        {"for key in a:", 2, 0, GROWTH_RISING},
        {"for key in a:", 0, 1, GROWTH_RISING},
        {"for key in a:", 2, 1, GROWTH_GROWS},
        {"for name in model_names:", 2, 1, GROWTH_GROWS},
        {"for model in candidates:", 2, 1, GROWTH_GROWS},
        {"for frame in video:", 2, 0, GROWTH_GROWS},
        {"for x in loader:", 2, 0, GROWTH_GROWS},
        {"for i in range(300):", 0, 0, GROWTH_GROWS},
        {"while queue:", 0, 0, GROWTH_GROWS},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        begin(rows[i].header);
        run_loop(300, rows[i].temporaries, rows[i].waits, 1);
        end_with(rows[i].outcome, rows[i].header);
    }
}

TEST(a_collection_is_gone_through_once_and_has_no_more_items_than_a_model)
{
    begin("for block in model:");
    run_loop(5000, 1, 0, 1);
    end_with(GROWTH_GROWS, "a long loop");

    begin("for block in model:");
    for (int run = 0; run < 3; run++) {
        run_loop(100, 0, 0, 1);
        repeat(rig, 4, 1);
    }
    end_with(GROWTH_GROWS, "three runs");

    begin("for block in model:");
    run_loop(6, 20, 0, 1);
    end_with(GROWTH_GROWS, "a few trials");

    begin("for key in a:");
    run_loop(300, 1, 0, 1);
    rig_run_out(rig, 2);
    end_with(GROWTH_GROWS, "a loop that ran out of memory");
}

TEST(a_loop_that_calls_a_model_or_has_an_inner_loop_fills_no_collection)
{
    begin("for block in model:");
    for (int pass = 0; pass < 300; pass++) {
        call(rig, 3, "_call_impl");
        rig_alloc(rig, 2, 1024);
    }
    end_with(GROWTH_GROWS, "a model");

    rig = rig_open_with_source("for key in a:\n    while b: keep()\n");
    run_loop(300, 0, 0, 1);
    end_with(GROWTH_GROWS, "an inner loop");
}

TEST(a_comprehension_fills_its_list_unless_it_calls_a_function_that_works)
{
    for (int kind = 0; kind < 3; kind++) {
        rig = rig_open_with_source("def work():\n    keep()\n[work() for step in range(300)]\n");
        rig->caller = 3;
        uint32_t line = kind == 0 ? 3 : 2;
        for (int pass = 0; pass < 300; pass++) {
            for (int i = 0; i < (kind == 1 ? 0 : 2); i++)
                call(rig, line, "temporary");
            rig_alloc(rig, line, 1024);
        }
        assert_int_equal(rig_outcome(rig, line), kind == 2 ? GROWTH_GROWS : GROWTH_RISING);
        rig_close(rig);
    }
}

TEST(a_containers_entries_count_the_passes_that_one_stack_makes)
{
    /* The blocks that the container holds of 400, its entries, and the bytes of a pass. */
    const uint64_t rows[][3] = {{400, 100, 4096}, {400, 150, 1024}, {200, 100, 1024}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        begin("for i in range(100):");
        run_loop(100, 0, 0, 4);
        rig_hold(rig, "older[*]", (struct rec_path){.entries = 7}, 7);
        rig->walk++;
        rig_hold(rig, "kept[*]", (struct rec_path){.entries = rows[i][1]}, rows[i][0]);
        assert_rate(rig, 2, "pass of the loop at script.py:1", (double)rows[i][2]);
        rig_close(rig);
    }
}

TEST(a_containers_entries_do_not_count_passes_that_can_be_told_apart)
{
    begin("for i in range(400):");
    for (int pass = 0; pass < 400; pass++) {
        rig_alloc(rig, 3, 512);
        run_loop(1, 0, 0, 4);
    }
    rig_hold(rig, "kept[*]", (struct rec_path){.entries = 400}, 1600);
    assert_rate(rig, 2, "pass of the loop at script.py:1", 4096);
    rig_close(rig);

    rig = rig_open_with_source("for i in range(5):\n  for j in range(80):\n    keep()\n  log()\n");
    for (int row = 0; row < 5; row++) {
        repeat(rig, 4, 1);
        for (int i = 0; i < 80; i++)
            rig_alloc(rig, 3, 1024);
    }
    rig_hold(rig, "rows[*]", (struct rec_path){.entries = 5}, 400);
    assert_rate(rig, 3, "pass of the loop at script.py:2", 1024);
    rig_close(rig);
}

TEST(parameters_are_one_model_unless_a_container_has_many)
{
    static const struct {
        const char *path, *layer, *inner;
        uint64_t entries;
        enum growth_outcome outcome;
    } rows[] = {
        {"net.head", "head", NULL, 0, GROWTH_RISING},
        {"nets[*].head", "head", NULL, 100, GROWTH_GROWS},
        {"nets[*].head", "head", NULL, 10, GROWTH_RISING},
        {"nets[*].encoder", "encoder", "*", 100, GROWTH_GROWS},
        {"nets[*]", "*", NULL, 100, GROWTH_GROWS},
        {"nets[*]", "*", NULL, 400, GROWTH_GROWS},
        {"trials[*].net", "*", NULL, 100, GROWTH_GROWS},
        {"nets['actor'][*].weight", "*", NULL, 400, GROWTH_RISING},
        {"nets['actor'][*].attention", "*", "attention", 100, GROWTH_RISING},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        begin("for i in range(n):");
        run_loop(400, 1, 0, 1);
        label_as("net", rows[i].layer, rows[i].inner);
        rig_hold(rig, rows[i].path, (struct rec_path){.entries = rows[i].entries}, 400);
        end_with(rows[i].outcome, rows[i].path);
    }
}

TEST(a_model_that_has_replaced_the_last_does_not_grow)
{
    for (int kind = 0; kind < 5; kind++) {
        begin("for depth in range(6):");
        for (int trial = 0; trial < 6; trial++) {
            for (int step = 0; step < 20; step++)
                call(rig, 3, "_call_impl");
            repeat(rig, 2, kind != 1);
            run_loop(1, 0, 0, 10);
        }
        if (kind != 2)
            label_as("net", "head", NULL);
        struct rec_path path = {.entries = 6, .way = kind == 4 ? HOLD_VIEW : HOLD_REFERENCE};
        rig_hold(rig, kind == 3 ? "nets[*]" : "net.head", path, 60);
        end_with(kind == 0 ? GROWTH_RISING : GROWTH_GROWS, "a search");
    }
}

TEST(the_graph_of_one_forward_pass_is_no_pile)
{
    for (int kind = 0; kind < 4; kind++) {
        begin("for x in [image]:");
        rig->library = kind == 1 ? NULL : "_call_impl";
        run_loop(300, 0, 0, 1);
        struct rec_path path = {.way = HOLD_GRAPH, .passes = kind == 2 ? 300 : 1};
        rig_hold(rig, "y", path, kind == 3 ? 1 : 300);
        end_with(kind == 0 ? GROWTH_RISING : GROWTH_GROWS, "a graph");
    }
}

TEST(the_graphs_of_two_steps_are_no_pile)
{
    begin("for step in range(2):");
    rig->library = "_call_impl";
    run_loop(300, 0, 0, 1);
    rig_hold(rig, "y", (struct rec_path){.way = HOLD_GRAPH, .passes = 1}, 150);
    rig_hold(rig, "input", (struct rec_path){.way = HOLD_GRAPH, .passes = 1}, 150);
    end_with(GROWTH_RISING, "two graphs");
}

TEST(unused_graphs_grow_although_main_drops_them)
{
    for (int are_graphs = 0; are_graphs < 2; are_graphs++) {
        begin("for step in range(100):");
        uint64_t blocks[100];
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            blocks[i] = rig_alloc(rig, 2, 1024);
        struct rec_path graphs = {.way = HOLD_GRAPH, .passes = 100, .flags = PATH_GRAPH_UNUSED};
        rig_hold(rig, "outputs[*]", are_graphs ? graphs : (struct rec_path){0}, 100);
        for (size_t i = 0; i < COUNT_OF(blocks); i++)
            rig_free(rig, blocks[i]);
        end_with(are_graphs ? GROWTH_GROWS : GROWTH_RISING, "outputs");
    }
}

TEST(graphs_that_backward_never_uses_grow_whatever_follows)
{
    static const struct {
        uint32_t flags, backwards;
        uint64_t blocks;
        bool grows;
    } rows[] = {
        {0, 0, 300, false},
        {PATH_GRAPH_UNUSED, 0, 300, true},
        {PATH_GRAPH_UNUSED, 0, 2, false},
        {PATH_GRAPH_WATCHED, 0, 300, true},
        {PATH_GRAPH_WATCHED, 1, 300, false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        for (int is_gathered = 0; is_gathered < 2; is_gathered++) {
            begin("for step in range(300):");
            run_loop(300, 1, 0, 1);
            struct rec_path path = {.way = HOLD_GRAPH,
                                    .passes = 300,
                                    .flags = rows[i].flags,
                                    .backwards = rows[i].backwards};
            rig_hold(rig, "losses[*]", path, rows[i].blocks);
            for (int later = 0; later < (is_gathered ? 1 : 300); later++)
                rig_temporary(rig, 4, is_gathered ? 300 * 1024 : 64);
            end_with(rows[i].grows ? GROWTH_GROWS
                     : is_gathered ? GROWTH_DROPPED
                                   : GROWTH_RISING,
                     "graphs");
        }
}

TEST(the_source_confirms_that_small_tensors_were_joined)
{
    static const char *const lines[] = {"cat(kept)", "concatenate(kept)", "stack(kept)", "ones(9)"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        char source[100];
        snprintf(source, sizeof source, "for step in range(300):\n    keep()\n%s\n", lines[i]);
        rig = rig_open_with_source(source);
        rig->pool = ledger_pool(rig->ledger, "tensors", true);
        for (int step = 0; step < 300; step++) {
            rig_alloc(rig, 2, 512);
            rig->in_backward = true;
            call(rig, 2, "backward");
            rig->in_backward = false;
        }
        rig_temporary(rig, 3, 1536);
        end_with(strstr(lines[i], "kept") ? GROWTH_DROPPED : GROWTH_GROWS, lines[i]);
    }
}

TEST(a_container_with_a_bound_is_bounded)
{
    begin("for step in range(300):");
    run_loop(300, 1, 0, 1);
    rig_hold(rig, "recent[*]", (struct rec_path){.bound = 1000, .flags = PATH_DEQUE}, 300);
    end_with(GROWTH_BOUNDED, "a deque");
}

TEST(a_pile_that_only_a_cycle_holds_is_shown_whatever_its_shape)
{
    for (int kind = 0; kind < 3; kind++) {
        begin(kind == 2 ? "if True:" : "for step in range(100):");
        uint64_t garbage[10];
        for (size_t step = 0; step < 100; step++) {
            rig->library = NULL;
            repeat(rig, 3, kind < 2);
            rig->library = "layers";
            for (size_t i = 0; i < COUNT_OF(garbage); i++)
                garbage[i] = rig_alloc(rig, 2, 1024);
            for (size_t i = 0; i < COUNT_OF(garbage); i++)
                rig_free(rig, garbage[i]);
        }
        rig_hold(rig, "node", (struct rec_path){.way = kind ? HOLD_CYCLE : HOLD_REFERENCE}, 10);
        assert_int_equal(rig_outcome(rig, 2), kind == 1 ? GROWTH_DROPPED : GROWTH_NONE);
        if (kind == 1) {
            assert_string_equal(rig_finding(rig, 2)->growth->unit,
                                "pass of the loop at script.py:1");
            assert_non_null(
                strstr(rig_finding(rig, 2)->growth->doubt, "a reference cycle kept it"));
        }
        rig_close(rig);
    }
}

TEST(one_buffer_is_no_model)
{
    begin("for step in range(100):");
    for (uint64_t step = 1, old = 0; step <= 100; step++) {
        repeat(rig, 3, 1);
        uint64_t buffer = rig_alloc(rig, 2, 1024 * step);
        if (old)
            rig_free(rig, old);
        old = buffer;
    }
    label_as("net", "queue", NULL);
    end_with(GROWTH_GROWS, "a queue");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_header_says_whether_a_loop_goes_through_a_collection),
        cmocka_unit_test(a_collection_is_gone_through_once_and_has_no_more_items_than_a_model),
        cmocka_unit_test(a_loop_that_calls_a_model_or_has_an_inner_loop_fills_no_collection),
        cmocka_unit_test(a_comprehension_fills_its_list_unless_it_calls_a_function_that_works),
        cmocka_unit_test(a_containers_entries_count_the_passes_that_one_stack_makes),
        cmocka_unit_test(a_containers_entries_do_not_count_passes_that_can_be_told_apart),
        cmocka_unit_test(parameters_are_one_model_unless_a_container_has_many),
        cmocka_unit_test(a_model_that_has_replaced_the_last_does_not_grow),
        cmocka_unit_test(the_graph_of_one_forward_pass_is_no_pile),
        cmocka_unit_test(the_graphs_of_two_steps_are_no_pile),
        cmocka_unit_test(unused_graphs_grow_although_main_drops_them),
        cmocka_unit_test(graphs_that_backward_never_uses_grow_whatever_follows),
        cmocka_unit_test(the_source_confirms_that_small_tensors_were_joined),
        cmocka_unit_test(a_container_with_a_bound_is_bounded),
        cmocka_unit_test(a_pile_that_only_a_cycle_holds_is_shown_whatever_its_shape),
        cmocka_unit_test(one_buffer_is_no_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
