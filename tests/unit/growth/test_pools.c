/* Whether a pool's growth is put on its blocks or on its segments. */
#include "scripts.h"

#include <string.h>

static bool has_note(const struct rig *rig, const char *text)
{
    EACH (notice, rig->report.notices)
        if (strstr(notice->message, text))
            return true;
    return false;
}

/* Each step takes a segment for a block, which it keeps or frees. */
static struct rig *take_segments(bool is_framework, bool keeps_blocks, int marks)
{
    struct rig *rig = rig_open();
    rig->pool = ledger_pool(rig->ledger, "tensors", is_framework);
    for (int step = 0; step < 30; step++) {
        uint64_t block = rig_alloc_with_segment(rig, LEAK, 1000);
        if (!keeps_blocks)
            rig_free(rig, block);
        if (step >= 30 - marks)
            rig_mark(rig, "step");
    }
    return rig;
}

TEST(segments_are_judged_only_if_no_block_grows)
{
    for (int keeps_blocks = 0; keeps_blocks < 2; keeps_blocks++) {
        struct rig *rig = take_segments(false, keeps_blocks, 30);
        assert_rate(rig, LEAK, "step", keeps_blocks ? 1000 : 100000);
        rig_close(rig);
    }
}

TEST(one_pools_blocks_do_not_answer_for_anothers_segments)
{
    struct rig *rig = rig_open();
    uint32_t first = ledger_pool(rig->ledger, "first", false);
    uint32_t second = ledger_pool(rig->ledger, "second", false);
    for (int step = 0; step < 30; step++) {
        rig->pool = first;
        rig_alloc_with_segment(rig, OTHER, 7);
        rig->pool = second;
        rig_free(rig, rig_alloc_with_segment(rig, LEAK, 1000));
        rig_mark(rig, "step");
    }
    assert_rate(rig, LEAK, "step", 100000);
    assert_rate(rig, OTHER, "step", 7);
    rig_close(rig);
}

TEST(blocks_that_are_only_still_rising_do_not_answer_for_the_segments)
{
    struct rig *rig = take_segments(false, false, 30);
    for (int step = 0; step < 4; step++) {
        rig_free(rig, rig_alloc_with_segment(rig, LEAK, 1000));
        rig_alloc(rig, OTHER, 7);
        rig_mark(rig, "step");
    }
    assert_int_equal(rig_outcome(rig, OTHER), GROWTH_RISING);
    assert_rate(rig, LEAK, "step", 100000);
    rig_close(rig);
}

TEST(a_frameworks_cache_that_grows_alone_gets_a_note)
{
    const int marks[] = {30, 3, 0};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        struct rig *rig = take_segments(true, false, marks[i]);
        assert_int_equal(rig_outcome(rig, LEAK), GROWTH_NONE);
        assert_int_equal(has_note(rig, "the cache of the pool tensors grows by 97.7 KiB"), i == 0);
        rig_close(rig);
    }
}

TEST(a_cache_that_does_not_grow_gets_no_note)
{
    for (int segments = 0; segments <= 4; segments += 4) {
        struct rig *rig = rig_open();
        rig->pool = ledger_pool(rig->ledger, "tensors", true);
        for (int step = 0; step < 40; step++) {
            if (step >= 40 - segments)
                rig_free(rig, rig_alloc_with_segment(rig, LEAK, 1000));
            rig_mark(rig, "step");
        }
        assert_true(rig_report(rig));
        assert_false(has_note(rig, "the cache of the pool"));
        rig_close(rig);
    }
}

TEST(the_tensor_that_was_made_last_leads_its_cause)
{
    for (int kind = 0; kind < 3; kind++) {
        struct rig *rig = rig_open();
        rig->pool = ledger_pool(rig->ledger, "tensors", kind != 1);
        rig->flags = kind == 2 ? ACCOUNT_KEPT : 0;
        rig_alloc(rig, LEAK, 10);
        rig_alloc(rig, INNER, 10);
        for (int step = 0; step < 30; step++) {
            rig_alloc(rig, LEAK, 1000);
            rig_alloc(rig, OTHER, 1000);
            rig_alloc(rig, INNER, 10);
            rig_mark(rig, "step");
        }
        assert_true(rig_report(rig));
        assert_int_equal(rig_finding(rig, INNER)->growth->leads, kind == 0);
        assert_false(rig_finding(rig, LEAK)->growth->leads);
        assert_false(rig_finding(rig, OTHER)->growth->leads);
        if (kind == 0)
            assert_int_equal(rig->report.growth.groups.items[0].site->line, INNER);
        rig_close(rig);
    }
}

TEST(a_reserve_that_growth_has_inflated_is_not_kept_by_design)
{
    for (int grows = 0; grows < 2; grows++) {
        struct rig *rig = take_segments(true, grows, 30);
        rig->has_ended = true;
        assert_true(rig_report(rig));
        int inflated = 0;
        EACH (finding, rig->report.findings)
            inflated += finding->reason && strstr(finding->reason, "while its blocks grew");
        assert_int_equal(inflated, grows);
        rig_close(rig);
    }
}

TEST(only_a_pools_lines_are_summed_and_only_with_marks)
{
    for (int has_pool = 0; has_pool < 2; has_pool++) {
        struct rig *rig = rig_open();
        rig->pool = has_pool ? ledger_pool(rig->ledger, "arena", false) : 0;
        for (uint32_t line = 100; line < 140; line++) {
            repeat(rig, TEMPORARY, 1);
            rig_alloc(rig, line, 1900);
            if (!has_pool)
                rig_mark(rig, "cell");
        }
        assert_true(rig_report(rig));
        assert_int_equal(rig->report.growth.groups.count, 0);
        rig_close(rig);
    }
}

