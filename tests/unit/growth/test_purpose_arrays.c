/* Native loops that only put blocks into slots, and loops that are the program's steps. */
#include "analysis/purpose/pointers.h"
#include "analysis/purpose/purpose.h"
#include "purpose_stage.h"

static struct accounting *const accounting = &stage.accounting;

#define FOR "for (int i = 0; i < n; i++)\n"
#define MALLOC "cudaMalloc(&p, n);@\n"

static struct account *open_account(const char *file, const char *source, struct rec_account record)
{
    stage_open(file, source);
    record.allocated.count = record.allocated.count ?: 50;
    return stage_account(stage_trace('@', NULL), record);
}

TEST(a_block_is_made_on_first_use_if_its_pointer_was_just_found_null)
{
    static const struct {
        const char *source;
        bool is_first_use;
    } rows[] = {
        {"if (!p) " MALLOC, true},
        {"if (p == nullptr)\n{\n" MALLOC, true},
        {"if (p == NULL)\n  p = take();@", true},
        {"if (p == other)\n" MALLOC, false},
        {"if (!q)\n" MALLOC, false},
        {"assert(!p);\n" MALLOC, false},
        {"if (!p)\n  a = 1;\nb = 2;\n" MALLOC, false},
        {MALLOC, false},
    };
    EACH (row, ALL(rows)) {
        stage_open(NATIVE, row->source);
        assert_row(row->source, is_made_on_first_use(accounting, stage_trace('@', NULL)),
                   row->is_first_use);
    }
    stage_open(PYTHON, "if (p == 0):\n  p = take()@");
    assert_false(is_made_on_first_use(accounting, stage_trace('@', NULL)));
    stage_open(NATIVE, "if (!p)\n" MALLOC);
    struct trace *unread = stage_trace('@', NULL);
    stage_frame(unread, 0)->source = NULL;
    assert_false(is_made_on_first_use(accounting, unread));
    assert_false(is_made_on_first_use(accounting, &(struct trace){0}));
}

#define LAZY "if (!p)\n  " MALLOC
#define STEPS "while (more())\n  "

TEST(the_first_pass_may_give_each_item_its_buffer)
{
    static const struct {
        const char *source;
        enum purpose purpose;
        uint64_t refill;
    } rows[] = {
        {LAZY STEPS "for (auto &op : ops)\n    op.run();@", PURPOSE_LAYERS, 0},
        {LAZY STEPS FOR "    ops[i].run();@", PURPOSE_LAYERS, 0},
        {LAZY STEPS FOR "    run(&ops[i]);@", PURPOSE_LAYERS, 0},
        {LAZY STEPS FOR "    ops[i].run();@", PURPOSE_UNKNOWN, 1},
        {LAZY STEPS FOR "    Op().run(data[i]);@", PURPOSE_UNKNOWN, 0},
        {LAZY STEPS "for (auto &request : all)\n    request.run();@", PURPOSE_WORK, 0},
        {LAZY FOR "  ops[i].run();@", PURPOSE_UNKNOWN, 0},
        {MALLOC STEPS FOR "    ops[i].run();@", PURPOSE_UNKNOWN, 0},
    };
    EACH (row, ALL(rows)) {
        struct rec_account record = {.history.refill_serial = row->refill};
        assert_row(row->source, purpose_of(accounting, open_account(NATIVE, row->source, record)),
                   row->purpose);
    }
}

#define FILL FOR "  cudaMalloc(&all[i], n);@\n"

TEST(a_loop_fills_an_array_if_it_ran_once_and_did_nothing_else)
{
    static const struct {
        const char *source;
        bool fills;
        struct rec_account record;
    } rows[] = {
        {FILL "run();", .fills = true},
        {FILL "run();", false, {.allocated.count = 5000}},
        {FILL "run();", false, {.history.last_waits = 50}},
        {FILL "run();", false, {.history.refill_serial = 1}},
        {FILL "  run();\n}", .fills = false},
        {FOR "  " MALLOC "run();", .fills = false},
        {"while (more())\n " FILL "run();", .fills = false},
    };
    EACH (row, ALL(rows))
        assert_row(row->source,
                   fills_array(accounting, open_account(NATIVE, row->source, row->record)),
                   row->fills);
    struct account *handles = open_account(NATIVE, FILL "run();", (struct rec_account){0});
    handles->is_created = true;
    assert_false(fills_array(accounting, handles));
    assert_false(
        fills_array(accounting, open_account(PYTHON, "for i in a:\n  all[i] = alloc()@\nf()",
                                             (struct rec_account){0})));
}

TEST(a_line_is_in_a_calls_loop_of_work_if_that_names_its_steps)
{
    static const struct {
        const char *source;
        bool is_in;
    } rows[] = {
        {"for step in a:\n  f()@\n  keep()$", true},
        {"for i in a:\n  f()@\n  keep()$", false},
        {"for step in a:\n  keep()$\nf()@", false},
        {"for step in a:\n  f()@\nkeep()$", false},
    };
    EACH (row, ALL(rows)) {
        stage_open(PYTHON, row->source);
        const struct frame *line = stage_trace('$', NULL)->site;
        assert_row(row->source, is_in_loop_of_work(accounting, line, stage_trace('@', NULL)),
                   row->is_in);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_is_made_on_first_use_if_its_pointer_was_just_found_null),
        cmocka_unit_test(the_first_pass_may_give_each_item_its_buffer),
        cmocka_unit_test(a_loop_fills_an_array_if_it_ran_once_and_did_nothing_else),
        cmocka_unit_test(a_line_is_in_a_calls_loop_of_work_if_that_names_its_steps),
    };
    return cmocka_run_group_tests(tests, NULL, stage_close);
}
