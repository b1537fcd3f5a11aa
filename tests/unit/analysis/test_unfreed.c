/* Which kind an unfreed block is, whose frame is blamed, and what makes one finding. */
#include "staged_run.h"

#include <string.h>

#define TORCH "venv/site-packages/torch/"
#define FROM_PYTHON "python3.12 " TORCH "nn/linear.py:9 train.py:7"

static void a_block_leaks_at_the_users_frame(void **state)
{
    stage_alloc(*state, "libcudart.so.13:5 libcudart.so.13:6 app:10 libc.so.6 app:1", 0x1000, 100);
    stage_alloc(*state, "libcudart.so.13:7 app:10 libc.so.6 app:1", 0x2000, 20);
    const struct finding *leak = only_finding(stage_report(*state, STATE_EXITED), KIND_LEAK);
    assert_int_equal(leak->count, 2);
    assert_int_equal(leak->bytes, 120);
    assert_string_equal(leak->trace.call, "cudaMalloc");
    assert_int_equal(leak->trace.site->offset, 10);
    assert_int_equal(leak->trace.stack.count, 1);
}

static void a_killed_process_has_only_live_blocks(void **state)
{
    stage_alloc(*state, "app:10", 0x1000, 100);
    stage_alloc(*state, "libcublas.so.13 libtorch_cuda.so app:20", 0x2000, 100);
    const struct report *report = stage_report(*state, STATE_KILLED);
    assert_int_equal(report->findings.count, 2);
    assert_int_equal(count_findings(report, KIND_LIVE), 2);
}

static void handles_and_kept_blocks_are_retained(void **state)
{
    struct stage *stage = *state;
    stage->flags = ACCOUNT_KEPT;
    stage_alloc(stage, "app:10", 0x1000, 100);
    ledger_end_keep_scope(stage->ledger, stage_call(stage, "", "app:10").thread);
    stage->flags = 0;
    stage->resource = RESOURCE_EVENT;
    stage_alloc(stage, "app:20", 0x2000, 0);
    const struct report *report = stage_report(stage, STATE_EXITED);
    assert_int_equal(report->findings.count, 2);
    assert_int_equal(count_findings(report, KIND_RETAINED), 2);
}

static void a_frameworks_library_state_is_retained(void **state)
{
    stage_alloc(*state, "libcublas.so.13:3 libcublas.so.13:4 libtorch_cuda.so " FROM_PYTHON, 0x1000,
                64);
    const struct report *report = stage_report(*state, STATE_EXITED);
    assert_non_null(strstr(only_finding(report, KIND_RETAINED)->reason, "libcublas.so.13"));
    assert_null(notice_with(report, "libcublas"));
}

static void a_missing_library_is_no_silent_pass(void **state)
{
    stage_alloc(*state, "libcublas.so.13:3 app:10", 0x1000, 64);
    const struct notice *notice = notice_with(stage_report(*state, STATE_EXITED), "libcublas");
    assert_int_equal(notice->kind, NOTICE_INCOMPLETE);
}

static void a_tensor_at_the_interpreters_exit_is_retained(void **state)
{
    struct stage *stage = *state;
    stage->pool = ledger_pool(stage->ledger, "PyTorch", true);
    stage_alloc(stage, "libc10_cuda.so python3.12:1 " FROM_PYTHON, 0x1000, 512);
    stage_alloc(stage, "libc10_cuda.so python3.12:2 " FROM_PYTHON, 0x2000, 512);
    const struct finding *tensor = only_finding(stage_report(stage, STATE_EXITED), KIND_RETAINED);
    assert_int_equal(tensor->count, 2);
    assert_string_equal(tensor->trace.site->file, "/nowhere/train.py");
    assert_int_equal(tensor->trace.site->line, 7);
}

static void a_tensor_that_cpp_never_deleted_leaks(void **state)
{
    struct stage *stage = *state;
    stage->pool = ledger_pool(stage->ledger, "PyTorch", true);
    stage_alloc(stage, "libc10_cuda.so libtorch_cpu.so app:10", 0x1000, 512);
    const struct finding *leak = only_finding(stage_report(stage, STATE_EXITED), KIND_LEAK);
    assert_string_equal(leak->trace.site->module, "app");
}

static void a_native_leak_under_python_shows_both_stacks(void **state)
{
    stage_alloc(*state, "libcudart.so.13 libmine.so:10 libtorch_python.so " FROM_PYTHON, 0x1000,
                64);
    const struct trace *trace = &only_finding(stage_report(*state, STATE_EXITED), KIND_LEAK)->trace;
    assert_string_equal(trace->site->module, "libmine.so");
    assert_int_equal(trace->stack.count, 4);
    assert_true(trace->stack.items[3]->python && trace->stack.items[3]->mine);
    assert_false(trace->stack.items[2]->mine);
}

