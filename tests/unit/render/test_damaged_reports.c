/* Whatever the reader accepts, every format must render. Each field of the example is in turn
 * emptied and made huge, wherever it occurs; the sanitizers watch. */
#include "common/options/format_table.h"
#include "render/render.h"
#include "report/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void collect_names(json_t *value, json_t *names)
{
    const char *name;
    json_t *member;
    json_object_foreach (value, name, member) {
        json_object_set(names, name, json_null());
        collect_names(member, names);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        collect_names(json_array_get(value, i), names);
}

static void damage(json_t *value, const char *target, bool huge)
{
    const char *name;
    json_t *member;
    json_object_foreach (value, name, member)
        damage(member, target, huge);
    for (size_t i = 0; i < json_array_size(value); i++)
        damage(json_array_get(value, i), target, huge);
    member = json_object_get(value, target);
    if (member && !huge)
        json_object_del(value, target);
    else if (json_is_number(member))
        json_object_set_new(value, target, json_real(0x1p64));
    else if (json_is_string(member))
        json_string_set(member, "");
}

static void render_all(const struct report *report)
{
#define QUOTED_NAME(name, ...) #name,
    static const char *const names[] = {FORMAT_TABLE(QUOTED_NAME)};
    FILE *out = fopen("/dev/null", "w");
    struct error error;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        format_named(names[i], &error)->render(out, report, &(struct render_settings){0});
    format_named("text", &error)
        ->render(out, report, &(struct render_settings){.color = true, .verbose = true});
    format_named("text", &error)
        ->render(out, report, &(struct render_settings){.changes_only = true});
    assert_int_equal(fclose(out), 0);
}

static bool read_and_render(const json_t *document)
{
    char *text = json_dumps(document, 0);
    struct report report = {0};
    struct error error;
    bool accepted = report_parse_json(&report, "r.json", text, strlen(text), &error);
    if (accepted)
        render_all(&report);
    free(text);
    arena_free(&report.arena);
    return accepted;
}

static void what_is_read_can_be_rendered(void **state)
{
    (void)state;
    json_t *example = json_load_file(CMT_SOURCE_DIR "/tests/reports/everything.json", 0, NULL);
    json_t *names = json_object(), *unused;
    collect_names(example, names);
    const char *name;
    size_t accepted = 0;
    json_object_foreach (names, name, unused)
        for (int huge = 0; huge < 2; huge++) {
            json_t *copy = json_deep_copy(example);
            damage(copy, name, huge);
            accepted += !json_equal(copy, example) && read_and_render(copy);
            json_decref(copy);
        }
    assert_true(accepted > json_object_size(names));
    json_decref(names);
    json_decref(example);
}

static void an_empty_report_can_be_rendered(void **state)
{
    (void)state;
    render_all(&(struct report){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_is_read_can_be_rendered),
                                       cmocka_unit_test(an_empty_report_can_be_rendered)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
