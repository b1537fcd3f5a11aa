#include "ledger/addresses.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

enum {
    KEYS = 6000,
    SPACES = 3
};

static struct addresses table;

static int open_table(void **state)
{
    (void)state;
    return !addresses_open(&table);
}

static int close_table(void **state)
{
    (void)state;
    addresses_close(&table);
    return 0;
}

static struct address_key key_number(uint32_t number)
{
    return (struct address_key){1 + number / SPACES, number % SPACES};
}

static void assert_holds(const uint32_t *slots)
{
    size_t count = 0;
    for (uint32_t number = 0; number < KEYS; number++) {
        const struct address *entry = addresses_find(&table, key_number(number));
        assert_int_equal(entry != NULL, slots[number] != 0);
        assert_int_equal(entry ? entry->slot : 0, slots[number]);
        count += entry != NULL;
    }
    assert_int_equal(table.count, count);
}

/* The range of keys widens slowly, so each size of the table is worked at up to its fullest. */
static void it_agrees_with_an_array(void **state)
{
    (void)state;
    static uint32_t slots[KEYS];
    unsigned seed = 1;
    for (uint32_t step = 1; step < 50 * KEYS; step++) {
        uint32_t number = (uint32_t)rand_r(&seed) % (1 + step / 50);
        struct address *entry = addresses_get(&table, key_number(number));
        assert_int_equal(entry->slot, slots[number]);
        if (slots[number]) {
            addresses_remove(&table, entry);
            slots[number] = 0;
        } else {
            entry->slot = slots[number] = step;
        }
        if (step % 2000 == 0)
            assert_holds(slots);
    }
    assert_true(table.capacity > 4096);
}

static void addresses_that_come_and_go_take_no_room(void **state)
{
    (void)state;
    size_t capacity = table.capacity;
    for (uint32_t number = 0; number < 100000; number++)
        addresses_remove(&table, addresses_get(&table, key_number(number)));
    assert_int_equal(table.capacity, capacity);
}

static void address_zero_gets_no_entry(void **state)
{
    (void)state;
    assert_null(addresses_get(&table, (struct address_key){0, 0}));
    assert_null(addresses_find(&table, (struct address_key){0, 0}));
    assert_int_equal(table.count, 0);
}

static size_t longest_run(void)
{
    size_t longest = 0;
    for (size_t at = 0, run = 0; at < table.capacity; at++) {
        run = table.entries[at].key.address ? run + 1 : 0;
        longest = run > longest ? run : longest;
    }
    return longest;
}

/* Random keys give runs of about 40 at this load; one multiplication gives 121. */
static void no_stride_makes_long_runs(void **state)
{
    for (uint64_t stride = 512; stride <= 512 * 512; stride += 512) {
        for (uint64_t i = 0; i < 16384; i++)
            addresses_get(&table, (struct address_key){0x7f0000000000 + i * stride, 0});
        assert_in_range(longest_run(), 1, 100);
        assert_int_equal(close_table(state) || open_table(state), 0);
    }
}

#define WITH_TABLE(test) cmocka_unit_test_setup_teardown(test, open_table, close_table)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_TABLE(it_agrees_with_an_array),
        WITH_TABLE(addresses_that_come_and_go_take_no_room),
        WITH_TABLE(address_zero_gets_no_entry),
        WITH_TABLE(no_stride_makes_long_runs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