static void an_installed_extensions_leak_is_blamed_on_the_script(void **state)
{
    stage_alloc(*state, "libcudart.so.13 venv/site-packages/fast/core.so " FROM_PYTHON, 0x1000, 64);
    const struct finding *leak = only_finding(stage_report(*state, STATE_EXITED), KIND_LEAK);
    assert_int_equal(leak->trace.site->line, 7);
}

static void through_ctypes_the_python_caller_is_the_owner(void **state)
{
    stage_alloc(*state, "libffi.so.8 python3.12 train.py:3", 0x1000, 10);
    stage_alloc(*state,
                "libffi.so.8 python3.12 venv/site-packages/numba/cuda/driver.py:5 train.py:4",
                0x2000, 20);
    const struct report *report = stage_report(*state, STATE_EXITED);
    assert_int_equal(only_finding(report, KIND_LEAK)->bytes, 10);
    assert_true(
        has_note(only_finding(report, KIND_RETAINED), "NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT"));
}

static void mine_does_not_reach_into_a_virtual_environment(void **state)
{
    stage_option(*state, OPT_mine, "/nowhere");
    stage_option(*state, OPT_mine, "/nowhere/venv/site-packages/ours/");
    stage_alloc(*state,
                TORCH "lib/libtorch_cuda.so python3.12 " TORCH
                      "a.py:1 venv/site-packages/ours/b.py:2 train.py:3",
                0x1000, 10);
    const struct finding *finding = only_finding(stage_report(*state, STATE_EXITED), KIND_RETAINED);
    assert_int_equal(finding->trace.site->line, 2);
}

static void not_mine_moves_the_blame_but_hides_no_leak(void **state)
{
    stage_option(*state, OPT_not_mine, "vendor");
    stage_alloc(*state, "vendor/libx.so:5 vendored/liby.so:6 app:7", 0x1000, 10);
    const struct finding *leak = only_finding(stage_report(*state, STATE_EXITED), KIND_LEAK);
    assert_string_equal(leak->trace.site->module, "liby.so");
}

static void a_lost_block_shows_the_reset(void **state)
{
    stage_alloc(*state, "app:10", 0x1000, 100);
    stage_reset(*state, "libcudart.so.13 app:20");
    const struct finding *leak = only_finding(stage_report(*state, STATE_EXITED), KIND_LEAK);
    assert_int_equal(leak->cause, CAUSE_DEVICE_RESET);
    assert_int_equal(leak->history.count, 2);
    assert_string_equal(leak->history.items[1].trace.call, "cudaDeviceReset");
}

static void the_runtimes_release_at_exit_is_no_teardown(void **state)
{
    struct stage *stage = *state;
    stage_alloc(stage, "app:10", 0x1000, 100);
    struct call_facts call =
        stage_call(stage, "cuDevicePrimaryCtxRelease_v2", "libcudart.so.13 libc.so.6 app:1");
    ledger_end_context(stage->ledger, &call, 1, ledger_serial(stage->ledger),
                       CAUSE_CONTEXT_DESTROYED);
    const struct finding *leak = only_finding(stage_report(stage, STATE_EXITED), KIND_LEAK);
    assert_int_equal(leak->cause, CAUSE_NONE);
    assert_int_equal(leak->history.count, 1);
}

static void a_leak_shows_its_refused_free(void **state)
{
    stage_alloc(*state, "app:10", 0x1000, 100);
    stage_free(*state, "app:20", 0x1000, FREE_REFUSED);
    const struct finding *leak = only_finding(stage_report(*state, STATE_EXITED), KIND_LEAK);
    assert_int_equal(leak->history.items[1].trace.site->offset, 20);
    assert_non_null(strstr(leak->hint, "callback"));
}

static void a_leak_says_that_late_frees_went_unseen(void **state)
{
    struct stage *stage = *state;
    stage_alloc(stage, "app:10", 0x1000, 100);
    ledger_note(stage->ledger, NOTE_NO_LATE_NET, "CUPTI is not installed");
    const struct finding *leak = only_finding(stage_report(stage, STATE_EXITED), KIND_LEAK);
    assert_true(has_note(leak, "CUPTI is not installed"));
}

