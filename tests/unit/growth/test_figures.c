/* The causes that findings are grouped into, their totals, and the forecast. */
#include "analysis/growth/causes.h"
#include "scripts.h"

enum {
    SECOND = 1000000000
};

static const struct forecast *forecast_of(struct rig *rig)
{
    assert_true(rig_report(rig));
    return rig->report.processes.items[0].history.forecasts.items;
}

/* After ten steps it holds 10,000 bytes. */
static struct rig *leak_ten_times(bool in_pool)
{
    struct rig *rig = rig_open();
    rig->pool = in_pool ? ledger_pool(rig->ledger, "tensors", true) : 0;
    for (int step = 0; step < 10; step++) {
        (in_pool ? rig_alloc_with_segment : rig_alloc)(rig, LEAK, in_pool ? 10 : 1000);
        rig_mark(rig, "step");
    }
    return rig;
}

TEST(the_forecast_takes_the_least_room_that_is_known)
{
    static const struct {
        const char *option;
        uint64_t capacity, limit;
        bool in_pool;
        double steps;
    } rows[] = {
        {NULL, 0, 0, false, 0},           {NULL, 50000, 0, false, 41},
        {"20000", 0, 0, false, 11},       {"20000", 50000, 0, false, 11},
        {"90000", 50000, 0, false, 41},   {NULL, 50000, 20000, false, 41},
        {NULL, 50000, 20000, true, 1001}, {NULL, 20000, 50000, true, 1001},
        {NULL, 0, 20000, true, 1001},     {NULL, 20000, 0, true, 1001},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = leak_ten_times(rows[i].in_pool);
        struct rec_device *device = writer_at(&rig->writer, TABLE_DEVICES, 1);
        device->capacity = rows[i].capacity;
        device->limit = rows[i].limit;
        if (rows[i].option)
            rig_option(rig, OPT_gpu_memory, rows[i].option);
        const struct forecast *forecast = forecast_of(rig);
        assert_int_equal(forecast ? forecast->iterations_left : 0, rows[i].steps);
        assert_true(!forecast || forecast->seconds_left == 0);
        rig_close(rig);
    }
}

TEST(the_forecast_adds_up_what_grows_on_the_device_in_the_largest_piles_unit)
{
    struct rig *rig = rig_open();
    for (int step = 1; step <= 101; step++) {
        rig->time += 2ULL * SECOND;
        rig->device = 1;
        rig_alloc(rig, OTHER, 7);
        rig->device = 0;
        rig->resource = RESOURCE_PINNED;
        rig_alloc(rig, OTHER + 1, 5000);
        rig->resource = RESOURCE_DEVICE;
        rig_alloc(rig, LEAK, 1000);
        rig_mark(rig, "step");
    }
    /* A later loop adds 500 bytes for each of those steps, and a short one only may grow. */
    for (int pass = 0; pass < 500; pass++) {
        repeat(rig, TEMPORARY, 1);
        rig_alloc(rig, INNER, 100);
    }
    rig_option(rig, OPT_gpu_memory, "301000");
    assert_true(rig_report(rig));
    EACH (forecast, rig->report.processes.items[0].history.forecasts) {
        assert_string_equal(forecast->unit, "step");
        assert_true(forecast->seconds_left > 0);
        if (forecast->device == 0)
            assert_in_range(forecast->iterations_left, 100, 101);
        else
            assert_int_equal(forecast->iterations_left, (301000 - 707) / 7 + 1);
    }
    assert_int_equal(rig->report.processes.items[0].history.forecasts.count, 2);
    rig_close(rig);
}

TEST(what_is_only_still_rising_has_a_forecast_if_it_leaks)
{
    for (int kind = 0; kind < 3; kind++) {
        struct rig *rig = rig_open();
        uint64_t blocks[10];
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            repeat(rig, TEMPORARY, 1);
            blocks[i] = rig_alloc(rig, LEAK, 1000);
        }
        for (size_t i = 0; kind == 2 && i < COUNT_OF(blocks); i++)
            rig_free(rig, blocks[i]);
        rig->has_ended = kind > 0;
        rig_option(rig, OPT_gpu_memory, "100000");
        assert_int_equal(forecast_of(rig) != NULL, kind == 1);
        rig_close(rig);
    }
}

TEST(a_failure_ends_the_forecast_only_if_it_ended_the_process_on_that_device)
{
    for (int kind = 0; kind < 3; kind++) {
        struct rig *rig = leak_ten_times(false);
        struct failed_alloc failure = {.request = {.size = 4096, .device = kind == 1},
                                       .injected = kind == 2};
        ledger_failure(rig->ledger, &(struct call_facts){.name = "cuMemAlloc_v2"}, &failure);
        rig->has_ended = kind > 0;
        rig_option(rig, OPT_gpu_memory, "100000");
        assert_non_null(forecast_of(rig));
        rig_close(rig);
    }
}

