/* Growth, rows, selections and forecasts of programs that have marks. */
#include "analysis/history/compare.h"
#include "recording/mark_windows.h"
#include "rig.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum line {
    LEAK = 1,
    TEMPORARY,
    OTHER
};

static int open_rig(void **state)
{
    *state = rig_open();
    return 0;
}

static int close_rig(void **state)
{
    rig_close(*state);
    return 0;
}

static void run_trials(struct rig *rig, int trials)
{
    for (int i = 0; i < trials; i++) {
        rig_alloc(rig, LEAK, 1000);
        rig_temporary(rig, TEMPORARY, 50000);
        rig_mark(rig, "trial");
    }
}

static void assert_rate(const struct rig *rig, const char *unit, double count, double bytes)
{
    struct series_rate rate = rig_rate(rig, LEAK);
    assert_string_equal(rate.unit ?: "none", unit);
    assert_true(rate.count == count && rate.bytes == bytes);
}

static const struct process_history *history_of(const struct rig *rig)
{
    return &rig->report.processes.items[0].history;
}

static void a_trailing_number_starts_no_series(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"trial 7", "trial"},       {"trial#7", "trial"},    {"trial_17", "trial"},
        {"epoch30", "epoch"},       {"epoch 3/10", "epoch"}, {"fold[2]", "fold"},
        {"gpu0 step", "gpu0 step"}, {"12", "iteration"},     {"", "iteration"},
        {NULL, "iteration"},        {"train()", "train()"},
    };
    char name[REC_SERIES_NAME];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        series_name_of(cases[i][0], name);
        assert_string_equal(name, cases[i][1]);
    }
}

static void the_rate_is_exact_after_any_number_of_marks(void **state)
{
    struct rig *rig = *state;
    run_trials(rig, 3);
    assert_true(rig_report(rig));
    assert_false(rig->report.growth.judged);
    assert_non_null(strstr(rig->report.growth.why_not, "only 3 marks"));
    for (int marks = 4; marks <= 300; marks++) {
        run_trials(rig, 1);
        assert_true(rig_report(rig));
        assert_int_equal(rig->report.growth.iterations, marks);
        assert_rate(rig, "trial", 1, 1000);
        assert_null(rig_finding(rig, TEMPORARY));
    }
}

static void a_million_marks_take_no_more_room(void **state)
{
    struct rig *rig = *state;
    uint64_t held = rig_alloc(rig, LEAK, 1), size = 0;
    for (uint64_t i = 1; i <= 1000000; i++) {
        uint64_t larger = rig_alloc(rig, LEAK, 8 * i);
        rig_free(rig, held);
        held = larger;
        rig_mark(rig, "step");
        size = i == 10000 ? rig->writer.header->size : size;
    }
    assert_int_equal(rig->writer.header->size, size);
    assert_true(rig_report(rig));
    assert_rate(rig, "step", 0, 8);
    uint64_t marks = 0;
    EACH (row, history_of(rig)->series.items[0].rows) {
        marks += row->merged;
        assert_int_equal(row->live_bytes, 8 * marks);
        assert_true(marks == 1 || row->peak_bytes == 16 * marks - 8);
    }
    assert_int_equal(marks, 1000000);
}

static void endless_labels_do_not_crowd_a_series_out(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < 5000; i++) {
        char label[32];
        snprintf(label, sizeof label, "job %d done", i);
        rig_temporary(rig, TEMPORARY, 10);
        rig_mark(rig, label);
        if (i > 1000 && i % 10 == 0)
            run_trials(rig, 1);
    }
    assert_int_equal(writer_count(&rig->writer, TABLE_SERIES), REC_MAX_SERIES + 1);
    assert_true(rig_report(rig));
    assert_rate(rig, "trial", 1, 1000);
}

static void the_rarest_series_with_enough_marks_is_the_headline(void **state)
{
    struct rig *rig = *state;
    for (int step = 1; step <= 600; step++) {
        rig_alloc(rig, LEAK, 10);
        rig_mark(rig, "step");
        if (step % 100 == 0)
            rig_mark(rig, "epoch");
        if (step % 300 == 0)
            rig_mark(rig, "trial");
    }
    assert_true(rig_report(rig));
    assert_rate(rig, "epoch", 100, 1000);
    const struct growth *growth = rig_finding(rig, LEAK)->growth;
    assert_int_equal(growth->other_series.count, 1);
    assert_string_equal(growth->other_series.items[0].unit, "step");
    assert_true(growth->other_series.items[0].bytes == 10);
}