TEST(segments_that_are_kept_or_of_a_destroyed_pool_keep_their_reason)
{
    for (int is_kept = 0; is_kept < 2; is_kept++) {
        struct rig *rig = take_segments(true, true, 30);
        for (uint32_t i = 1; is_kept && i < writer_count(&rig->writer, TABLE_ACCOUNTS); i++) {
            struct rec_account *account = writer_at(&rig->writer, TABLE_ACCOUNTS, i);
            account->flags |= account->pool ? 0 : ACCOUNT_KEPT;
        }
        if (!is_kept)
            ((struct rec_pool *)writer_at(&rig->writer, TABLE_POOLS, 1))->is_destroyed = true;
        rig->has_ended = true;
        assert_true(rig_report(rig));
        EACH (finding, rig->report.findings)
            assert_false(finding->reason && strstr(finding->reason, "while its blocks grew"));
        rig_close(rig);
    }
}

TEST(a_cache_gets_no_note_from_the_few_marks_after_a_long_warm_up)
{
    struct rig *rig = rig_open();
    rig->pool = ledger_pool(rig->ledger, "tensors", true);
    for (int step = 0; step < 100; step++) {
        rig_free(rig, rig_alloc_with_segment(rig, LEAK, 1000));
        rig_mark(rig, "step");
    }
    rig_option(rig, OPT_warmup, "95");
    assert_true(rig_report(rig));
    assert_false(has_note(rig, "the cache of the pool"));
    rig_close(rig);
}

TEST(the_events_of_arrays_that_pile_up_are_no_second_cause)
{
    for (int each = 2; each <= 3; each++) {
        struct rig *rig = rig_open();
        uint32_t pool = ledger_pool(rig->ledger, "XLA", true);
        rig->resource = RESOURCE_EVENT;
        for (int step = 0; step < 300; step++) {
            rig->native = 0;
            rig->pool = pool;
            rig_alloc(rig, LEAK, 1000);
            rig->pool = 0;
            rig_native(rig, "xla_cuda_plugin.so:10");
            for (int event = 0; event < each; event++)
                rig_alloc(rig, OTHER, 0);
        }
        assert_int_equal(rig_outcome(rig, LEAK), GROWTH_GROWS);
        assert_int_equal(rig_outcome(rig, OTHER), each == 2 ? GROWTH_NONE : GROWTH_GROWS);
        rig_close(rig);
    }
}

static uint64_t take_with_limit(struct rig *rig, uint64_t limit)
{
    uint64_t block = rig_alloc(rig, LEAK, 1000);
    ledger_pool_limit(rig->ledger, (struct block_key){block, RESOURCE_POOL_BLOCK, rig->pool},
                      limit);
    return block;
}

TEST(a_limit_does_not_hold_for_the_live_blocks_of_another_allocator)
{
    struct rig *rig = rig_open();
    rig->pool = ledger_pool(rig->ledger, "RMM", true);
    rig_free(rig, take_with_limit(rig, 1 << 20));
    const struct rec_pool *pool = writer_at(&rig->writer, TABLE_POOLS, 1);
    take_with_limit(rig, 2 << 20);
    take_with_limit(rig, 2 << 20);
    assert_int_equal(pool->limit, 2 << 20);
    take_with_limit(rig, 1 << 20);
    take_with_limit(rig, 2 << 20);
    assert_int_equal(pool->limit, UINT64_MAX);
    rig_close(rig);
}

TEST(beside_jax_the_users_events_and_a_librarys_streams_still_grow)
{
    for (int is_users = 0; is_users < 2; is_users++) {
        struct rig *rig = rig_open();
        uint32_t pool = ledger_pool(rig->ledger, "XLA", true);
        rig->resource = is_users ? RESOURCE_EVENT : RESOURCE_STREAM;
        for (int step = 0; step < 300; step++) {
            rig->native = 0;
            rig->pool = pool;
            rig_alloc(rig, LEAK, 1000);
            rig->pool = 0;
            rig_native(rig, is_users ? "libmine.so:10" : "xla_cuda_plugin.so:10");
            rig_alloc(rig, OTHER, 0);
        }
        assert_true(rig_report(rig));
        size_t handles = 0;
        EACH (finding, rig->report.findings)
            handles += finding->resource == rig->resource && finding->growth;
        assert_int_equal(handles, 1);
        rig_close(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(segments_are_judged_only_if_no_block_grows),
        cmocka_unit_test(one_pools_blocks_do_not_answer_for_anothers_segments),
        cmocka_unit_test(blocks_that_are_only_still_rising_do_not_answer_for_the_segments),
        cmocka_unit_test(a_frameworks_cache_that_grows_alone_gets_a_note),
        cmocka_unit_test(a_cache_that_does_not_grow_gets_no_note),
        cmocka_unit_test(the_tensor_that_was_made_last_leads_its_cause),
        cmocka_unit_test(a_reserve_that_growth_has_inflated_is_not_kept_by_design),
        cmocka_unit_test(only_a_pools_lines_are_summed_and_only_with_marks),
        cmocka_unit_test(segments_that_are_kept_or_of_a_destroyed_pool_keep_their_reason),
        cmocka_unit_test(a_cache_gets_no_note_from_the_few_marks_after_a_long_warm_up),
        cmocka_unit_test(the_events_of_arrays_that_pile_up_are_no_second_cause),
        cmocka_unit_test(a_limit_does_not_hold_for_the_live_blocks_of_another_allocator),
        cmocka_unit_test(beside_jax_the_users_events_and_a_librarys_streams_still_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
