/* Pools, usage, failed allocations, copies, the balance sheet and notices. */
#include "analysis/memory/gaps.h"
#include "staged_run.h"

#include <string.h>

#define MIB (UINT64_C(1) << 20)

/* One segment has blocks at 0 and 2 MiB; the other is empty, and known only by its stack. */
static void fill_pool(struct stage *stage)
{
    stage_alloc(stage, "libc10_cuda.so python3.12 train.py:1", 16 * MIB, 4 * MIB);
    stage_alloc(stage, "libc10_cuda.so python3.12 train.py:2", 32 * MIB, 2 * MIB);
    stage->pool = ledger_pool(stage->ledger, "PyTorch", true);
    stage_alloc(stage, "libc10_cuda.so python3.12 train.py:3", 16 * MIB, MIB);
    stage_alloc(stage, "libc10_cuda.so python3.12 train.py:3", 18 * MIB, MIB);
}

static void no_byte_of_a_pool_counts_twice(void **state)
{
    fill_pool(*state);
    const struct report *report = stage_report(*state, STATE_EXITED);
    const struct process *process = report->processes.items;
    assert_int_equal(process->pools.count, 1);
    assert_int_equal(process->pools.items->reserved, 6 * MIB);
    assert_int_equal(process->pools.items->in_use, 2 * MIB);
    assert_int_equal(process->pools.items->cached, 4 * MIB);
    assert_int_equal(process->pools.items->largest_gap, 2 * MIB);
    uint64_t found = 0, live = 0, peak = 0;
    EACH (finding, report->findings)
        found += finding->bytes;
    EACH (usage, report->usage) {
        live += usage->live_bytes;
        peak += usage->peak_bytes;
    }
    assert_int_equal(count_findings(report, KIND_RETAINED), 3);
    assert_int_equal(found, 6 * MIB);
    assert_int_equal(live, 6 * MIB);
    assert_int_equal(peak, 6 * MIB);
}

static void a_pool_cut_from_a_tensor_adds_no_bytes(void **state)
{
    struct stage *stage = *state;
    fill_pool(stage);
    stage->pool = ledger_pool(stage->ledger, "inner", false);
    stage_alloc(stage, "app:1", 18 * MIB, 4096);
    const struct report *report = stage_report(stage, STATE_EXITED);
    uint64_t found = 0;
    EACH (finding, report->findings)
        found += finding->bytes;
    assert_int_equal(found, 6 * MIB);
    assert_int_equal(report->processes.items->pools.items[1].reserved, 2 * MIB); /* one stack's */
}

static void a_pool_seen_from_outside_comes_with_advice(void **state)
{
    stage_alloc(*state, "libc10_cuda.so app:1", 16 * MIB, 4 * MIB);
    const struct report *report = stage_report(*state, STATE_EXITED);
    const struct pool_use *pool = report->processes.items->pools.items;
    assert_true(pool->opaque && pool->advice);
    assert_int_equal(pool->reserved, 4 * MIB);
    assert_true(only_finding(report, KIND_RETAINED)->is_segment);
}

static void fail_to_allocate(struct stage *stage, uint32_t pool, uint64_t size)
{
    struct call_facts call =
        stage_call(stage, "cuMemAlloc_v2", "libc10_cuda.so python3.12 train.py:9");
    struct block_key key = {0, pool ? RESOURCE_POOL_BLOCK : RESOURCE_DEVICE, pool};
    ledger_failure(stage->ledger, &call,
                   &(struct failed_alloc){{.key = key, .size = size}, .total_bytes = 8 * MIB});
}

static void a_pools_failure_is_one_finding_with_its_holders(void **state)
{
    struct stage *stage = *state;
    fill_pool(stage);
    fail_to_allocate(stage, 0, 20 * MIB);
    fail_to_allocate(stage, stage->pool, 2 * MIB);
    const struct finding *finding =
        only_finding(stage_report(stage, STATE_EXITED), KIND_OUT_OF_MEMORY);
    assert_true(finding->oom->fragmented);
    assert_false(finding->oom->recovered);
    assert_non_null(strstr(finding->oom->explanation, "PyTorch had 4 MiB free"));
    uint64_t held = 0;
    EACH (holder, finding->oom->holders)
        held += holder->bytes;
    assert_int_equal(held, 6 * MIB);
}

