/* GitHub Actions' workflow commands, which annotate the lines of a pull request. */
#include "render/formats.h"

#include "render/escape.h"
#include "render/formats/repository.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "render/wording/verdict.h"

enum {
    MOST_PER_LEVEL = 10 /* GitHub keeps this many errors and this many warnings of a step. */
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
    const struct frame *frame = line_to_change(arena, root, finding);
    fputs(finding->failing ? "::error " : "::warning ", out);
    if (frame && frame->file) {
        write_property(out, arena, "file", repository_path(arena, root, frame->file));
        fprintf(out, ",line=%u,", MAX(frame->line, 1));
    }
    write_property(out, arena, "title", finding_title(arena, finding));
    write_message(out, finding_as_text(arena, report, finding));
}

/* All reasons share one annotation, so that they leave room for the findings. Returns whether there
 * was any. */
static bool write_incomplete(FILE *out, struct arena *arena, const struct report *report)
{
    const char *reasons = "";
    EACH (notice, report->notices)
        if (notice->blocking)
            reasons = joined(arena, reasons, "\n", printable(arena, notice->message));
    if (*reasons) {
        fputs("::error title=incomplete", out);
        write_message(out, reasons);
    }
    return *reasons;
}

void render_github(FILE *out, const struct report *report, const struct render_settings *settings)
{
    struct arena arena = {0};
    size_t errors = write_incomplete(out, &arena, report), warnings = 0, failing_left_out = 0;
    LIST(const struct finding *) left_out = {0};
    EACH (finding, report->findings) {
        if (!concerns_ci(finding) || !deserves_attention(finding))
            continue;
        if ((finding->failing ? errors++ : warnings++) < MOST_PER_LEVEL) {
            write_finding(out, &arena, report, finding, settings->source_root);
        } else {
            *ARENA_PUSH(&arena, left_out) = finding;
            failing_left_out += finding->failing;
        }
    }
    /* Notices have a limit of their own, so this one displaces no finding. */
    if (left_out.count)
        fprintf(out, "::notice title=cumemtrace::%s (%zu failing) had no room; see the log.\n",
                counted(&arena, (double)left_out.count, "more finding"), failing_left_out);
    EACH (finding, left_out)
        fprintf(out, "%s: %s\n", (*finding)->failing ? "fails" : "does not fail",
                printable(&arena, finding_title(&arena, *finding)));
    EACH (notice, report->notices)
        if (notice->partial)
            fprintf(out, "note: %s\n", printable(&arena, notice->message));
    fprintf(out, "%s\n", printable(&arena, verdict_line(&arena, report)));
    arena_free(&arena);
}
