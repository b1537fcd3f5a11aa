/* Policy on reports that are built by hand: files as people save them, suppressions, fingerprints
 * and baselines. */
#include "analysis/policy/fingerprint.h"
#include "analysis/policy/policy.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#define BYTES(literal) literal, sizeof(literal) - 1

static struct {
    struct report report;
    struct options options;
    struct policy policy;
    struct error error;
    char path[32];
} rig;

static void new_report(void)
{
    rig.report = (struct report){.arena = rig.report.arena};
    for (int pid = 1; pid <= 2; pid++)
        *ARENA_PUSH(&rig.report.arena, rig.report.processes) =
            (struct process){.pid = pid, .rank = -1, .used_cuda = true};
}

static int set_up(void **state)
{
    (void)state;
    memset(&rig, 0, sizeof rig);
    new_report();
    strcpy(rig.path, "policy.XXXXXX");
    return close(mkstemp(rig.path)) != 0 || !options_init(&rig.options);
}

static int tear_down(void **state)
{
    (void)state;
    arena_free(&rig.report.arena);
    options_free(&rig.options);
    return unlink(rig.path);
}

static void set(enum option_id id, const char *value)
{
    assert_true(options_set(&rig.options, id, value, FROM_FLAG, &rig.error));
}

/* Valid until the next one is added. */
static struct finding *leak(const char *function, uint32_t line, const char *source, uint64_t bytes)
{
    struct arena *arena = &rig.report.arena;
    struct frame *site = ARENA_NEW(arena, struct frame), *caller = ARENA_NEW(arena, struct frame);
    *site = (struct frame){function, "/src/net.cu", line, "app", .source = source};
    *caller = (struct frame){"main", "/src/main.cu", 12, "app", .mine = true};
    struct finding *finding = ARENA_PUSH(arena, rig.report.findings);
    *finding = (struct finding){.kind = KIND_LEAK, .count = 1, .bytes = bytes, .trace.site = site};
    *ARENA_PUSH(arena, finding->trace.stack) = site;
    *ARENA_PUSH(arena, finding->trace.stack) = caller;
    *ARENA_PUSH(arena, finding->shares) = (struct share){.count = 1, .bytes = bytes};
    return finding;
}

static void save(const char *bytes, size_t size)
{
    FILE *file = fopen(rig.path, "wb");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
}

static bool load(void)
{
    return policy_load(&rig.policy, &rig.report.arena, &rig.options, &rig.error);
}

/* Returns the bytes that fail. */
static uint64_t judge(void)
{
    if (!load())
        fail_msg("%s", rig.error.message);
    policy_apply(&rig.policy, &rig.report);
    uint64_t bytes = 0;
    EACH (finding, rig.report.findings)
        bytes += finding->failing ? finding->bytes : 0;
    return bytes;
}

static uint64_t judge_with(const char *text)
{
    save(text, strlen(text));
    return judge();
}

static void expect_error(const char *text, const char *line, const char *words)
{
    save(text, strlen(text));
    assert_false(load());
    const char *place = arena_printf(&rig.report.arena, "%s:%s: ", rig.path, line);
    if (!strstr(rig.error.message, place) || !strstr(rig.error.message, words))
        fail_msg("'%s' gave: %s", text, rig.error.message);
}

static void test_files_as_people_save_them(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
    } files[] = {
        {BYTES("leak:^f\xc3\xa9$\n")},
        {BYTES("leak:^f\xc3\xa9$")},
        {BYTES("# note\r\n\r\nleak:^f\xc3\xa9$\r\n")},
        {BYTES("# note\rleak:^f\xc3\xa9$\r")},
        {BYTES("\xef\xbb\xbfleak:^f\xc3\xa9$\n")},
        {BYTES("# joined\n\xef\xbb\xbfleak:^f\xc3\xa9$\n")},
        {BYTES(" \tLEAK : ^f\xc3\xa9$ \t # why\n \n")},
        {BYTES("leak:^f\xc3\xa9$\xc2\xa0max=1k\xc2\xa0\n")},
        {BYTES("\xff\xfel\0e\0a\0k\0:\0^\0f\0\xe9\0$\0\r\0\n\0")},
        {BYTES("\xfe\xff\0l\0e\0a\0k\0:\0^\0f\0\xe9\0$")},
    };
    set(OPT_suppressions, rig.path);
    leak("f\xc3\xa9", 1, NULL, 1);
    leak("other", 2, NULL, 2);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        save(files[i].bytes, files[i].size);
        if (judge() != 2)
            fail_msg("file %zu was misread", i);
    }
    leak("\xf0\x9f\x90\x8d", 3, NULL, 4);
    save(BYTES("\xff\xfe*\0:\0\x3d\xd8\x0d\xdc"));
    assert_int_equal(judge(), 3);
}