static void ranks_on_their_own_devices_share_a_finding(void **state)
{
    struct stage *stage = *state;
    stage_alloc(stage, "app:10", 0x1000, 100);
    stage_next_process(stage, STATE_EXITED);
    stage_next_process(stage, STATE_EXITED);
    stage->device = 2;
    stage_alloc(stage, "app:10", 0x1000, 700);
    const struct finding *leak = only_finding(stage_report(stage, STATE_EXITED), KIND_LEAK);
    assert_int_equal(leak->bytes, 800);
    assert_int_equal(leak->device, NO_DEVICE);
    assert_int_equal(leak->shares.count, 2);
    assert_int_equal(leak->shares.items[1].process, 2);
    assert_int_equal(leak->shares.items[1].bytes, 700);
}

static void what_grew_and_was_freed_in_the_end_is_growth(void **state)
{
    struct stage *stage = *state;
    for (uint64_t trial = 1; trial <= 10; trial++) {
        stage_alloc(stage, "app:10", trial << 12, 100);
        ledger_mark(stage->ledger, "trial", ++stage->time);
    }
    for (uint64_t trial = 1; trial <= 10; trial++)
        stage_free(stage, "app:20", trial << 12, FREE_DONE);
    const struct report *report = stage_report(stage, STATE_EXITED);
    assert_int_equal(report->findings.count, 1);
    assert_int_equal((int)only_finding(report, KIND_GROWTH)->growth->bytes, 100);
}

static void blocks_that_bad_frees_missed_are_no_growth_as_well(void **state)
{
    struct stage *stage = *state;
    for (uint64_t trial = 1; trial <= 10; trial++) {
        stage_alloc(stage, "app:10", trial << 12, 100);
        stage_free(stage, "app:20", (trial << 12) + 8, FREE_REJECTED);
        ledger_mark(stage->ledger, "trial", ++stage->time);
    }
    const struct report *report = stage_report(stage, STATE_EXITED);
    assert_int_equal(report->findings.count, 1);
    assert_int_equal(only_finding(report, KIND_INVALID_FREE)->count, 10);
}

static void a_handle_that_a_reset_ended_is_not_retained(void **state)
{
    struct stage *stage = *state;
    stage->resource = RESOURCE_STREAM;
    stage_alloc(stage, "app:10", 0x1000, 0);
    stage_reset(stage, "app:20");
    assert_int_equal(stage_report(stage, STATE_EXITED)->findings.count, 0);
}

static void blocks_are_listed_on_request(void **state)
{
    stage_option(*state, OPT_blocks, "1");
    stage_alloc(*state, "libcudart.so.13:1 app:10", 0x1000, 100);
    stage_alloc(*state, "libcudart.so.13:2 app:10", 0x2000, 200);
    const struct finding *live = only_finding(stage_report(*state, STATE_RUNNING), KIND_LIVE);
    assert_int_equal(live->blocks.count, 2);
    assert_int_equal(live->blocks.items[1].address, 0x2000);
    assert_int_equal(live->blocks.items[1].size, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED_TEST(a_block_leaks_at_the_users_frame),
        STAGED_TEST(a_killed_process_has_only_live_blocks),
        STAGED_TEST(handles_and_kept_blocks_are_retained),
        STAGED_TEST(a_frameworks_library_state_is_retained),
        STAGED_TEST(a_missing_library_is_no_silent_pass),
        STAGED_TEST(a_tensor_at_the_interpreters_exit_is_retained),
        STAGED_TEST(a_tensor_that_cpp_never_deleted_leaks),
        STAGED_TEST(a_native_leak_under_python_shows_both_stacks),
        STAGED_TEST(an_installed_extensions_leak_is_blamed_on_the_script),
        STAGED_TEST(through_ctypes_the_python_caller_is_the_owner),
        STAGED_TEST(mine_does_not_reach_into_a_virtual_environment),
        STAGED_TEST(not_mine_moves_the_blame_but_hides_no_leak),
        STAGED_TEST(a_lost_block_shows_the_reset),
        STAGED_TEST(the_runtimes_release_at_exit_is_no_teardown),
        STAGED_TEST(a_leak_shows_its_refused_free),
        STAGED_TEST(a_leak_says_that_late_frees_went_unseen),
        STAGED_TEST(ranks_on_their_own_devices_share_a_finding),
        STAGED_TEST(what_grew_and_was_freed_in_the_end_is_growth),
        STAGED_TEST(blocks_that_bad_frees_missed_are_no_growth_as_well),
        STAGED_TEST(a_handle_that_a_reset_ended_is_not_retained),
        STAGED_TEST(blocks_are_listed_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
