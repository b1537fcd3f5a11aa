#include "ledger/internal.h"
#include "recording/reader.h"
#include "recording/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static struct writer writer;
static struct ledger *ledger;
static struct recording recording;

static int open_books(void **state)
{
    (void)state;
    return !writer_open(&writer, -1, "") || !(ledger = ledger_open(&writer));
}

static int close_books(void **state)
{
    (void)state;
    recording_close(&recording);
    ledger_close(ledger);
    writer_close(&writer);
    return 0;
}

static void read_books(void)
{
    struct error error;
    struct rec_header *copy = writer_copy(&writer);
    assert_true(recording_parse(&recording, "copy", copy, copy->size, &error));
    assert_int_equal(recording.damage, 0);
    munmap(copy, copy->size);
}

static struct call_facts at(uint64_t line)
{
    return (struct call_facts){"call", {ledger_stack(ledger, &line, 1, 0), 0}, 0, 1};
}

static void allocate(uint64_t line, uint64_t address, uint64_t size)
{
    struct new_block block = {{address, RESOURCE_DEVICE, 0}, size, .context = 1};
    ledger_expect(ledger, block.key);
    struct call_facts call = at(line);
    ledger_alloc(ledger, &call, &block);
}

static struct pending_free begin_free(uint64_t address)
{
    struct pending_free pending = {.call = at(1000), .key = {address, RESOURCE_DEVICE, 0}};
    ledger_free(ledger, &pending);
    return pending;
}

static enum kind release(uint64_t address, enum free_outcome outcome)
{
    struct pending_free pending = begin_free(address);
    return ledger_settle(ledger, &pending, outcome, outcome != FREE_DONE, 0).kind;
}

static uint64_t size_around(uint64_t address)
{
    uint32_t slot = range_around(ledger, address)->slot;
    return slot ? block_at(ledger, slot)->size : 0;
}

static void the_block_around_an_address_is_forgotten_when_freed(void **state)
{
    (void)state;
    const uint64_t start = 1 << 30, far = start + (5 << 20);
    allocate(1, start, 6 << 20);
    assert_int_equal(size_around(start + 8), 6 << 20);
    assert_int_equal(size_around(far), 6 << 20);
    release(start, FREE_DONE);
    allocate(2, start, 100);
    assert_int_equal(size_around(start + 200), 0);
    assert_int_equal(size_around(start + 8), 100);
    assert_int_equal(size_around(far), 0);
}

static void blocks_that_share_a_page_are_each_found_until_freed(void **state)
{
    (void)state;
    const uint64_t start = 1 << 30;
    for (uint64_t i = 0; i < 3; i++)
        allocate(1, start + i * 4096, 100 + i);
    for (uint64_t turn = 0; turn < 12; turn++)
        assert_int_equal(size_around(start + turn * turn % 3 * 4096), 100 + turn * turn % 3);
    for (uint64_t i = 0; i < 3; i++) {
        release(start + i * 4096, FREE_DONE);
        assert_int_equal(size_around(start + i * 4096), 0);
    }
}

static void free_one_of_three_filled_segments(bool fills_segment)
{
    uint32_t pool = ledger_pool(ledger, "framework", true);
    struct call_facts call = at(2);
    for (uint64_t start = 0x10000; start <= 0x30000; start += 0x10000) {
        allocate(1, start, 4096);
        struct block_key key = {start, RESOURCE_POOL_BLOCK, pool};
        ledger_alloc(ledger, &call, &(struct new_block){key, 4096, .fills_segment = fills_segment});
    }
    release(0x20000, FREE_DONE);
    for (uint64_t start = 0x10000; start <= 0x30000; start += 0x10000) {
        struct block_key key = {start, RESOURCE_POOL_BLOCK, pool};
        assert_int_equal(ledger_find(ledger, key, NULL, NULL), start != 0x20000);
    }
}

static void a_block_that_fills_its_segment_goes_with_that_one_alone(void **state)
{
    (void)state;
    free_one_of_three_filled_segments(true);
}

static void so_does_one_that_fills_it_by_chance(void **state)
{
    (void)state;
    free_one_of_three_filled_segments(false);
}