static void test_a_file_that_cannot_be_decoded_is_refused_with_the_cause(void **state)
{
    (void)state;
    set(OPT_suppressions, rig.path);
    save(BYTES("l\0e\0a\0k\0:\0f\0"));
    assert_false(load());
    assert_non_null(strstr(rig.error.message, "nor UTF-16 with a byte-order mark"));
    save(BYTES("\xff\xfe*\0:\0f\0\n"));
    assert_false(load());
    assert_non_null(strstr(rig.error.message, "not valid UTF-16 at byte 8"));
}

static void test_bad_suppressions_name_their_line(void **state)
{
    (void)state;
    set(OPT_suppressions, rig.path);
    expect_error("\r\n# note\r\nmake_cache\r\n", "3", "expected KIND:PATTERN");
    expect_error("Net::forward", "1", "expected KIND:PATTERN");
    expect_error("leak:a\nleaks:b", "2", "did you mean leak?");
    expect_error("leak:", "1", "empty");
    expect_error("leak: # later", "1", "empty");
    expect_error("leak:^$", "1", "empty");
    expect_error("leak: max=1M", "1", "empty");
    expect_error("leak:max=1M", "1", "max=SIZE");
    expect_error("leak:f max=lots", "1", "'lots' is not a size");
    expect_error("leak:f max=", "1", "is not a size");
    expect_error("leak:f max=-1", "1", "is not a size");
    expect_error("leak:f max=1,5G", "1", "is not a size");
    expect_error("leak:f count=1.5", "1", "is not a whole number");
    expect_error("leak:f maks=1M", "1", "did you mean max?");
    expect_error("leak:f max=1 max=2", "1", "twice");
    expect_error("leak:f 64 MiB", "1", "max=SIZE");
    expect_error("leak:f max 64M", "1", "max=SIZE");
    expect_error("leak:f max:64M", "1", "max=SIZE");
    expect_error("leak:f,max=64M,count=x", "1", "is not a whole number");
    save(BYTES("leak:a\nleak:\0b"));
    assert_false(load());
    assert_non_null(strstr(rig.error.message, ":2: "));
}

static void test_patterns(void **state)
{
    (void)state;
    set(OPT_suppressions, rig.path);
    leak("Net::forward", 41, NULL, 1);
    leak("Buffer::operator=", 410, NULL, 2);
    leak("train::{lambda()#1}::operator()", 7, NULL, 4);
    leak("operator new", 8, NULL, 8);
    assert_int_equal(judge_with("leak:forward"), 14);
    assert_int_equal(judge_with("leak:^forward"), 15);
    assert_int_equal(judge_with("leak:^Net::*d$"), 14);
    assert_int_equal(judge_with("leak:Buffer::operator= count=1"), 13);
    assert_int_equal(judge_with("leak:{lambda()#1}"), 11);
    assert_int_equal(judge_with("leak:operator new"), 7);
    assert_int_equal(judge_with("leak:net.cu:41"), 14);
    assert_int_equal(judge_with("leak:^main.cu$"), 0);
    assert_int_equal(judge_with("double_free:*\ngrowth:main"), 15);
}

static void test_each_of_many_patterns_finds_its_own_function(void **state)
{
    (void)state;
    set(OPT_suppressions, rig.path);
    const char *text = "";
    for (uint32_t i = 0; i < 400; i++) {
        const char *forms[] = {"^layer%u_init$", "*r%u_i*t", "layer%u_init(int)", "net.cu:1%03u"};
        leak(arena_printf(&rig.report.arena, "layer%u_init", i), 1000 + i, NULL, i % 5 ? 1000 : 1);
        if (i % 5)
            text = arena_printf(&rig.report.arena, "%sleak:%s\n", text,
                                arena_printf(&rig.report.arena, forms[i % 4], i));
    }
    assert_int_equal(judge_with(text), 80);
    EACH (use, rig.report.suppressions)
        assert_int_equal(use->findings, 1);
}

