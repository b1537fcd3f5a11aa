/* GitHub Actions' workflow commands, which annotate the lines of a pull request. */
#include "render/formats.h"

#include "render/escape.h"
#include "render/repository.h"
#include "render/summary.h"
#include "render/verdict.h"

enum {
    MOST_ANNOTATIONS = 50 /* GitHub keeps no more for a job */
};

static const char *const escapes[] = {"%25", "%0A", "%3A", "%2C"};

static void write_message(FILE *out, const char *lines)
{
    fputs("::", out);
    write_replacing(out, lines, "%\n", escapes);
    fputc('\n', out);
}

static void write_property(FILE *out, struct arena *arena, const char *name, const char *value)
{
    fprintf(out, "%s=", name);
    write_replacing(out, printable(arena, value), "%\n:,", escapes);
}

static void write_finding(FILE *out, struct arena *arena, const struct report *report,
                          const struct finding *finding, const char *root)
{
    const struct frame *frame = frame_to_annotate(arena, root, &finding->trace);
    fputs(finding->failing ? "::error " : "::warning ", out);
    if (frame && frame->file) {
        write_property(out, arena, "file", repository_path(arena, root, frame->file));
        fprintf(out, ",line=%u,", MAX(frame->line, 1));
    }
    write_property(out, arena, "title", finding_title(arena, finding));
    write_message(out, finding_as_text(arena, report, finding));
}

void render_github(FILE *out, const struct report *report, const struct render_settings *settings)
{
    struct arena arena = {0};
    size_t count = 0;
    EACH (finding, report->findings)
        if (concerns_ci(finding) && deserves_attention(finding) && count++ < MOST_ANNOTATIONS)
            write_finding(out, &arena, report, finding, settings->source_root);
    EACH (notice, report->notices)
        if (notice->blocking) {
            fputs("::error title=incomplete", out);
            write_message(out, printable(&arena, notice->message));
        }
    if (count > MOST_ANNOTATIONS)
        fprintf(out, "%zu more findings have no annotation.\n", count - MOST_ANNOTATIONS);
    fprintf(out, "%s\n", printable(&arena, verdict_line(&arena, report)));
    arena_free(&arena);
}