static void the_warmup_is_left_out(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < 3; i++) {
        rig_alloc(rig, LEAK, 77777);
        rig_mark(rig, "trial");
    }
    run_trials(rig, 20);
    rig_option(rig, OPT_warmup, "3");
    assert_true(rig_report(rig));
    assert_rate(rig, "trial", 1, 1000);
    rig_option(rig, OPT_warmup, "21");
    assert_true(rig_report(rig));
    assert_false(rig->report.growth.judged);
}

static void a_leak_may_begin_late(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < 30; i++)
        rig_mark(rig, "trial");
    run_trials(rig, 20);
    assert_true(rig_report(rig));
    assert_int_equal(rig_finding(rig, LEAK)->kind, KIND_GROWTH);
}

static void a_cache_that_has_only_just_filled_does_not_grow(void **state)
{
    struct rig *rig = *state;
    uint64_t blocks[400];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = rig_alloc(rig, LEAK, 1000);
        if (i >= 395)
            rig_free(rig, blocks[i - 395]);
        rig_mark(rig, "trial");
    }
    assert_true(rig_report(rig));
    assert_int_equal(rig_finding(rig, LEAK)->kind, KIND_LIVE);
}

static void trials_of_rising_size_that_free_all_do_not_grow(void **state)
{
    struct rig *rig = *state;
    uint64_t layers[8];
    for (size_t depth = 1; depth <= COUNT_OF(layers); depth++) {
        for (size_t i = 0; i < depth; i++)
            layers[i] = rig_alloc(rig, LEAK, 1000);
        rig_mark(rig, "trial");
        for (size_t i = 0; i < depth; i++)
            rig_free(rig, layers[i]);
    }
    assert_true(rig_report(rig));
    assert_null(rig_finding(rig, LEAK));
}

static void a_loop_after_the_last_mark_is_still_judged(void **state)
{
    struct rig *rig = *state;
    for (int i = 0; i < 105; i++) {
        rig_temporary(rig, i < 5 ? OTHER : TEMPORARY, 10);
        if (i < 5)
            rig_mark(rig, "warm-up");
        else
            rig_alloc(rig, LEAK, 1000);
    }
    assert_true(rig_report(rig));
    assert_rate(rig, "pass of the loop in work()", 1, 1000);
}

static void a_pool_grows_though_no_line_does(void **state)
{
    struct rig *rig = *state;
    rig->pool = ledger_pool(rig->ledger, "arena", false);
    for (uint32_t line = 100; line < 120; line++) {
        rig_alloc(rig, line, 1900);
        rig_mark(rig, "cell");
    }
    assert_true(rig_report(rig));
    assert_int_equal(rig->report.growth.groups.count, 1);
    assert_true(rig->report.growth.groups.items[0].bytes == 1900);
    assert_int_equal(rig_finding(rig, 100)->kind, KIND_LIVE);
    assert_int_equal(rig_finding(rig, 110)->kind, KIND_GROWTH);
}

static void a_span_selects_its_blocks(void **state)
{
    struct rig *rig = *state;
    run_trials(rig, 5000);
    rig_option(rig, OPT_from, "trial#1001");
    rig_option(rig, OPT_to, "trial#1004");
    rig_option(rig, OPT_blocks, "1");
    assert_true(rig_report(rig));
    const struct finding *finding = rig_finding(rig, LEAK);
    assert_int_equal(finding->count, 3);
    assert_string_equal(finding->blocks.items[0].iteration, "trial#1002");
    const struct change *change = rig->report.comparison->changes.items;
    assert_int_equal(change->count_before, 1001);
    assert_int_equal(change->count_after, 1004);

    rig_option(rig, OPT_to, "trial#5001");
    assert_false(rig_report(rig));
    assert_non_null(strstr(rig->error.message, "trial#1 to #5000"));
    rig_option(rig, OPT_to, "7");
    assert_false(rig_report(rig));
    assert_non_null(strstr(rig->error.message, "comes after"));
}