static void test_limits_are_on_all_that_a_rule_matches_in_one_process(void **state)
{
    (void)state;
    set(OPT_suppressions, rig.path);
    leak("cache", 1, NULL, 1 << 29);
    struct finding *second = leak("cache", 2, NULL, 1 << 30);
    *ARENA_PUSH(&rig.report.arena, second->shares) =
        (struct share){.process = 1, .count = 1, .bytes = 1 << 30};
    static const char *const enough[] = {"max=1.5gb", "MAX = 1536 MiB", "count=2 max=1536M",
                                         "max=2G, count=2"};
    static const char *const too_little[] = {"max=1535M", "count=1", "count=2 max=1G", "max=0"};
    for (size_t i = 0; i < COUNT_OF(enough); i++) {
        assert_int_equal(judge_with(arena_printf(&rig.report.arena, "leak:cache %s", enough[i])),
                         0);
        assert_false(rig.report.suppressions.items->exceeded);
        assert_int_equal(
            judge_with(arena_printf(&rig.report.arena, "leak:cache %s", too_little[i])), 3 << 29);
        assert_true(rig.report.suppressions.items->exceeded);
    }
}

static void test_generated_rules_are_read_back(void **state)
{
    (void)state;
    leak("a #b", 1, NULL, 1);
    leak("f max=1", 2, NULL, 1);
    leak("line\nleak:*", 3, NULL, 1);
    leak("Array<int, 4> 2", 4, NULL, 1);
    leak("main", 5, NULL, 1);
    leak(NULL, 6, NULL, 1);
    judge();
    FILE *file = fopen(rig.path, "w");
    suppressions_generate(file, &rig.report, NULL);
    fclose(file);
    set(OPT_suppressions, rig.path);
    leak("later", 50, NULL, 64);
    assert_int_equal(judge(), 64);
}

static const char *print_of(const char *function)
{
    return fingerprint_of(&rig.report.arena, leak(function, 1, NULL, 1));
}

static void test_fingerprints(void **state)
{
    (void)state;
    /* Users' baselines hold this value. */
    assert_string_equal(print_of("Net::forward"), "f498e688c8");
    static const char *const same[][2] = {
        {"name", "name[abi:cxx11]"},
        {"Pool<long int, 4>::get<A<B> >", "Pool<long, 4u>::get<A<B>>"},
        {"main::{lambda()#1}::operator()", "main::{lambda()#2}::operator()"},
    };
    static const char *const different[][2] = {
        {"Net::forward", "Net::backward"},
        {"main.load", "main.step"},
        {"A::operator<<", "A::operator<"},
        {"A::operator[]", "A::operator()"},
        {"Pool<int>::get", "Pool<int>::put"},
        {"main::{lambda(...)#1}::a", "main::{lambda(...)#1}::b"},
    };
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_string_equal(print_of(same[i][0]), print_of(same[i][1]));
        assert_string_not_equal(print_of(different[i][0]), print_of(different[i][1]));
    }
    struct finding *pinned = leak("f", 1, NULL, 1);
    pinned->resource = RESOURCE_PINNED;
    const char *of_pinned = fingerprint_of(&rig.report.arena, pinned);
    assert_string_not_equal(of_pinned, print_of("f"));
}

/* Writes the report's findings as the baseline, and starts another report. */
static void adopt(void)
{
    judge();
    struct baseline baseline = baseline_of(&rig.report, &(struct baseline){0}, false);
    FILE *file = fopen(rig.path, "w");
    baseline_write(file, &baseline);
    fclose(file);
    set(OPT_baseline, rig.path);
    new_report();
}

