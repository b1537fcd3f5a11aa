#include "support.h"

#include "report/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct options options;
    struct report report = {0};
    struct error error = {""};
    options_init(&options);
    if (report_parse_json(&report, "input", (const char *)data, size, &error))
        judge_and_render(&report, &options);
    else
        expect_reason(&error);
    arena_free(&report.arena);
    options_free(&options);
    return 0;
}
