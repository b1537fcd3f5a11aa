/* Growth of programs that have no marks. */
#include "rig.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

enum line {
    LEAK = 1,
    TEMPORARY,
    INNER,
    OTHER
};

static void assert_rate(struct rig *rig, double count, double bytes)
{
    assert_true(rig_report(rig));
    struct series_rate rate = rig_rate(rig, LEAK);
    if (rate.count != count || rate.bytes != bytes)
        fail_msg("%g blocks and %g bytes each %s, not %g and %g", rate.count, rate.bytes,
                 rate.unit ?: "-", count, bytes);
    assert_string_equal(rate.unit, "call at loop.py:2");
}

static void assert_no_growth(struct rig *rig)
{
    assert_true(rig_report(rig));
    EACH (finding, rig->report.findings)
        assert_null(finding->growth);
}

static bool asks_for_marks(const struct rig *rig)
{
    EACH (notice, rig->report.notices)
        if (strstr(notice->message, "cumemtrace_mark"))
            return true;
    return false;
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

static void a_periodic_program_has_an_exact_rate_at_any_moment(void **state)
{
    (void)state;
    for (uint64_t layers = 1; layers <= 13; layers += 2) {
        struct rig *rig = rig_open();
        for (int epoch = 1; epoch <= 140; epoch++) {
            rig_temporary(rig, TEMPORARY, 64);
            for (uint64_t layer = 1; layer <= layers; layer++) {
                rig_alloc(rig, LEAK, 2 * layer);
                repeat(rig, INNER, 2);
                if (epoch >= 40 && (layer == layers || layer == 2) && epoch % 3 == 1)
                    assert_rate(rig, (double)layers, (double)(layers * (layers + 1)));
            }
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
    assert_rate(rig, 1, 1000);
    rig_close(rig);
}

static void the_first_iteration_may_allocate_more(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    rig_temporary(rig, TEMPORARY, 64);
    for (int i = 0; i < 7; i++)
        rig_alloc(rig, LEAK, 555);
    search(rig, 60);
    assert_rate(rig, 1, 1000);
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
    assert_in_range((uint64_t)(rig_finding(rig, LEAK)->growth->bytes_per_hour / 3600e3), 19, 20);
    rig_close(rig);
}

static void an_instant_gives_no_absurd_rate_an_hour(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    struct recording recording;
    search(rig, 50);
    rig_read(rig, &recording);
    EACH (account, recording.accounts)
        account->last_time = account->first_time + 1;
    assert_true(rig_analyse(rig, &recording));
    assert_true(rig_finding(rig, LEAK)->growth->bytes_per_hour < 2e9); /* 50 kB in 0.1 s */
    recording_close(&recording);
    rig_close(rig);
}

static void a_short_ending_does_not_hide_a_leak(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    search(rig, 100);
    repeat(rig, OTHER, 15);
    assert_rate(rig, 1, 1000);
    rig_close(rig);
}

static void a_rise_before_long_other_work_is_only_mentioned(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    search(rig, 100);
    repeat(rig, OTHER, 40);
    assert_no_growth(rig);
    assert_true(asks_for_marks(rig));
    rig_close(rig);
}

static void a_rise_that_stops_while_its_loop_goes_on_is_not_mentioned(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    search(rig, 100);
    repeat(rig, TEMPORARY, 40);
    assert_no_growth(rig);
    assert_false(asks_for_marks(rig));
    rig_close(rig);
}

static void a_rise_with_no_real_loop_is_not_conclusive(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (int layer = 0; layer < 200; layer++)
        rig_alloc(rig, LEAK, 1000);
    assert_true(rig_report(rig));
    assert_false(rig_finding(rig, LEAK)->growth->conclusive);
    assert_false(rig->report.trends.judged);
    repeat(rig, TEMPORARY, 40);
    assert_no_growth(rig);
    rig_close(rig);
}

static void ever_larger_temporaries_do_not_grow(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    for (uint64_t i = 1; i <= 100; i++) {
        uint64_t block = rig_alloc(rig, LEAK, 1000 * i);
        repeat(rig, TEMPORARY, 3);
        rig_free(rig, block);
    }
    assert_no_growth(rig);
    rig_close(rig);
}

static struct rig *script(int steps, int evaluations, uint32_t kept_in)
{
    struct rig *rig = rig_open();
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    rig->has_ended = true;
    for (int i = 0; i < steps + evaluations; i++) {
        uint32_t line = i < steps ? TEMPORARY : OTHER;
        repeat(rig, line, 1);
        repeat(rig, 10 + line, 9);
        if (line == kept_in)
            rig_alloc(rig, LEAK, 1000);
    }
    return rig;
}

static void a_training_loop_is_judged_but_not_the_evaluation_after_it(void **state)
{
    (void)state;
    struct rig *leaking = script(100, 30, TEMPORARY), *gathering = script(100, 30, OTHER);
    assert_rate(leaking, 1, 1000);
    assert_no_growth(gathering);
    assert_true(asks_for_marks(gathering));
    rig_close(leaking);
    rig_close(gathering);
}

static void the_layers_of_one_call_are_no_iterations(void **state)
{
    (void)state;
    struct rig *rig = script(0, 0, 0);
    rig->caller = 1; /* the stacks differ, the site does not */
    repeat(rig, LEAK, 1);
    for (int layer = 0; layer < 40; layer++) {
        rig->caller = 2;
        repeat(rig, LEAK, 1);
        rig->caller = 3;
        rig_alloc(rig, LEAK, 1000);
    }
    assert_no_growth(rig);
    rig_close(rig);
}

static sem_t worked;

static void *work(void *rig)
{
    repeat(rig, TEMPORARY, 10);
    rig_alloc(rig, LEAK, 1000);
    sem_post(&worked);
    return NULL;
}

static void a_buffer_for_each_worker_does_not_grow(void **state)
{
    (void)state;
    struct rig *rig = rig_open();
    pthread_t workers[8];
    sem_init(&worked, 0, 0);
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        assert_int_equal(pthread_create(&workers[i], NULL, work, rig), 0);
        sem_wait(&worked);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        pthread_join(workers[i], NULL);
    assert_no_growth(rig);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_periodic_program_has_an_exact_rate_at_any_moment),
        cmocka_unit_test(a_long_set_up_does_not_hide_a_short_loop),
        cmocka_unit_test(the_first_iteration_may_allocate_more),
        cmocka_unit_test(one_stack_may_be_both_the_loop_and_the_leak),
        cmocka_unit_test(an_instant_gives_no_absurd_rate_an_hour),
        cmocka_unit_test(a_short_ending_does_not_hide_a_leak),
        cmocka_unit_test(a_rise_before_long_other_work_is_only_mentioned),
        cmocka_unit_test(a_rise_that_stops_while_its_loop_goes_on_is_not_mentioned),
        cmocka_unit_test(a_rise_with_no_real_loop_is_not_conclusive),
        cmocka_unit_test(a_buffer_for_each_worker_does_not_grow),
        cmocka_unit_test(a_training_loop_is_judged_but_not_the_evaluation_after_it),
        cmocka_unit_test(the_layers_of_one_call_are_no_iterations),
        cmocka_unit_test(ever_larger_temporaries_do_not_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
