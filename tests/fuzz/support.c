#include "support.h"

#include "analysis/policy/policy.h"
#include "common/files/file.h"
#include "common/options/format_table.h"
#include "render/render.h"
#include "report/json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char *as_file(const uint8_t *data, size_t size)
{
    static int descriptor = -1;
    static char path[32];
    if (descriptor >= 0)
        close(descriptor);
    descriptor = memfd_create("input", 0);
    if (descriptor < 0 || !write_all(descriptor, data, size))
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}

void expect_reason(const struct error *error)
{
    if (!*error->message)
        abort();
}

static void render_as(const char *name, const struct report *report)
{
    static FILE *nowhere;
    struct error error;
    if (!nowhere && !(nowhere = fopen("/dev/null", "w")))
        abort();
    format_named(name, &error)->render(nowhere, report, &(struct render_settings){.verbose = true});
}

static bool judge(struct report *report, const struct options *options, struct arena *arena)
{
    struct policy policy;
    struct error error = {""};
    if (!policy_load(&policy, arena, options, &error)) {
        expect_reason(&error);
        return false;
    }
    policy_apply(&policy, report);
    return true;
}

void judge_and_render(struct report *report, const struct options *options)
{
#define QUOTED_NAME(name, ...) #name,
    static const char *const formats[] = {FORMAT_TABLE(QUOTED_NAME)};
    if (judge(report, options, &report->arena))
        for (size_t i = 0; i < COUNT_OF(formats); i++)
            render_as(formats[i], report);
}

void judge_with_file(enum option_id option, const uint8_t *data, size_t size)
{
    static const char json[] =
        "{\"schema\": 1, \"verdict\": \"failed\", \"processes\": [{\"pid\": 7}], \"findings\": "
        "[{\"kind\": \"leak\", \"resource\": \"device\", \"count\": 3, \"bytes\": 60, \"pids\": "
        "[7], "
        "\"site\": {\"function\": \"make_cache\", \"file\": \"/src/net.cu\", \"line\": 41}}]}";
    struct options options;
    struct report report = {0};
    struct error error;
    if (!options_init(&options) ||
        !options_set(&options, option, as_file(data, size), FROM_FLAG, &error) ||
        !report_parse_json(&report, "fixed", json, strlen(json), &error))
        abort();
    if (judge(&report, &options, &report.arena))
        render_as("text", &report);
    arena_free(&report.arena);
    options_free(&options);
}