static void two_marks_are_compared_after_all_was_freed(void **state)
{
    struct rig *rig = *state;
    uint64_t list[500];
    for (size_t i = 0; i < COUNT_OF(list); i++) {
        list[i] = rig_alloc(rig, LEAK, 1000);
        rig_mark(rig, "trial");
    }
    for (size_t i = 0; i < COUNT_OF(list); i++)
        rig_free(rig, list[i]);
    rig_option(rig, OPT_from, "trial#100");
    rig_option(rig, OPT_to, "trial#499");
    assert_true(rig_report(rig));
    const struct change *change = rig->report.comparison->changes.items;
    assert_int_equal(change->bytes_before, 100000);
    assert_int_equal(change->bytes_after, 499000);
}

static void age_selects_blocks(void **state)
{
    struct rig *rig = *state;
    run_trials(rig, 100);
    rig_option(rig, OPT_older_than, "270ms");
    assert_true(rig_report(rig));
    assert_int_equal(rig_finding(rig, LEAK)->count, 10);
}

static void only_a_rise_of_minutes_has_a_rate_for_an_hour(void **state)
{
    struct rig *rig = *state;
    for (int trial = 1; trial <= 200; trial++) {
        rig->time += 997000000; /* A trial then takes a second. */
        run_trials(rig, 1);
        if (trial % 100 != 0)
            continue;
        assert_true(rig_report(rig));
        assert_int_equal(llround(rig_finding(rig, LEAK)->growth->bytes_per_hour),
                         trial == 100 ? 0 : 3600000);
    }
}

static void one_line_grows_though_none_of_its_stacks_does(void **state)
{
    struct rig *rig = *state;
    for (rig->caller = 100; rig->caller < 140; rig->caller++) {
        rig_alloc(rig, LEAK, 1000);
        if (rig->caller % 8 == 0)
            rig_alloc(rig, OTHER, 1000);
        rig_mark(rig, "step");
    }
    assert_true(rig_report(rig));
    assert_true(fabs(rig_rate(rig, LEAK).bytes - 1000) < 1e-6);
    assert_null(rig_rate(rig, OTHER).unit); /* A few stacks may rise in turn by chance. */
}

static void the_forecast_leaves_room_for_an_iterations_peak(void **state)
{
    struct rig *rig = *state;
    rig_temporary(rig, OTHER, 90000);
    run_trials(rig, 13);
    rig_option(rig, OPT_gpu_memory, "100000");
    assert_true(rig_report(rig));
    assert_int_equal(history_of(rig)->forecasts.count, 1);
    assert_true(history_of(rig)->forecasts.items[0].iterations_left == 38); /* trial 51 fails */

    struct call_facts call = {.name = "cuMemAlloc_v2"};
    ledger_failure(rig->ledger, &call, &(struct failed_alloc){.request.size = 50000});
    rig->has_ended = true;
    assert_true(rig_report(rig));
    assert_int_equal(history_of(rig)->forecasts.count, 0);
}

static void the_timeline_shows_what_was_held_and_freed_at_the_end(void **state)
{
    struct rig *rig = *state;
    uint64_t weights = rig_alloc(rig, OTHER, 7000000);
    run_trials(rig, 500);
    rig_free(rig, weights);
    assert_true(rig_report(rig));
    const struct timeline *timeline = &history_of(rig)->timeline;
    assert_int_equal(timeline->sites.count, 2);
    const struct curve *leak = &timeline->sites.items[0], *held = &timeline->sites.items[1];
    size_t end = timeline->times.count - 1;
    assert_int_equal(leak->bytes.items[end], 500000);
    assert_int_equal(held->site->line, OTHER);
    for (size_t i = 0; i <= end; i++)
        assert_int_equal(held->bytes.items[i], i < end ? 7000000 : 0);
}

static void two_runs_are_compared_though_lines_have_moved(void **state)
{
    struct rig *rig = *state, *later = rig_open();
    rig_alloc(rig, 10, 100);
    rig_alloc(rig, 20, 200);
    later->writer.header->began = rig->writer.header->began + 1;
    rig_alloc(later, 12, 100);
    rig_alloc(later, 22, 700);
    assert_true(rig_report(rig) && rig_report(later));
    compare_reports(&later->report, &rig->report, "old", "new");
    assert_int_equal(later->report.comparison->changes.count, 1);
    const struct change *change = later->report.comparison->changes.items;
    assert_int_equal(change->trace.site->line, 22);
    assert_int_equal(change->bytes_before, 200);
    assert_int_equal(change->bytes_after, 700);
    rig_close(later);
}