static void test_the_new_line_of_a_function_is_told_by_its_source(void **state)
{
    (void)state;
    leak("f", 10, "cudaMalloc(&a, n); // #1", 1);
    adopt();
    leak("f", 10, "cudaMalloc(&b, n);", 1);
    leak("f", 20, "\t\tcudaMalloc(&a,  n); // #1\r", 2);
    leak("f", 20, "\t\tcudaMalloc(&a,  n); // #1\r", 4);
    assert_int_equal(judge(), 1);
    assert_int_equal(judge(), 1);
    assert_int_equal(rig.report.findings.items[0].notes.count, 1);
    assert_int_equal(rig.report.findings.items[1].excuse, EXCUSE_BASELINE);
}

static void test_without_source_it_is_told_by_its_size(void **state)
{
    (void)state;
    leak("f", 10, NULL, 4);
    leak("f", 11, NULL, 2);
    adopt();
    for (uint32_t i = 0; i < 3; i++)
        leak("f", 20 + i, NULL, 1U << i);
    assert_int_equal(judge(), 1);
}

static void test_a_leak_is_fixed_only_if_it_could_have_been_seen(void **state)
{
    (void)state;
    leak("f", 10, NULL, 4);
    adopt();
    judge();
    assert_int_equal(rig.report.fixed.count, 1);
    rig.report.processes.items[1].ended = ENDED_KILLED;
    set(OPT_allow_killed, "1");
    judge();
    assert_int_equal(rig.report.verdict, VERDICT_CLEAN);
    assert_int_equal(rig.report.fixed.count, 0);
}

static void test_baseline_syntax(void **state)
{
    (void)state;
    set(OPT_baseline, rig.path);
    set(OPT_baseline_sizes, "1");
    leak("Net::forward", 41, NULL, 2048);
    assert_int_equal(judge_with(""), 2048);
    assert_int_equal(judge_with("leak device f498e688c8"), 0);
    assert_int_equal(judge_with(" VERSION 1\r\n LEAK\tDevice  F498E688C8 bytes=2 KiB\r\n"), 0);
    assert_int_equal(judge_with("leak device f498e688c8 bytes=2K Callers=main"), 0);
    assert_int_equal(judge_with("leak device f498e688c8 GROWS callers=main count=1"), 0);
    assert_int_equal(judge_with("leak device f498e688c8 callers=load,run"), 2048);
    assert_int_equal(judge_with("leak device f498e688c8 bytes=2047"), 2048);
    assert_int_equal(judge_with("growth device f498e688c8"), 2048);
    expect_error("version 3", "1", "version 3");
    expect_error("version one", "1", "expected 'version 2'");
    expect_error("version 1\n<<<<<<< HEAD", "2", "merge conflict");
    expect_error("leak devise 0123456789", "1", "did you mean device?");
    expect_error("leak device 012345678", "1", "not a fingerprint");
    expect_error("leak device", "1", "not a fingerprint");
    expect_error("leak device 0123456789 f", "1", "not 'f'");
    expect_error("leak:make_cache", "1", "--suppressions");
}

static void test_what_never_fails_and_the_order(void **state)
{
    (void)state;
    static const struct growth unsure = {.conclusive = false};
    set(OPT_fail_on, "ALL");
    leak("library", 1, NULL, 64)->third_party = true;
    *leak("unsure", 2, NULL, 32) = (struct finding){KIND_GROWTH, .bytes = 32, .growth = &unsure};
    leak("small", 3, NULL, 2);
    leak("large", 4, NULL, 4);
    leak("twice", 5, NULL, 1)->kind = KIND_DOUBLE_FREE;
    assert_int_equal(judge(), 7);
    static const uint64_t order[] = {1, 4, 2, 64, 32};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        assert_int_equal(rig.report.findings.items[i].bytes, order[i]);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(test_files_as_people_save_them),
        TEST(test_a_file_that_cannot_be_decoded_is_refused_with_the_cause),
        TEST(test_bad_suppressions_name_their_line),
        TEST(test_patterns),
        TEST(test_each_of_many_patterns_finds_its_own_function),
        TEST(test_limits_are_on_all_that_a_rule_matches_in_one_process),
        TEST(test_generated_rules_are_read_back),
        TEST(test_fingerprints),
        TEST(test_the_new_line_of_a_function_is_told_by_its_source),
        TEST(test_without_source_it_is_told_by_its_size),
        TEST(test_a_leak_is_fixed_only_if_it_could_have_been_seen),
        TEST(test_baseline_syntax),
        TEST(test_what_never_fails_and_the_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
