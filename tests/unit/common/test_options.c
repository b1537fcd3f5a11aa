#include "common/options/options.h"
#include "common/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>

static char complaint[1024];

static void complain(const char *message)
{
    snprintf(complaint, sizeof complaint, "%s", message);
}

static size_t read_one(struct options *options, const char *entry)
{
    assert_true(options_init(options));
    return options_read_environment(options, (char *[]){"PATH=/bin", (char *)entry, NULL},
                                    complain);
}

static void a_flag_beats_the_variable(void **state)
{
    (void)state;
    struct options options;
    struct error error;
    assert_int_equal(read_one(&options, "CUMEMTRACE_OUTPUT=a.json:b.html, c.txt"), 0);
    assert_int_equal(options.output.count, 3);
    assert_string_equal(options.output.items[2], "c.txt");
    assert_true(options_set(&options, OPT_output, "d,e.json", FROM_FLAG, &error));
    assert_true(options_set(&options, OPT_output, "f.json", FROM_FLAG, &error));
    assert_int_equal(options.output.count, 2);
    assert_string_equal(options.output.items[0], "d,e.json");
    options_free(&options);
}

static void lists_keep_what_belongs_to_an_item(void **state)
{
    (void)state;
    struct options options;
    read_one(&options, "CUMEMTRACE_ALLOC_FN=Pool<int, 4>::take,grab");
    assert_int_equal(options.alloc_fn.count, 2);
    assert_string_equal(options.alloc_fn.items[0], "Pool<int, 4>::take");
    options_free(&options);
    read_one(&options, "CUMEMTRACE_MINE=/a:b,c\n lead\n");
    assert_int_equal(options.mine.count, 2);
    assert_string_equal(options.mine.items[0], "/a:b,c");
    assert_string_equal(options.mine.items[1], " lead");
    options_free(&options);
}

static void signals_by_any_name(void **state)
{
    (void)state;
    struct options options;
    const char *entries[] = {"CUMEMTRACE_SIGNAL=sigusr2", "CUMEMTRACE_SIGNAL=1",
                             "CUMEMTRACE_SIGNAL=RTMIN+2", "CUMEMTRACE_SIGNAL=NONE",
                             "CUMEMTRACE_SIGNAL="};
    const int numbers[] = {SIGUSR2, SIGHUP, SIGRTMIN + 2, 0, SIGUSR1};
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(read_one(&options, entries[i]), 0);
        assert_int_equal(options.signal, numbers[i]);
        options_free(&options);
    }
}

static void mistakes_are_named_and_change_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"CUMEMTRACE_DEPHT=3", "CUMEMTRACE_DEPHT is not an option; did you mean CUMEMTRACE_DEPTH?"},
        {"CUMEMTRACE_depth=3", "CUMEMTRACE_depth is not an option; did you mean CUMEMTRACE_DEPTH?"},
        {"CUMEMTRACE_DEPTH=257", "CUMEMTRACE_DEPTH: '257' is not a number from 1 to 256"},
        {"CUMEMTRACE_QUIET=ture",
         "CUMEMTRACE_QUIET: 'ture' is neither 1 nor 0; did you mean true?"},
        {"CUMEMTRACE_SIGNAL=9", "CUMEMTRACE_SIGNAL: '9' is not a signal that can ask*"},
    };
    for (size_t i = 0; i < 5; i++) {
        struct options options;
        assert_int_equal(read_one(&options, cases[i][0]), 1);
        assert_true(pattern_matches(cases[i][1], complaint));
        assert_true(options.depth == 128 && !options.quiet && options.signal == SIGUSR1);
        options_free(&options);
    }
}

static void patterns(void **state)
{
    (void)state;
    assert_true(pattern_matches("cache", "make_cache_line"));
    assert_true(pattern_matches("^make*line$", "make_line_line"));
    assert_true(pattern_matches("*", "x"));
    assert_false(pattern_matches("^cache", "make_cache"));
    assert_false(pattern_matches("make$", "make_cache"));
    assert_false(pattern_matches("^ab*bc$", "abc"));
    assert_false(pattern_matches("*", ""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flag_beats_the_variable),
        cmocka_unit_test(lists_keep_what_belongs_to_an_item),
        cmocka_unit_test(signals_by_any_name),
        cmocka_unit_test(mistakes_are_named_and_change_nothing),
        cmocka_unit_test(patterns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