TEST(a_pool_keeps_what_it_needed_at_an_early_peak)
{
    struct rig *rig = rig_open();
    rig_temporary(rig, OTHER, 50000);
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    for (int step = 0; step < 10; step++) {
        rig_alloc_with_segment(rig, LEAK, 10);
        rig_mark(rig, "step");
    }
    rig_option(rig, OPT_gpu_memory, "60000");
    assert_int_equal(forecast_of(rig)->iterations_left, 1001);
    rig_close(rig);
}

TEST(what_is_vacant_in_an_arena_is_room)
{
    static const struct {
        const char *name;
        bool is_framework;
        double steps;
    } rows[] = {{"XLA", true, 191}, {"own", false, 191}, {"PyTorch", true, 101}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct rig *rig = rig_open();
        rig->pool = ledger_pool(rig->ledger, rows[i].name, rows[i].is_framework);
        rig_alloc_with_segment(rig, OTHER, 100);
        for (int step = 0; step < 9; step++) {
            rig_alloc(rig, LEAK, 100);
            rig_mark(rig, "step");
        }
        rig_option(rig, OPT_gpu_memory, "20000");
        assert_int_equal(forecast_of(rig)->iterations_left, rows[i].steps);
        rig_close(rig);
    }
}

TEST(a_buffer_that_is_copied_to_grow_needs_room_for_two)
{
    for (int is_copied = 0; is_copied < 2; is_copied++) {
        struct rig *rig = rig_open();
        for (uint64_t step = 1, old = 0; step <= 40; step++) {
            if (old && !is_copied)
                rig_free(rig, old);
            uint64_t buffer = rig_alloc(rig, LEAK, 1000 * step);
            if (old && is_copied)
                rig_free(rig, old);
            old = buffer;
            for (int i = 0; i < 4; i++)
                rig_mark(rig, "step");
        }
        rig_option(rig, OPT_gpu_memory, "200000");
        double steps = is_copied ? 243 : 641;
        assert_in_range(forecast_of(rig)->iterations_left, 0.98 * steps, 1.02 * steps);
        rig_close(rig);
    }
}

TEST(the_pile_is_all_that_was_held_but_for_temporaries)
{
    for (int kind = 0; kind < 3; kind++) {
        struct rig *rig = rig_open();
        uint64_t blocks[300];
        for (int round = 0; round <= (kind == 2); round++) {
            for (size_t i = 0; i < COUNT_OF(blocks); i++) {
                repeat(rig, TEMPORARY, 1);
                blocks[i] = rig_alloc(rig, LEAK, 1000);
                if (kind == 1)
                    rig_temporary(rig, LEAK, 1000000);
                if (kind == 0 && i % 16 == 0)
                    rig_mark(rig, "step");
            }
            for (size_t i = 0; i < COUNT_OF(blocks); i++)
                rig_free(rig, blocks[i]);
        }
        assert_true(rig_report(rig));
        assert_in_range(rig_finding(rig, LEAK)->growth->piled_bytes, kind == 1 ? 280000 : 300000,
                        300000);
        rig_close(rig);
    }
}

/* Causes are made from a report alone, which may have been merged from several. */
struct member {
    const struct frame *caller, *site, *keeper;
    enum growth_outcome outcome;
    enum kind kind;
    enum resource resource;
    const char *unit;
};

static struct report report;

static void add(struct member member, uint64_t bytes)
{
    struct finding *finding = ARENA_PUSH(&report.arena, report.findings);
    struct growth *growth = ARENA_NEW(&report.arena, struct growth);
    *growth = (struct growth){member.unit ?: "step", .outcome = member.outcome ?: GROWTH_GROWS,
                              .bytes = (double)bytes, .piled_bytes = bytes};
    *finding = (struct finding){
        .kind = member.kind ?: KIND_GROWTH, .resource = member.resource, .growth = growth};
    finding->trace.site = *ARENA_PUSH(&report.arena, finding->trace.stack) = member.site;
    if (member.caller)
        *ARENA_PUSH(&report.arena, finding->trace.stack) = member.caller;
    if (member.keeper)
        ARENA_PUSH(&report.arena, finding->held_by)->site = member.keeper;
}

static void clear(void)
{
    arena_free(&report.arena);
    report = (struct report){0};
}

#define NATIVE(name, number) (&(const struct frame){.file = (name), .line = (number), .mine = true})
#define PYTHON(number) \
    (&(const struct frame){.file = "a.py", .line = (number), .python = true, .mine = true})