static void a_pool_that_is_cut_from_a_whole_segments_block_is_not_counted_twice(void **state)
{
    (void)state;
    struct call_facts call = at(2);
    allocate(1, 0x10000, 4096);
    struct block_key key = {0x10000, RESOURCE_POOL_BLOCK, ledger_pool(ledger, "outer", true)};
    ledger_alloc(ledger, &call,
                 &(struct new_block){key, 4096, .device = NO_DEVICE, .fills_segment = true});
    key.pool = ledger_pool(ledger, "inner", false);
    ledger_alloc(ledger, &call, &(struct new_block){key, 100, .device = NO_DEVICE});
    struct rec_totals totals = ledger_totals(ledger);
    assert_int_equal(totals.live[CLASS_POOLED].count, 2);
    assert_int_equal(totals.live[CLASS_POOLED].bytes, 4096);
    struct rec_account account;
    assert_true(ledger_find(ledger, key, NULL, &account));
    assert_int_equal(account.device, 0);
}

static void of_blocks_that_overlap_the_newest_is_found(void **state)
{
    (void)state;
    for (uint64_t start = 0x10000; start <= 0x200000; start += 0x10000) {
        allocate(1, start + 256, 100);
        allocate(2, start, 1000);
    }
    for (uint64_t start = 0x10000; start <= 0x200000; start += 0x10000)
        assert_int_equal(size_around(start + 300), 1000);
}

static struct block_key allocate_tensor(uint64_t address)
{
    struct block_key key = {address, RESOURCE_POOL_BLOCK, ledger_pool(ledger, "framework", true)};
    struct call_facts call = at(5);
    ledger_alloc(ledger, &call, &(struct new_block){key, .size = 1});
    return key;
}

static void a_frameworks_frees_push_out_no_history(void **state)
{
    (void)state;
    allocate(1, 0x1000, 100);
    release(0x1000, FREE_DONE);
    for (uint64_t i = 0; i < 40000; i++)
        ledger_free(ledger, &(struct pending_free){.key = allocate_tensor(0x2000 + i)});
    assert_int_equal(release(0x1000, FREE_REJECTED), KIND_DOUBLE_FREE);
}

/* As the blocks' entries leave the table, that of a segment which came after them may move. */
static void a_segment_takes_a_frameworks_blocks_with_it(void **state)
{
    (void)state;
    const uint64_t size = 4096;
    for (uint64_t start = size; start <= 100 * size; start += size) {
        for (uint64_t i = 1; i < 300; i++)
            allocate_tensor(start + i);
        allocate(1, start, size);
        allocate_tensor(start);
        assert_int_equal(release(start, FREE_DONE), KIND_COUNT);
        struct rec_totals totals = ledger_totals(ledger);
        assert_int_equal(totals.live[CLASS_GPU].count, 0);
        assert_int_equal(totals.live[CLASS_POOLED].count, 0);
        assert_int_equal(size_around(start), 0);
    }
}

static void each_account_keeps_its_share_of_the_peak(void **state)
{
    (void)state;
    allocate(1, 0x1000, 100);
    allocate(2, 0x2000, 200);
    release(0x2000, FREE_DONE);
    allocate(1, 0x3000, 50);
    allocate(3, 0x4000, 70);
    read_books();
    const uint64_t shares[] = {0, 100, 200, 0};
    assert_int_equal(recording_totals(&recording)->peak_bytes, 300);
    for (size_t i = 1; i <= 3; i++)
        assert_int_equal(
            rec_share_of_peak(&recording.accounts.items[i], recording_totals(&recording)).bytes,
            shares[i]);
}

static void a_refused_free_is_undone(void **state)
{
    (void)state;
    allocate(1, 0x1000, 100);
    assert_int_equal(release(0x1000, FREE_REFUSED), KIND_REFUSED_CALL);
    assert_int_equal(ledger_totals(ledger).live[CLASS_GPU].bytes, 100);
    assert_int_equal(release(0x1000, FREE_DONE), KIND_COUNT);
    assert_int_equal(ledger_totals(ledger).frees, 1);
}

static void two_frees_at_once_are_a_double_free_whichever_wins(void **state)
{
    (void)state;
    for (int first_wins = 0; first_wins < 2; first_wins++) {
        allocate(1, 0x1000, 100);
        struct pending_free frees[2];
        frees[0] = begin_free(0x1000);
        frees[1] = begin_free(0x1000);
        assert_int_equal(ledger_settle(ledger, &frees[!first_wins], FREE_DONE, 0, 0).kind,
                         KIND_COUNT);
        assert_int_equal(ledger_settle(ledger, &frees[first_wins], FREE_REJECTED, 1, 0).kind,
                         KIND_DOUBLE_FREE);
        assert_int_equal(ledger_totals(ledger).live[CLASS_GPU].count, 0);
    }
}

