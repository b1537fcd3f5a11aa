/* With no marks, a steady rise fails only in a loop that is the program's work. */
#include "piles.h"

TEST(a_loop_that_ends_the_program_grows_whatever_is_cleaned_up)
{
    begin(false);
    pile_up(48, 1, 0);
    drop();
    END_WITH(GROWTH_GROWS);
}

TEST(a_short_loop_whose_blocks_are_then_used_may_be_set_up)
{
    begin(false);
    pile_up(48, 1, 0);
    repeat(OTHER, 1);
    drop();
    END_WITH(GROWTH_RISING);

    begin(false);
    pile_up(48, 1, 0);
    repeat(OTHER, 1);
    END_WITH(GROWTH_GROWS); /* The program never let them go. */

    begin(false);
    pile_up(48, 1, 0);
    drop();
    repeat(OTHER, 1);
    END_WITH(GROWTH_RISING);
}

TEST(many_passes_or_an_inner_loop_are_no_set_up)
{
    for (int temporaries = 1; temporaries <= 12; temporaries += 11) {
        begin(false);
        pile_up(temporaries == 1 ? 300 : 6, temporaries, 0);
        repeat(OTHER, 3);
        drop();
        END_WITH(GROWTH_GROWS);
    }
    begin(false);
    pile_up(6, 0, 12);
    END_WITH(GROWTH_GROWS);
}

TEST(a_few_passes_before_other_work_are_not_worth_a_finding)
{
    begin(false);
    pile_up(6, 1, 0);
    repeat(OTHER, 1);
    END_WITH(GROWTH_NONE);
}

TEST(long_work_after_the_loop_leaves_it_open)
{
    for (int is_a_loop = 0; is_a_loop < 2; is_a_loop++) {
        begin(false);
        pile_up(300, 4, 0);
        for (uint32_t i = 0; i < 100; i++)
            repeat(is_a_loop ? OTHER : 100 + i, is_a_loop ? 1 : 5);
        END_WITH(GROWTH_RISING);
    }
}

TEST(a_scripts_waits_after_its_loop_are_no_work)
{
    begin(true);
    pile_up(100, 1, 0);
    for (int i = 0; i < 100; i++)
        ledger_count_wait(rig->ledger);
    END_WITH(GROWTH_GROWS);
}

TEST(a_loop_that_trains_grows_whatever_follows)
{
    begin(true);
    for (int step = 0; step < 10; step++) {
        pile_up(1, 1, 0);
        rig->in_backward = true;
        repeat(TEMPORARY, 2);
        rig->in_backward = false;
    }
    assert_true(rig_report(rig) && rig->report.growth.judged);
    repeat(OTHER, 500);
    END_WITH(GROWTH_GROWS);
}

TEST(a_loop_whose_batches_another_thread_pins_does_not_train)
{
    begin(false);
    for (int step = 0; step < 100; step++) {
        pile_up(1, 1, 0);
        rig->in_backward = true;
        rig->resource = RESOURCE_PINNED;
        repeat(TEMPORARY, 1);
        rig->in_backward = false;
        rig->resource = RESOURCE_DEVICE;
    }
    repeat(OTHER, 500);
    END_WITH(GROWTH_RISING);
}

TEST(a_loop_that_only_allocates_builds_what_follows_it)
{
    begin(false);
    pile_up(200, 0, 0);
    repeat(OTHER, 100);
    END_WITH(GROWTH_NONE);

    begin(false);
    pile_up(300, 0, 0);
    repeat(OTHER, 100);
    END_WITH(GROWTH_RISING); /* It is too long to pass over. */
}

