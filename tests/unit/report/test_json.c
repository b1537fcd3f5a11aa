#include "report/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define EXAMPLE CMT_SOURCE_DIR "/tests/reports/everything.json"
#define WITH(members) \
    "{\"schema\": 1, \"verdict\": \"clean\", \"processes\": [{\"pid\": 7}], " members "}"
#define LEAK(members) WITH("\"findings\": [{\"kind\": \"leak\", " members "}]")

static char *written(const struct report *report, void (*write)(FILE *, const struct report *))
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    write(out, report);
    fclose(out);
    return text;
}

static struct report parsed(const char *text)
{
    struct report report = {0};
    struct error error;
    if (!report_parse_json(&report, "r.json", text, strlen(text), &error))
        fail_msg("%s", error.message);
    return report;
}

static struct report after_trip(const struct report *report)
{
    char *text = written(report, report_write_json);
    struct report copy = parsed(text);
    free(text);
    return copy;
}

static void every_field_survives_a_trip(void **state)
{
    (void)state;
    json_t *before = json_load_file(EXAMPLE, 0, NULL);
    char *text = json_dumps(before, 0);
    struct report first = parsed(text), second = after_trip(&first);
    char *packed = written(&second, report_write_packed_json);
    json_t *after = json_loads(packed, 0, NULL);
    assert_true(json_equal(before, after));
    assert_ptr_equal(second.findings.items->trace.site, second.usage.items->trace.stack.items[0]);
    json_decref(before);
    json_decref(after);
    free(text);
    free(packed);
    arena_free(&first.arena);
    arena_free(&second.arena);
}

static void any_bytes_and_any_size_survive_a_trip(void **state)
{
    (void)state;
    const char *texts[] = {"caf\xE9",          "\xC0\xAF",     "\xED\xA0\x80",
                           "\xF4\x90\x80\x80", "cut \xE2\x82", "\xEE\xBE\x80 is a stand-in",
                           "\x01\"\\\n",       "층 😀",         ""};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct finding finding = {.hint = texts[i], .bytes = UINT64_MAX, .count = INT64_MAX};
        struct report copy = after_trip(&(struct report){.findings = {&finding, 1}});
        assert_string_equal(copy.findings.items->hint, texts[i]);
        assert_int_equal(copy.findings.items->bytes, UINT64_MAX);
        assert_int_equal(copy.findings.items->count, INT64_MAX);
        arena_free(&copy.arena);
    }
}

static void a_sparse_report_with_a_bom_and_new_fields_is_read(void **state)
{
    (void)state;
    struct report report = parsed("\xEF\xBB\xBF" LEAK(
        "\"bytes\": 1e3, \"pids\": [7], \"site\": {}, \"new\": [{\"a\": \"]\\\"\"}]") "\r\n");
    const struct finding *leak = report.findings.items;
    assert_int_equal(leak->device, NO_DEVICE);
    assert_int_equal(report.processes.items->rank, -1);
    assert_int_equal(leak->shares.count, 1);
    assert_int_equal(leak->shares.items->bytes, 1000);
    arena_free(&report.arena);
}

static void assert_rejected(const char *text, size_t size, const char *cause)
{
    struct report report = {0};
    struct error error;
    char *exact = memcpy(malloc(MAX(size, 1)), text, size); /* so that an overrun shows */
    assert_false(report_parse_json(&report, "r.json", exact, size, &error));
    if (!strstr(error.message, cause) || !strstr(error.message, "r.json"))
        fail_msg("'%s' does not say '%s'", error.message, cause);
    free(exact);
    arena_free(&report.arena);
}

static void bad_input_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {" \n", "is empty"},
        {"[1]", "not a JSON report"},
        {"{}", "not a cumemtrace report"},
        {"{\"schema\": 2, \"verdict\": 5}", "newer cumemtrace (schema 2"},
        {"{\"schema\": 1}", "\"verdict\" is missing"},
        {WITH("\"other\": 0"), "\"findings\" is missing"},
        {WITH("\"findings\": {}"), "is not a list"},
        {WITH("\"findings\": [3]"), "other than an object"},
        {WITH("\"findings\": [],"), "not valid JSON"},
        {WITH("\"findings\": []") " {}", "not valid JSON"},
        {WITH("\"findings\": [\n\n{\"kind\": \"puddle\"}]"),
         "r.json:3: not a valid report: \"kind\""},
        {LEAK("\n\"count\": tru"), "r.json:2: not valid JSON"},
        {LEAK("\"bytes\": -1"), "\"bytes\" is not a whole number"},
        {LEAK("\"bytes\": 1.5"), "\"bytes\" is not a whole number"},
        {LEAK("\"device\": 4294967296"), "\"device\" is not a whole number"},
        {LEAK("\"failing\": 1"), "true or false"},
        {LEAK("\"hint\": 1"), "is not text"},
        {LEAK("\"site\": 0"), "index into \"frames\""},
        {LEAK("\"stack\": [null]"), "index into \"frames\""},
        {LEAK("\"shares\": [{\"process\": 1}]"), "\"process\" index is out of range"},
        {LEAK("\"growth\": {\"group\": 1}"), "\"group\" index is out of range"},
        {LEAK("\"blocks\": [{\"address\": \"0xZ\"}]"), "is not an address"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_rejected(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

static void every_cut_is_called_truncated(void **state)
{
    (void)state;
    const char *text = LEAK("\"hint\": \"a \\\" } \\\\\", \"stack\": [{\"line\": 12}]");
    for (size_t size = 1; size < strlen(text); size++)
        assert_rejected(text, size, "truncated");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_survives_a_trip),
        cmocka_unit_test(any_bytes_and_any_size_survive_a_trip),
        cmocka_unit_test(a_sparse_report_with_a_bom_and_new_fields_is_read),
        cmocka_unit_test(bad_input_is_named),
        cmocka_unit_test(every_cut_is_called_truncated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
