#include "render/escape.h"
#include "render/formats/repository.h"
#include "render/render.h"
#include "render/wording/phrase.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct arena arena;

static void hidden_characters_are_spelt_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Net::forward 층 trial#7", "Net::forward 층 trial#7"},
        {"a\033[2J\r\n\tb", "a\\x1b[2J\\x0d\\x0a b"},
        {"caf\xE9 \xC2\x9B \xE2\x80\xA8", "caf\\xe9 \\u009b \\u2028"},
        {" \t::error::x", "  \\x3a:error::x"},
        {"\xC2\xA0::error::x", "\xC2\xA0\\x3a:error::x"},
        {"a ##[error] ##vso[x] a##b", "a \\x23#[error] \\x23#vso[x] a##b"},
        {NULL, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(printable(&arena, cases[i][0]), cases[i][1]);
}

static void nouns_agree_with_their_numbers(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"epoch", "epochs"},
        {"batch", "batches"},
        {"query", "queries"},
        {"day", "days"},
        {"pass", "passes"},
        {"steps", "steps"},
        {"층", "층"},
        {"", ""},
        {"call at a.cu:2", "calls at a.cu:2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(plural(&arena, cases[i][0]), cases[i][1]);
    assert_string_equal(counted(&arena, 1, "block"), "1 block");
    assert_string_equal(counted(&arena, 0.02, "block"), "0.02 blocks");
    assert_string_equal(counted(&arena, 0.00002, "block"), "0.00002 blocks");
    assert_string_equal(counted(&arena, 1234567, "block"), "1234567 blocks");
}

static void a_sparkline_spans_the_values(void **state)
{
    (void)state;
    const uint64_t rising[] = {10, 11, 12, 13, 14, 15, 16, 17}, flat[] = {5, 5};
    assert_string_equal(sparkline(&arena, rising, 8, 16), "▁▂▃▄▅▆▇█");
    assert_string_equal(sparkline(&arena, rising, 8, 2), "▁█");
    assert_string_equal(sparkline(&arena, flat, 2, 8), "▁▁");
    assert_string_equal(sparkline(&arena, NULL, 0, 8), "");
}

static void paths_are_relative_only_inside_the_root(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"/repo", "/repo/build/..//src/./a.cu", "src/a.cu"},
        {"/repo/", "/repo/a.cu", "a.cu"},
        {"/repo", "/repository/a.cu", "/repository/a.cu"},
        {"/repo", "/repo/../../a.cu", "/a.cu"},
        {"/repo", "./x/../../a.cu", "../a.cu"},
        {"/", "/src/a.cu", "src/a.cu"},
        {NULL, "/src/a.cu", "/src/a.cu"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(repository_path(&arena, cases[i][0], cases[i][1]), cases[i][2]);
}

static void formats_are_found_by_name_and_extension(void **state)
{
    (void)state;
    struct error error;
    assert_string_equal(format_of_file("a.trace.json", &error)->name, "perfetto");
    assert_string_equal(format_of_file("trace.json", &error)->name, "json");
    assert_string_equal(format_of_file("A.HTML", &error)->name, "html");
    assert_null(format_of_file("a.htm", &error));
    assert_non_null(strstr(error.message, "'.html'"));
    assert_null(format_named("sariff", &error));
    assert_non_null(strstr(error.message, "'sarif'"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hidden_characters_are_spelt_out),
        cmocka_unit_test(nouns_agree_with_their_numbers),
        cmocka_unit_test(a_sparkline_spans_the_values),
        cmocka_unit_test(paths_are_relative_only_inside_the_root),
        cmocka_unit_test(formats_are_found_by_name_and_extension),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