TEST(a_loop_that_frees_nothing_grows_if_it_is_long_or_waits)
{
    const int passes[] = {200, 300, 50}, waits[] = {0, 0, 1};
    for (int i = 0; i < 3; i++) {
        begin(false);
        pile_up(passes[i], 0, waits[i]);
        drop();
        END_WITH(i == 0 ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(a_loop_that_runs_out_of_memory_grows)
{
    begin(true);
    pile_up(9, 1, 0);
    rig_run_out(rig, TEMPORARY);
    END_WITH(GROWTH_GROWS);
}

TEST(a_scripts_short_last_phase_is_not_its_loop)
{
    begin(true);
    repeat(OTHER, 1000);
    pile_up(50, 1, 0);
    END_WITH(GROWTH_RISING);
}

TEST(a_librarys_own_loop_is_not_the_users)
{
    for (int kind = 0; kind < 5; kind++) {
        begin(true);
        for (int layer = 0; layer < (kind == 3 ? 300 : 60); layer++) {
            rig->library = kind == 3 ? "decode" : "forward";
            rig->library_line = 1;
            repeat(HELD, kind > 0);
            rig->library_line = 2;
            held[held_count++] = rig_alloc(rig, HELD, 4096);
        }
        rig->library = NULL;
        repeat(OTHER, kind == 4 ? 500 : 0);
        if (kind == 1)
            drop();
        END_WITH(kind == 3 ? GROWTH_GROWS : kind == 2 ? GROWTH_RISING : GROWTH_NONE);
    }
}

TEST(a_loop_in_forward_needs_more_passes_than_a_sequence_has)
{
    for (int passes = 300; passes < 10000; passes *= 16) {
        begin(true);
        rig->library = "forward";
        for (int pass = 0; pass < passes; pass++) {
            rig->library_line = 1;
            repeat(HELD, 1);
            rig->library_line = 2;
            rig_alloc(rig, HELD, 4096);
        }
        END_WITH(passes > 300 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(what_the_interpreters_exit_makes_is_no_work)
{
    begin(false);
    pile_up(100, 1, 0);
    for (uint64_t event = 1; event <= 100; event++)
        ledger_alloc(rig->ledger, &(struct call_facts){.name = "cuEventCreate"},
                     &(struct new_block){.key = {event, RESOURCE_EVENT, 0}});
    assert_true(rig_report(rig));
    EACH (finding, rig->report.findings)
        if (finding->resource == RESOURCE_DEVICE)
            assert_true(finding->growth->conclusive);
    assert_true(rig->report.growth.judged);
    rig_close(rig);
}

TEST(only_a_failure_that_ends_a_working_loop_counts)
{
    for (int kind = 0; kind < 3; kind++) {
        begin(true);
        pile_up(4, kind > 0, 0);
        if (kind == 1)
            rig_run_out(rig, TEMPORARY);
        pile_up(5, kind > 0, 0);
        repeat(OTHER, kind == 2 ? 2 : 0);
        if (kind != 1)
            rig_run_out(rig, TEMPORARY);
        assert_int_not_equal(rig_outcome(rig, HELD), GROWTH_GROWS);
        rig_close(rig);
    }
}

TEST(a_script_may_end_with_less_than_a_pass_of_work)
{
    for (int closing = 2; closing <= 8; closing += 6) {
        begin(true);
        pile_up(100, 5, 0);
        repeat(OTHER, closing);
        drop();
        END_WITH(closing == 2 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(a_long_last_phase_grows)
{
    begin(true);
    repeat(OTHER, 5000);
    pile_up(300, 1, 0);
    END_WITH(GROWTH_GROWS);
}

TEST(what_follows_the_drop_does_not_matter)
{
    begin(false);
    pile_up(300, 1, 0);
    drop();
    rig_temporary(rig, OTHER, UINT64_C(300) * 4096);
    repeat(OTHER + 1, 1000);
    END_WITH(GROWTH_GROWS);
}

TEST(a_script_that_only_allocates_must_end_there)
{
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        begin(false);
        pile_up(100, 0, 0);
        repeat(OTHER, goes_on);
        END_WITH(goes_on ? GROWTH_RISING : GROWTH_GROWS);
    }
}

TEST(a_few_passes_that_only_allocate_are_not_worth_a_finding)
{
    begin(false);
    pile_up(10, 0, 0);
    END_WITH(GROWTH_NONE);
}

TEST(a_librarys_long_loop_must_free_temporaries)
{
    for (int temporaries = 0; temporaries < 2; temporaries++) {
        rig = rig_open_with_source("load()\n");
        held_count = 0;
        rig->library = "load";
        for (int pass = 0; pass < 300; pass++) {
            rig->library_line = 1;
            repeat(HELD, temporaries);
            rig->library_line = 2;
            pile_up(1, 0, 1);
        }
        END_WITH(temporaries ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(what_was_there_before_tracing_began_is_no_work_and_no_growth)
{
    begin(true);
    rig->flags = ACCOUNT_EARLIER;
    for (int block = 0; block < 1000; block++)
        rig_alloc(rig, OTHER, 64);
    rig->flags = 0;
    pile_up(50, 1, 0);
    assert_int_equal(rig_outcome(rig, OTHER), GROWTH_NONE);
    END_WITH(GROWTH_GROWS);
}

TEST(a_few_trials_are_shown_though_work_follows_them)
{
    begin(false);
    pile_up(6, 12, 0);
    for (uint32_t line = 100; line < 140; line++)
        repeat(line, 1);
    END_WITH(GROWTH_RISING);
}

TEST(what_a_few_passes_leave_has_a_rate_only_if_it_leaks)
{
    for (int is_dropped = 0; is_dropped < 2; is_dropped++) {
        begin(false);
        pile_up(10, 0, 0);
        if (is_dropped)
            drop();
        rig->has_ended = true;
        END_WITH(is_dropped ? GROWTH_NONE : GROWTH_RISING);
    }
}

TEST(what_is_kept_on_purpose_has_a_rate_only_if_it_grows)
{
    for (int passes = 10; passes <= 100; passes += 90) {
        begin(false);
        rig->flags = ACCOUNT_KEPT;
        pile_up(passes, 1, 0);
        END_WITH(passes == 10 ? GROWTH_NONE : GROWTH_GROWS);
    }
}

TEST(what_a_teardown_took_was_not_dropped)
{
    begin(true);
    pile_up(48, 3, 0);
    repeat(OTHER, 10);
    ledger_end_pool(rig->ledger, &(struct call_facts){.name = "destroy"}, rig->pool);
    END_WITH(GROWTH_GROWS);
}

/* It has no Python stack. */
static uint64_t native_alloc(const char *call)
{
    uint64_t address = ++rig->addresses << 32;
    ledger_alloc(rig->ledger, &(struct call_facts){.name = call},
                 &(struct new_block){.key = {address, RESOURCE_DEVICE, 0}, .size = 4096});
    return address;
}

static void end_native_with(enum growth_outcome outcome)
{
    assert_true(rig_report(rig));
    const struct growth *growth = NULL;
    EACH (finding, rig->report.findings)
        growth = growth ?: finding->growth;
    assert_int_equal(growth ? growth->outcome : GROWTH_NONE, outcome);
    rig_close(rig);
}

TEST(native_code_that_only_allocates_grows_in_a_worker_that_its_parent_ended)
{
    for (int is_stopped = 0; is_stopped < 2; is_stopped++) {
        begin(false);
        for (int request = 0; request < 100; request++)
            native_alloc("cuMemAlloc_v2");
        rig->has_ended = true;
        rig->writer.header->stop_tick = (uint64_t)is_stopped;
        end_native_with(is_stopped ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(in_native_code_waits_are_work_while_the_pile_is_held)
{
    for (int kind = 0; kind < 3; kind++) {
        begin(false);
        for (int request = 0; request < 300; request++)
            held[held_count++] = native_alloc("cuMemAlloc_v2");
        if (kind == 1)
            drop();
        for (int wait = 0; wait < 300; wait++)
            ledger_count_wait(rig->ledger);
        if (kind == 2)
            drop();
        end_native_with(kind == 1 ? GROWTH_GROWS : GROWTH_RISING);
    }
}

TEST(in_native_code_a_later_loop_leaves_it_open)
{
    begin(false);
    rig->file = NULL;
    for (int pass = 0; pass < 300; pass++) {
        rig_native(rig, "app:1");
        repeat(0, 1);
        rig_native(rig, "app:2");
        rig_alloc(rig, 0, 4096);
    }
    rig_native(rig, "app:3");
    repeat(0, 100);
    end_native_with(GROWTH_RISING);
}

TEST(the_layers_of_a_model_that_did_not_fit_do_not_grow)
{
    rig = rig_open_with_source("for layer in model.layers: x = layer(x)\n");
    held_count = 0;
    pile_up(40, 0, 1);
    rig_run_out(rig, HELD);
    END_WITH(GROWTH_NONE);
}

TEST(a_few_passes_of_a_librarys_loop_are_not_worth_a_finding)
{
    rig = rig_open_with_source("load()\n");
    rig->library = "load";
    for (int pass = 0; pass < 10; pass++) {
        rig->library_line = 1;
        repeat(HELD, 1);
        rig->library_line = 2;
        rig_alloc(rig, HELD, 4096);
    }
    END_WITH(GROWTH_NONE);
}

TEST(a_few_trials_in_the_source_are_shown_though_work_follows_them)
{
    rig = rig_open_with_source("for trial in trials: keep()\n");
    held_count = 0;
    pile_up(6, 0, 12);
    rig->caller++;
    repeat(OTHER, 4);
    END_WITH(GROWTH_RISING);
}

TEST(a_long_inner_loop_shows_what_a_few_outer_passes_would_not)
{
    rig = rig_open_with_source("for epoch in range(5):\n    load()\n    for step in steps:\n"
                               "        model()\n        keep()\ntest()\n");
    for (int step = 0; step < 5 * 8; step++) {
        repeat(2, step % 8 == 0);
        repeat(4, 1);
        rig_alloc(rig, 5, 4096);
    }
    repeat(6, 50);
    assert_int_equal(rig_outcome(rig, 5), GROWTH_RISING);
    rig_close(rig);
}

/* The first pass compiles the model, by stacks that never come again. */
TEST(a_busy_first_pass_is_no_earlier_phase)
{
    begin(true);
    rig->library = "compile";
    for (rig->library_line = 1; rig->library_line < 400; rig->library_line++)
        repeat(TEMPORARY, 1);
    rig->library = NULL;
    pile_up(50, 1, 0);
    END_WITH(GROWTH_GROWS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_that_ends_the_program_grows_whatever_is_cleaned_up),
        cmocka_unit_test(a_short_loop_whose_blocks_are_then_used_may_be_set_up),
        cmocka_unit_test(many_passes_or_an_inner_loop_are_no_set_up),
        cmocka_unit_test(a_few_passes_before_other_work_are_not_worth_a_finding),
        cmocka_unit_test(long_work_after_the_loop_leaves_it_open),
        cmocka_unit_test(a_scripts_waits_after_its_loop_are_no_work),
        cmocka_unit_test(a_loop_that_trains_grows_whatever_follows),
        cmocka_unit_test(a_loop_whose_batches_another_thread_pins_does_not_train),
        cmocka_unit_test(a_loop_that_only_allocates_builds_what_follows_it),
        cmocka_unit_test(a_loop_that_frees_nothing_grows_if_it_is_long_or_waits),
        cmocka_unit_test(a_loop_that_runs_out_of_memory_grows),
        cmocka_unit_test(a_scripts_short_last_phase_is_not_its_loop),
        cmocka_unit_test(a_librarys_own_loop_is_not_the_users),
        cmocka_unit_test(a_loop_in_forward_needs_more_passes_than_a_sequence_has),
        cmocka_unit_test(what_the_interpreters_exit_makes_is_no_work),
        cmocka_unit_test(only_a_failure_that_ends_a_working_loop_counts),
        cmocka_unit_test(a_script_may_end_with_less_than_a_pass_of_work),
        cmocka_unit_test(a_long_last_phase_grows),
        cmocka_unit_test(what_follows_the_drop_does_not_matter),
        cmocka_unit_test(a_script_that_only_allocates_must_end_there),
        cmocka_unit_test(a_few_passes_that_only_allocate_are_not_worth_a_finding),
        cmocka_unit_test(a_librarys_long_loop_must_free_temporaries),
        cmocka_unit_test(what_was_there_before_tracing_began_is_no_work_and_no_growth),
        cmocka_unit_test(a_few_trials_are_shown_though_work_follows_them),
        cmocka_unit_test(what_a_few_passes_leave_has_a_rate_only_if_it_leaks),
        cmocka_unit_test(what_is_kept_on_purpose_has_a_rate_only_if_it_grows),
        cmocka_unit_test(what_a_teardown_took_was_not_dropped),
        cmocka_unit_test(native_code_that_only_allocates_grows_in_a_worker_that_its_parent_ended),
        cmocka_unit_test(in_native_code_waits_are_work_while_the_pile_is_held),
        cmocka_unit_test(in_native_code_a_later_loop_leaves_it_open),
        cmocka_unit_test(the_layers_of_a_model_that_did_not_fit_do_not_grow),
        cmocka_unit_test(a_few_passes_of_a_librarys_loop_are_not_worth_a_finding),
        cmocka_unit_test(a_few_trials_in_the_source_are_shown_though_work_follows_them),
        cmocka_unit_test(a_long_inner_loop_shows_what_a_few_outer_passes_would_not),
        cmocka_unit_test(a_busy_first_pass_is_no_earlier_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