static void copy_to_and_fro(struct stage *stage, const char *down, const char *up, uint64_t size,
                            int trips)
{
    for (int trip = 0; trip < trips; trip++) {
        struct call_facts there = stage_call(stage, "cuMemcpyDtoH_v2", down);
        ledger_copy(stage->ledger, &there, 0, NO_DEVICE, size);
        struct call_facts back = stage_call(stage, "cuMemcpyHtoD_v2", up);
        ledger_copy(stage->ledger, &back, NO_DEVICE, 0, size);
    }
}

static void ping_pong_takes_twenty_round_trips(void **state)
{
    copy_to_and_fro(*state, "app:1", "app:2", 100, 19);
    copy_to_and_fro(*state, "app:3", "app:4", 200, 20);
    const struct report *report = stage_report(*state, STATE_EXITED);
    const struct finding *finding = only_finding(report, KIND_PING_PONG);
    assert_int_equal(finding->count, 20);
    assert_int_equal(finding->trace.site->offset, 3);
    assert_int_equal(finding->return_trip->site->offset, 4);
    assert_int_equal(report->processes.items->copies.count, 4);
    assert_int_equal(report->processes.items->copies.items->bytes, 4000);
}

static const struct balance *balance_after(struct stage *stage, const uint64_t remainders[8])
{
    ledger_describe_device(stage->ledger, 0, "GPU", 1000 * MIB, 1000 * MIB);
    for (uint64_t i = 8; i-- > 0;)
        writer_append(&stage->writer, TABLE_BALANCES,
                      &(struct rec_balance){.time = i,
                                            .serial = 100 + i,
                                            .blocks = 10 * MIB,
                                            .context = 500 * MIB,
                                            .charged = (510 + remainders[i]) * MIB});
    return stage_report(stage, STATE_EXITED)->processes.items->devices.items->balance;
}

static void a_remainder_that_keeps_rising_is_told(void **state)
{
    const struct balance *balance = balance_after(*state, (uint64_t[]){0, 2, 4, 6, 8, 10, 12, 14});
    assert_int_equal(balance->remainder, 14 * MIB);
    assert_true(balance->remainder_grows);
    assert_non_null(notice_with(&((struct stage *)*state)->report, "keeps rising"));
}

static void a_remainder_that_rose_once_does_not_grow(void **state)
{
    assert_false(balance_after(*state, (uint64_t[]){0, 0, 0, 92, 92, 92, 92, 92})->remainder_grows);
}

static void what_a_recording_lacks_makes_it_incomplete(void **state)
{
    struct stage *stage = *state;
    ledger_note(stage->ledger, NOTE_UNSUPPORTED, "cudaProfilerStart");
    ledger_note(stage->ledger, NOTE_UNTRACED, "libdeep.so");
    ledger_note(stage->ledger, NOTE_UNKNOWN_PYTHON, "version 4.0");
    ledger_note(stage->ledger, NOTE_KERNEL_SKIPPED, NULL);
    const struct report *report = stage_report(stage, STATE_EXITED);
    assert_int_equal(report->notices.count, 3);
    assert_int_equal(notice_with(report, "cudaProfilerStart")->kind, NOTICE_INCOMPLETE);
    assert_int_equal(notice_with(report, "libdeep.so")->kind, NOTICE_INCOMPLETE);
    assert_int_equal(notice_with(report, "version 4.0")->kind, NOTICE_INCOMPLETE);
    assert_int_equal(report->processes.items->skipped_kernels, 1);
}

static void gaps_between_a_pools_blocks(void **state)
{
    (void)state;
    struct extent segments[] = {{200, 100}, {100, 100}}, blocks[] = {{240, 50}, {110, 40}};
    struct rec_pool_state apart = pool_measure(segments, 2, blocks, 2, false);
    assert_true(apart.reserved == 200 && apart.in_use == 90 && apart.largest_gap == 50);
    assert_int_equal(pool_measure(segments, 2, blocks, 2, true).largest_gap, 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaps_between_a_pools_blocks),
        STAGED_TEST(no_byte_of_a_pool_counts_twice),
        STAGED_TEST(a_pool_cut_from_a_tensor_adds_no_bytes),
        STAGED_TEST(a_pool_seen_from_outside_comes_with_advice),
        STAGED_TEST(a_pools_failure_is_one_finding_with_its_holders),
        STAGED_TEST(ping_pong_takes_twenty_round_trips),
        STAGED_TEST(a_remainder_that_keeps_rising_is_told),
        STAGED_TEST(a_remainder_that_rose_once_does_not_grow),
        STAGED_TEST(what_a_recording_lacks_makes_it_incomplete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