#define BARE(number) (&(const struct frame){.offset = (number), .mine = true})

TEST(two_findings_are_one_cause_if_one_line_answers_for_both)
{
    const struct frame *one = NATIVE("a.c", 1), *two = NATIVE("a.c", 2), *outer = NATIVE("a.c", 9);
    const struct frame *start = &(const struct frame){.file = "start.c", .line = 1};
    const struct {
        struct member first, second;
        size_t causes;
    } rows[] = {
        {{outer, .site = one}, {outer, .site = two}, 1},
        {{start, .site = one}, {start, .site = two}, 2},
        {{BARE(5), .site = one}, {BARE(5), .site = two}, 2},
        {{.site = one}, {.site = NATIVE("b.c", 1)}, 2},
        {{.site = BARE(1)}, {.site = BARE(2)}, 2},
        {{.site = BARE(1)}, {.site = NATIVE("a.c", 0)}, 2},
        {{.site = NATIVE("a.c", 0)}, {.site = BARE(1)}, 2},
        {{.site = one}, {.site = PYTHON(1)}, 2},
        {{outer, .site = one}, {outer, .site = two, .unit = "epoch"}, 2},
        {{outer, .site = one}, {outer, .site = two, .outcome = GROWTH_RISING}, 1},
        {{outer, .site = one}, {outer, .site = two, .outcome = GROWTH_BOUNDED}, 2},
        {{outer, .site = one}, {outer, .site = two, .outcome = GROWTH_DROPPED}, 2},
        {{.site = one}, {.site = two, .kind = KIND_RETAINED}, 1},
        {{.site = PYTHON(1)}, {.site = PYTHON(2)}, 1},
        {{.site = PYTHON(1), .kind = KIND_LIVE}, {.site = PYTHON(2), .kind = KIND_LIVE}, 2},
        {{.site = PYTHON(1), .keeper = PYTHON(5)}, {.site = PYTHON(2), .keeper = PYTHON(6)}, 2},
        {{.site = PYTHON(1), .keeper = PYTHON(5)}, {.site = PYTHON(2)}, 1},
        {{.site = PYTHON(1)}, {.site = PYTHON(2), .keeper = PYTHON(5)}, 1},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        add(rows[i].first, 200);
        add(rows[i].second, 100);
        group_by_cause(&report);
        group_by_cause(&report); /* Those that have a cause keep it. */
        if (report.growth.groups.count != rows[i].causes)
            fail_msg("row %zu has %zu causes", i, report.growth.groups.count);
        clear();
    }
}

TEST(a_finding_with_no_keeper_goes_with_the_largest)
{
    add((struct member){.site = PYTHON(1), .keeper = PYTHON(5)}, 100);
    add((struct member){.site = PYTHON(2), .keeper = PYTHON(6)}, 300);
    add((struct member){.site = PYTHON(3)}, 200);
    group_by_cause(&report);
    assert_int_equal(report.findings.items[2].growth->group,
                     report.findings.items[1].growth->group);
    clear();
}

TEST(a_cause_lies_at_the_users_last_line_that_its_stacks_share)
{
    const struct frame *callers[] = {PYTHON(9),
                                     &(const struct frame){.file = "torch.py", .line = 9}, BARE(9)};
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        add((struct member){callers[i], .site = PYTHON(1)}, 200);
        add((struct member){callers[i], .site = PYTHON(2)}, 100);
        group_by_cause(&report);
        assert_int_equal(report.growth.groups.items[0].site->line, i == 0 ? 9 : 1);
        clear();
    }
}

TEST(a_range_of_addresses_counts_only_if_nothing_is_mapped)
{
    for (int is_mapped = 0; is_mapped < 2; is_mapped++) {
        add((struct member){.site = PYTHON(1), .resource = RESOURCE_ADDRESS_RANGE}, 200);
        add((struct member){.site = PYTHON(2),
                            .resource = is_mapped ? RESOURCE_MAPPED : RESOURCE_DEVICE},
            100);
        group_by_cause(&report);
        assert_int_equal(report.growth.groups.items[0].bytes, is_mapped ? 100 : 300);
        clear();
    }
}

