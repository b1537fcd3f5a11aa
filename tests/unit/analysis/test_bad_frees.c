/* What a bad free's finding shows of the address's history. */
#include "staged_run.h"

#include <string.h>

static void expect_history(const struct finding *finding, const uint64_t *offsets, size_t count)
{
    assert_int_equal(finding->history.count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(finding->history.items[i].trace.site->offset, offsets[i]);
}

static void live_and_die(struct stage *stage, const char *alloc, const char *free)
{
    stage_alloc(stage, alloc, 0x1000, 64);
    stage_free(stage, free, 0x1000, FREE_DONE);
}

static void a_stale_free_shows_both_owners(void **state)
{
    live_and_die(*state, "app:1", "app:2");
    live_and_die(*state, "app:3", "app:4");
    stage_free(*state, "app:5", 0x1000, FREE_REJECTED);
    const struct finding *finding =
        only_finding(stage_report(*state, STATE_EXITED), KIND_DOUBLE_FREE);
    expect_history(finding, (uint64_t[]){1, 2, 3, 4, 5}, 5);
    assert_non_null(strstr(finding->hint, "--quarantine"));
}

static void one_function_that_frees_twice_needs_no_earlier_owner(void **state)
{
    live_and_die(*state, "app:1", "app:2");
    live_and_die(*state, "app:3", "app:4 app:40");
    stage_free(*state, "app:4 app:41", 0x1000, FREE_REJECTED);
    expect_history(only_finding(stage_report(*state, STATE_EXITED), KIND_DOUBLE_FREE),
                   (uint64_t[]){3, 4, 4}, 3);
}

static void a_loops_last_round_is_no_earlier_owner(void **state)
{
    live_and_die(*state, "app:1", "app:2");
    live_and_die(*state, "app:1", "app:2");
    stage_free(*state, "app:3", 0x1000, FREE_REJECTED);
    expect_history(only_finding(stage_report(*state, STATE_EXITED), KIND_DOUBLE_FREE),
                   (uint64_t[]){1, 2, 3}, 3);
}

static void a_librarys_block_is_no_earlier_owner(void **state)
{
    live_and_die(*state, "libcufft.so.12 app:1", "libcufft.so.12 app:2");
    live_and_die(*state, "app:3", "app:4");
    stage_free(*state, "app:5", 0x1000, FREE_REJECTED);
    expect_history(only_finding(stage_report(*state, STATE_EXITED), KIND_DOUBLE_FREE),
                   (uint64_t[]){3, 4, 5}, 3);
}

static void an_interior_pointer_names_its_block_which_is_no_leak(void **state)
{
    stage_alloc(*state, "app:1", 0x1000, 4096);
    stage_free(*state, "app:2", 0x1100, FREE_REJECTED);
    const struct report *report = stage_report(*state, STATE_EXITED);
    assert_int_equal(report->findings.count, 1);
    assert_non_null(
        strstr(only_finding(report, KIND_INVALID_FREE)->hint, "256 bytes into a block of 4 KiB"));
}

static void a_mismatch_names_the_function_in_the_callers_api(void **state)
{
    struct stage *stage = *state;
    stage->resource = RESOURCE_PINNED;
    stage_alloc(stage, "app:1", 0x1000, 64);
    stage->resource = RESOURCE_DEVICE;
    stage_free(stage, "libcudart.so.13 app:2", 0x1000, FREE_REJECTED);
    stage_free(stage, "app:3", 0x1000, FREE_REJECTED);
    const struct report *report = stage_report(stage, STATE_EXITED);
    assert_int_equal(report->findings.count, 2);
    assert_non_null(strstr(report->findings.items[0].hint, "cudaFreeHost"));
    assert_non_null(strstr(report->findings.items[1].hint, "cuMemFreeHost"));
}

static void only_a_librarys_own_late_free_is_third_party(void **state)
{
    stage_alloc(*state, "libcufft.so.12 app:1", 0x1000, 64);
    stage_alloc(*state, "libcufft.so.12 app:2", 0x2000, 64);
    stage_free(*state, "libcufft.so.12 libc.so.6 app:9 libc.so.6 app:1", 0x1000, FREE_TOO_LATE);
    stage_free(*state, "libcufft.so.12 app:8 libc.so.6 app:1", 0x2000, FREE_TOO_LATE);
    const struct report *report = stage_report(*state, STATE_EXITED);
    assert_int_equal(count_findings(report, KIND_FREE_AFTER_TEARDOWN), 2);
    assert_true(report->findings.items[0].third_party);
    assert_false(report->findings.items[1].third_party);
}

static void frees_after_a_fault_are_folded_into_it(void **state)
{
    struct stage *stage = *state;
    for (uint64_t i = 1; i <= 3; i++)
        stage_alloc(stage, "app:1", i << 12, 1024);
    struct call_facts call = stage_call(stage, "cuMemFree_v2", "app:2");
    ledger_fault(stage->ledger, &call, 0, 700);
    for (uint64_t i = 1; i <= 3; i++)
        stage_free(stage, "app:2", i << 12, FREE_FAULTED);
    const struct report *report = stage_report(stage, STATE_EXITED);
    const struct finding *fault = only_finding(report, KIND_CONTEXT_FAULT);
    assert_int_equal(report->findings.count, 1);
    assert_non_null(strstr(fault->hint, "compute-sanitizer"));
    assert_true(has_note(fault, "3 frees of 3 KiB"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(a_stale_free_shows_both_owners),
        STAGED_TEST(one_function_that_frees_twice_needs_no_earlier_owner),
        STAGED_TEST(a_loops_last_round_is_no_earlier_owner),
        STAGED_TEST(a_librarys_block_is_no_earlier_owner),
        STAGED_TEST(an_interior_pointer_names_its_block_which_is_no_leak),
        STAGED_TEST(a_mismatch_names_the_function_in_the_callers_api),
        STAGED_TEST(only_a_librarys_own_late_free_is_third_party),
        STAGED_TEST(frees_after_a_fault_are_folded_into_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
