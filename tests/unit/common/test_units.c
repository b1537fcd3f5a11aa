#include "common/units.h"
#include "common/util.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct example {
    const char *text;
    uint64_t value;
};

static void sizes_as_people_type_them(void **state)
{
    (void)state;
    static const struct example good[] = {{"0", 0},
                                          {"4096", 4096},
                                          {"64M", 64 << 20},
                                          {" 64 MiB ", 64 << 20},
                                          {"1.5gb", 3U << 29},
                                          {".5k", 512},
                                          {"12 bytes", 12},
                                          {"2TiB", UINT64_C(2) << 40}};
    static const char *const bad[] = {"",
                                      "M",
                                      "-1",
                                      "1.5",
                                      "1,5G",
                                      "1.2.3k",
                                      "64 MiB more",
                                      "64X",
                                      "1e3",
                                      "99999999999T",
                                      "999999999999999999999"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(parse_size(good[i].text, &value));
        assert_int_equal(value, good[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_size(bad[i], &value));
}

static void durations_as_people_type_them(void **state)
{
    (void)state;
    static const struct example milliseconds[] = {{"90", 90000},      {"500ms", 500},
                                                  {"10m", 600000},    {"1.5 H", 5400000},
                                                  {"1h30m", 5400000}, {"2 days", 172800000}};
    static const char *const bad[] = {"", "1h30", "5 5", "soon", "-1s", "1y"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(milliseconds); i++) {
        assert_true(parse_duration(milliseconds[i].text, &value));
        assert_int_equal(value, milliseconds[i].value * 1000000);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_duration(bad[i], &value));
}

static void sizes_as_people_read_them(void **state)
{
    (void)state;
    FILE *sizes = fopen(CMT_SOURCE_DIR "/tests/support/sizes.txt", "r");
    assert_non_null(sizes);
    size_t count = 0;
    for (char line[64], *text; fgets(line, sizeof line, sizes); count++) {
        line[strcspn(line, "\n")] = '\0';
        uint64_t bytes = strtoull(line, &text, 10);
        assert_string_equal(format_size(bytes).text, text + 1);
    }
    assert_true(count > 0);
    fclose(sizes);
    assert_string_equal(format_duration(90 * NS_PER_SECOND).text, "1.5 min");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_as_people_type_them),
        cmocka_unit_test(durations_as_people_type_them),
        cmocka_unit_test(sizes_as_people_read_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
