#include "support.h"

#include "analysis/analysis.h"

#include <stdlib.h>
#include <string.h>

static void analyse(const struct recording *recording)
{
    struct options options;
    struct report report = {0};
    struct error error;
    options_init(&options);
    options.blocks = recording->header.pid % 2;
    struct analysis *analysis = analysis_begin(&report, &options);
    if (!analysis_add(analysis, recording, &error))
        abort();
    analysis_end(analysis);
    judge_and_render(&report, &options);
    arena_free(&report.arena);
    options_free(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording recording;
    struct error error = {""};
    void *aligned = malloc(size + 1);
    if (!aligned)
        abort();
    if (recording_parse(&recording, "input", memcpy(aligned, data, size), size, &error)) {
        analyse(&recording);
        recording_close(&recording);
    } else {
        expect_reason(&error);
    }
    free(aligned);
    return 0;
}