static void a_hot_loop_spares_histories_and_many_addresses_expire_them(void **state)
{
    (void)state;
    allocate(1, 0x1000, 100);
    release(0x1000, FREE_DONE);
    for (uint64_t step = 0; step < 2; step++) {
        for (uint64_t i = 0; i < 40000; i++) {
            allocate(2, 0x2000 + i * step, 1);
            release(0x2000 + i * step, FREE_DONE);
        }
        assert_int_equal(release(0x1000, FREE_REJECTED),
                         step ? KIND_INVALID_FREE : KIND_DOUBLE_FREE);
    }
    read_books();
    assert_int_equal(recording.bad_frees.items[2].flags, BAD_FREE_EXPIRED);
    assert_int_equal(recording.blocks.count, 2);
}

static void blocks_that_share_a_page_are_rounded_once(void **state)
{
    (void)state;
    const uint64_t page = 2 << 20;
    struct census census;
    allocate(1, page, 1000);
    allocate(1, page + 1024, 1000);
    allocate(1, 4 * page, 3 * page + 1);
    assert_true(ledger_census(ledger, 0, &census));
    assert_int_equal(census.bytes + census.rounding, 5 * page);
}

static void balance_samples_are_thinned_but_for_the_first_and_the_latest(void **state)
{
    (void)state;
    for (uint64_t n = 1; n <= 1001; n++)
        ledger_balance(ledger, &(struct rec_balance){.charged = n});
    read_books();
    uint64_t latest = 0;
    EACH (sample, recording.balances)
        latest = MAX(latest, sample->charged);
    assert_int_equal(recording.balances.count, 65);
    assert_int_equal(recording.balances.items[1].charged, 1);
    assert_int_equal(latest, 1001);
}

enum {
    THREADS = 4,
    ROUNDS = 3000
};
static atomic_int looks, bad_looks;

static void look_at_totals(void)
{
    const struct rec_totals *totals = writer_at(&writer, TABLE_TOTALS, 1);
    looks++;
    bad_looks += totals->allocations - totals->frees != totals->live[CLASS_GPU].count;
}

static void *churn(void *argument)
{
    uint64_t base = *(uint64_t *)argument;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        allocate(round % 7, base + round * 16, 10);
        if (round % 3 && release(base + round * 16, FREE_DONE) == KIND_COUNT && round % 100 == 1)
            release(base + round * 16, FREE_REJECTED);
        if (round % 50 == 0)
            ledger_mark(ledger, "step", round);
        if (round % 10 == 0)
            ledger_when_idle(ledger, look_at_totals);
    }
    return NULL;
}

static void threads_keep_exact_totals(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    uint64_t bases[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        bases[i] = (i + 1) << 32;
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &bases[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    read_books();
    assert_int_equal(recording_totals(&recording)->live[CLASS_GPU].bytes,
                     THREADS * ROUNDS / 3 * 10);
    assert_int_equal(recording_totals(&recording)->marks, THREADS * ROUNDS / 50);
    assert_int_equal(recording.bad_frees.items[1].amount.count, THREADS * ROUNDS / 150);
    assert_true(looks > 0 && bad_looks == 0);
}

#define WITH_LEDGER(test) cmocka_unit_test_setup_teardown(test, open_books, close_books)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_LEDGER(each_account_keeps_its_share_of_the_peak),
        WITH_LEDGER(the_block_around_an_address_is_forgotten_when_freed),
        WITH_LEDGER(blocks_that_share_a_page_are_each_found_until_freed),
        WITH_LEDGER(a_block_that_fills_its_segment_goes_with_that_one_alone),
        WITH_LEDGER(so_does_one_that_fills_it_by_chance),
        WITH_LEDGER(a_pool_that_is_cut_from_a_whole_segments_block_is_not_counted_twice),
        WITH_LEDGER(of_blocks_that_overlap_the_newest_is_found),
        WITH_LEDGER(a_frameworks_frees_push_out_no_history),
        WITH_LEDGER(a_segment_takes_a_frameworks_blocks_with_it),
        WITH_LEDGER(a_refused_free_is_undone),
        WITH_LEDGER(two_frees_at_once_are_a_double_free_whichever_wins),
        WITH_LEDGER(a_hot_loop_spares_histories_and_many_addresses_expire_them),
        WITH_LEDGER(blocks_that_share_a_page_are_rounded_once),
        WITH_LEDGER(balance_samples_are_thinned_but_for_the_first_and_the_latest),
        WITH_LEDGER(threads_keep_exact_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