TEST(joined_growth_adds_the_rates_that_have_one_unit)
{
    struct series_rate rates[] = {{"step", 1, 10}, {"batch", 1, 1}};
    const struct growth rising = {"epoch", .bytes = 5, .leads = true, .other_series = {rates, 2}};
    const struct growth grows = {"epoch", .conclusive = true, .bytes = 7,
                                 .other_series = {rates, 1}};
    const struct growth other = {"trial", .conclusive = true, .bytes = 100};
    const struct growth *sum = growth_join(&report.arena, &rising, &grows);
    assert_true(sum->conclusive && sum->leads && sum->bytes == 12);
    assert_true(sum->other_series.count == 1 && sum->other_series.items[0].bytes == 20);
    sum = growth_join(&report.arena, &grows, &rising);
    assert_true(sum->conclusive && sum->leads);
    assert_true(growth_join(&report.arena, &grows, &other)->bytes == 7);
    assert_true(growth_join(&report.arena, &rising, &other)->bytes == 100);
    assert_true(growth_join(&report.arena, &rising, &(struct growth){"trial", .bytes = 9})->bytes ==
                5);
    clear();
}

TEST(growth_that_was_read_with_no_unit_has_no_cause_and_no_sum)
{
    add((struct member){.site = PYTHON(1)}, 100);
    struct series_rate rates[] = {{"step", 1, 10}, {NULL, 1, 1}};
    const struct growth epoch = {"epoch", .other_series = {rates, 2}};
    assert_true(growth_join(&report.arena, &epoch, &epoch)->other_series.items[0].bytes == 20);
    struct growth bare = {.bytes = 5};
    report.findings.items[0].growth = &bare;
    group_by_cause(&report);
    assert_int_equal(report.growth.groups.count, 0);
    assert_true(growth_join(&report.arena, &bare, &bare)->bytes == 5);
    clear();
}

TEST(the_warm_up_is_not_among_the_iterations_that_were_judged)
{
    struct rig *rig = leak_ten_times(false);
    assert_true(rig_report(rig));
    assert_int_equal(rig_finding(rig, LEAK)->growth->iterations, 9);
    rig_close(rig);
}

TEST(the_forecast_is_in_the_unit_of_a_later_pile_if_that_is_larger)
{
    struct rig *rig = leak_ten_times(false);
    for (int pass = 0; pass < 300; pass++)
        rig_alloc(rig, OTHER, 1000);
    rig_option(rig, OPT_gpu_memory, "1000000");
    assert_string_equal(forecast_of(rig)->unit, UNNAMED_LOOP);
    rig_close(rig);
}

TEST(a_cause_lies_no_deeper_than_its_shortest_stack)
{
    const struct frame *frames[] = {PYTHON(1), PYTHON(9)};
    add((struct member){frames[1], .site = frames[0]}, 200);
    add((struct member){.site = frames[1]}, 100);
    report.findings.items[1].trace.stack.items = &frames[1];
    group_by_cause(&report);
    assert_int_equal(report.growth.groups.items[0].site->line, 9);
    clear();
}

TEST(a_run_within_one_tick_of_the_clock_has_no_rate_in_time)
{
    struct rig *rig = rig_open();
    for (int step = 0; step < 10; step++) {
        rig_alloc(rig, LEAK, 1000);
        rig->time = 0;
        rig_mark(rig, "step");
    }
    assert_rate(rig, LEAK, "step", 1000);
    assert_true(rig_finding(rig, LEAK)->growth->bytes_per_second == 0);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_forecast_takes_the_least_room_that_is_known),
        cmocka_unit_test(the_forecast_adds_up_what_grows_on_the_device_in_the_largest_piles_unit),
        cmocka_unit_test(what_is_only_still_rising_has_a_forecast_if_it_leaks),
        cmocka_unit_test(a_failure_ends_the_forecast_only_if_it_ended_the_process_on_that_device),
        cmocka_unit_test(a_pool_keeps_what_it_needed_at_an_early_peak),
        cmocka_unit_test(what_is_vacant_in_an_arena_is_room),
        cmocka_unit_test(a_buffer_that_is_copied_to_grow_needs_room_for_two),
        cmocka_unit_test(the_pile_is_all_that_was_held_but_for_temporaries),
        cmocka_unit_test(two_findings_are_one_cause_if_one_line_answers_for_both),
        cmocka_unit_test(a_finding_with_no_keeper_goes_with_the_largest),
        cmocka_unit_test(a_cause_lies_at_the_users_last_line_that_its_stacks_share),
        cmocka_unit_test(a_range_of_addresses_counts_only_if_nothing_is_mapped),
        cmocka_unit_test(joined_growth_adds_the_rates_that_have_one_unit),
        cmocka_unit_test(growth_that_was_read_with_no_unit_has_no_cause_and_no_sum),
        cmocka_unit_test(the_warm_up_is_not_among_the_iterations_that_were_judged),
        cmocka_unit_test(the_forecast_is_in_the_unit_of_a_later_pile_if_that_is_larger),
        cmocka_unit_test(a_cause_lies_no_deeper_than_its_shortest_stack),
        cmocka_unit_test(a_run_within_one_tick_of_the_clock_has_no_rate_in_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