/* A reader copies the accounts before the series and tracks, while the process goes on. */
static void tables_read_at_different_moments_give_the_same_rate(void **state)
{
    struct rig *rig = *state;
    struct recording early, late;
    run_trials(rig, 60);
    rig_read(rig, &early);
    run_trials(rig, 9);
    rig_read(rig, &late);
    for (int newer_series = 0; newer_series < 2; newer_series++) {
        struct recording mixed = early;
        mixed.tracks = late.tracks;
        mixed.series = newer_series ? late.series : early.series;
        assert_true(rig_analyse(rig, &mixed));
        assert_rate(rig, "trial", 1, 1000);
    }
    recording_close(&early);
    recording_close(&late);
}

static void spoil(void *items, size_t size, uint64_t *random)
{
    for (int i = 0; i < 4; i++) {
        *random = *random * 6364136223846793005U + 1442695040888963407U;
        size_t reach = *random >> 62 ? size : MIN(size, 64);
        ((unsigned char *)items)[(*random >> 24) % reach] = (unsigned char)(*random >> 16);
    }
}

static void damaged_records_are_survived(void **state)
{
    struct rig *rig = *state;
    run_trials(rig, 100);
    for (uint64_t random = 1, round = 0; round < 600; round++) {
        struct recording recording;
        rig_read(rig, &recording);
        spoil(&recording.series.items[1], sizeof(struct rec_series), &random);
        spoil(&recording.tracks.items[1], sizeof(struct rec_track), &random);
        spoil(&recording.alloc_windows.items[1 + round % 2], sizeof(struct rec_alloc_windows),
              &random);
        spoil(&recording.marks.items[50], sizeof(struct rec_mark), &random);
        spoil(&recording.samples.items[1], sizeof(struct rec_sample), &random);
        spoil(&recording.accounts.items[1].history, sizeof(struct rec_account_history), &random);
        assert_true(rig_analyse(rig, &recording));
        assert_int_equal(rig_finding(rig, LEAK)->count, 100);
        recording_close(&recording);
    }
}

static void with_no_warmup_three_marks_are_enough(void **state)
{
    struct rig *rig = *state;
    run_trials(rig, 3);
    rig_option(rig, OPT_warmup, "0");
    assert_true(rig_report(rig));
    assert_rate(rig, "trial", 1, 1000);
    assert_int_equal(rig_finding(rig, LEAK)->growth->iterations, 3);
}

#define WITH_RIG(name) cmocka_unit_test_setup_teardown(name, open_rig, close_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RIG(a_trailing_number_starts_no_series),
        WITH_RIG(the_rate_is_exact_after_any_number_of_marks),
        WITH_RIG(a_million_marks_take_no_more_room),
        WITH_RIG(endless_labels_do_not_crowd_a_series_out),
        WITH_RIG(the_rarest_series_with_enough_marks_is_the_headline),
        WITH_RIG(the_warmup_is_left_out),
        WITH_RIG(a_leak_may_begin_late),
        WITH_RIG(a_cache_that_has_only_just_filled_does_not_grow),
        WITH_RIG(trials_of_rising_size_that_free_all_do_not_grow),
        WITH_RIG(a_loop_after_the_last_mark_is_still_judged),
        WITH_RIG(a_pool_grows_though_no_line_does),
        WITH_RIG(a_span_selects_its_blocks),
        WITH_RIG(two_marks_are_compared_after_all_was_freed),
        WITH_RIG(age_selects_blocks),
        WITH_RIG(only_a_rise_of_minutes_has_a_rate_for_an_hour),
        WITH_RIG(one_line_grows_though_none_of_its_stacks_does),
        WITH_RIG(the_forecast_leaves_room_for_an_iterations_peak),
        WITH_RIG(the_timeline_shows_what_was_held_and_freed_at_the_end),
        WITH_RIG(two_runs_are_compared_though_lines_have_moved),
        WITH_RIG(tables_read_at_different_moments_give_the_same_rate),
        WITH_RIG(damaged_records_are_survived),
        WITH_RIG(with_no_warmup_three_marks_are_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
