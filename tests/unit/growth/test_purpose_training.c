/* What training needs although it piles up: a graph that awaits backward(), and an optimizer's
 * state. */
#include "analysis/purpose/backward.h"
#include "analysis/purpose/set_up.h"
#include "purpose_stage.h"

static struct accounting *const accounting = &stage.accounting;

#define SEQUENCE "for t in T:\n  s += f()@\ns.backward()"

static struct account *open_pile(const char *source)
{
    stage_open(PYTHON, source);
    return stage_account(stage_trace('@', NULL),
                         (struct rec_account){.allocated.count = 100, .history.most_count = 100});
}

static void hold_again(uint32_t account, uint64_t count)
{
    *STAGE_ADD(holdings) = (struct rec_holding){
        .account = account, .path = STAGE_LAST(paths), .count = count, .bytes = count};
}

static void hold(const char *text, struct rec_path model, uint64_t count)
{
    struct rec_path *path = stage_path(text);
    model.text = path->text;
    *path = model;
    hold_again(1, count);
}

static const struct rec_path long_graph = {
    .way = HOLD_GRAPH, .passes = 100, .flags = PATH_GRAPH_UNUSED};

TEST(a_graph_of_many_passes_awaits_the_backward_that_follows_its_loop)
{
    static const struct {
        const char *what;
        struct rec_path path;
        bool awaits;
    } rows[] = {
        {"a long graph", {.way = HOLD_GRAPH, .passes = 100, .backwards = 1}, true},
        {"one that has outlived two", {.way = HOLD_GRAPH, .passes = 100, .backwards = 2}, false},
        {"one pass", {.way = HOLD_GRAPH, .passes = 1}, false},
        {"no graph", {.way = HOLD_REFERENCE, .passes = 100}, false},
    };
    EACH (row, ALL(rows)) {
        struct account *account = open_pile(SEQUENCE);
        hold("s", row->path, 100);
        find_graphs_of_one_step(accounting);
        assert_row(row->what, account->awaits_backward, row->awaits);
    }
}

TEST(one_stack_shows_it_for_all_that_the_graph_holds)
{
    struct account *in_loop = open_pile("w = g()$\n" SEQUENCE);
    struct account *before = stage_account(stage_trace('$', NULL), (struct rec_account){0});
    hold("s", long_graph, 100);
    hold_again(2, 1);
    hold_again(0, 100); /* of a failure */
    find_graphs_of_one_step(accounting);
    assert_true(in_loop->awaits_backward && before->awaits_backward);

    in_loop = open_pile(SEQUENCE);
    stage_path("s")[0] = long_graph;
    hold_again(0, 100);
    find_graphs_of_one_step(accounting);
    assert_false(in_loop->awaits_backward);
}

TEST(a_stack_does_not_await_backward_if_another_pile_has_its_blocks)
{
    static const struct {
        const char *what;
        struct rec_path other;
        uint64_t count;
        bool awaits;
    } rows[] = {
        {"a list", {.flags = PATH_PILES}, 3, false},
        {"a list of two", {.flags = PATH_PILES}, 2, true},
        {"an old graph", {.way = HOLD_GRAPH, .passes = 9, .backwards = 5}, 9, false},
        {"a variable", {0}, 9, true},
    };
    EACH (row, ALL(rows)) {
        struct account *account = open_pile(SEQUENCE);
        hold("s", long_graph, 50);
        hold("other", row->other, row->count);
        find_graphs_of_one_step(accounting);
        assert_row(row->what, account->awaits_backward, row->awaits);
    }
}

TEST(a_graph_is_unused_and_waste_only_if_no_backward_follows)
{
    static const struct {
        const char *source;
        struct rec_path path;
        bool is_unused;
    } rows[] = {
        {SEQUENCE, {.way = HOLD_GRAPH, .passes = 100, .flags = PATH_GRAPH_UNUSED}, false},
        {"for t in T:\n  s += f()@", {.way = HOLD_GRAPH, .flags = PATH_GRAPH_UNUSED}, true},
        {SEQUENCE, {.way = HOLD_GRAPH, .passes = 100, .backwards = 2}, true},
    };
    EACH (row, ALL(rows)) {
        struct account *account = open_pile(row->source);
        account->wasted_by = "a graph";
        hold("s", row->path, 100);
        find_set_up(accounting);
        assert_row(row->source, account->is_in_unused_graph, row->is_unused);
        assert_row(row->source, account->wasted_by != NULL, row->is_unused);
    }
}

TEST(one_optimizer_has_at_most_a_state_for_each_parameter)
{
    static const struct {
        const char *what, *path, *second_path;
        enum memory_kind kind;
        uint64_t parameters;
        bool is_bounded;
    } rows[] = {
        {"its state", "optimizer.state[*]", NULL, MEMORY_OPTIMIZER_STATE, 100, true},
        {"too many", "optimizer.state[*]", NULL, MEMORY_OPTIMIZER_STATE, 99, false},
        {"other tensors", "optimizer.state[*]", NULL, MEMORY_TENSORS, 100, false},
        {"many optimizers", "optimizer.state[*]", "old[*]", MEMORY_OPTIMIZER_STATE, 100, false},
        {"no holder", NULL, NULL, MEMORY_OPTIMIZER_STATE, 100, false},
    };
    EACH (row, ALL(rows)) {
        struct account *account = open_pile("for t in T:\n  f()@");
        *STAGE_ADD(labels) = (struct rec_label){.account = 1, .kind = row->kind, .count = 100};
        *STAGE_ADD(labels) =
            (struct rec_label){.kind = MEMORY_PARAMETERS, .count = row->parameters};
        if (row->path)
            hold(row->path, (struct rec_path){0}, 50);
        if (row->second_path)
            hold(row->second_path, (struct rec_path){0}, 50);
        find_set_up(accounting);
        assert_row(row->what, account->bounded_by != NULL, row->is_bounded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_of_many_passes_awaits_the_backward_that_follows_its_loop),
        cmocka_unit_test(one_stack_shows_it_for_all_that_the_graph_holds),
        cmocka_unit_test(a_stack_does_not_await_backward_if_another_pile_has_its_blocks),
        cmocka_unit_test(a_graph_is_unused_and_waste_only_if_no_backward_follows),
        cmocka_unit_test(one_optimizer_has_at_most_a_state_for_each_parameter),
    };
    return cmocka_run_group_tests(tests, NULL, stage_close);
}
