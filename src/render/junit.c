/* JUnit XML: a test case for each finding, and one that says whether the run could be judged. */
#include "render/formats.h"

#include "render/escape.h"
#include "render/phrase.h"
#include "render/repository.h"
#include "render/summary.h"
#include "render/verdict.h"

static void write_attribute(FILE *out, struct arena *arena, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    write_xml(out, printable(arena, value));
    fputc('"', out);
}

static void write_finding(FILE *out, const struct report *report, const struct finding *finding,
                          const char *root)
{
    struct arena arena = {0};
    const struct frame *frame = frame_to_annotate(&arena, root, &finding->trace);
    fprintf(out, "    <testcase classname=\"cumemtrace.%s\"", kind_names[finding->kind]);
    write_attribute(out, &arena, "name",
                    joined(&arena, finding_title(&arena, finding), "",
                           callers_text(&arena, &finding->trace, 3)));
    if (frame && frame->file) {
        write_attribute(out, &arena, "file", repository_path(&arena, root, frame->file));
        fprintf(out, " line=\"%u\"", frame->line);
    }
    fputs(">\n      ", out);
    if (finding->failing) {
        fprintf(out, "<failure type=\"%s\"", kind_names[finding->kind]);
        write_attribute(out, &arena, "message", finding_headline(&arena, finding));
        fputc('>', out);
    } else {
        if (finding->excuse != EXCUSE_NONE)
            fprintf(out, "<skipped message=\"%s\"/>", excuse_text(finding));
        fputs("<system-out>", out);
    }
    write_xml(out, finding_as_text(&arena, report, finding));
    fprintf(out, "</%s>\n    </testcase>\n", finding->failing ? "failure" : "system-out");
    arena_free(&arena);
}

static void write_run(FILE *out, const struct report *report, bool incomplete)
{
    struct arena arena = {0};
    const char *verdict = verdict_line(&arena, report);
    fputs("    <testcase classname=\"cumemtrace\" name=\"the run could be judged\">\n      ", out);
    if (incomplete) {
        fputs("<error type=\"incomplete\"", out);
        write_attribute(out, &arena, "message", verdict);
    } else {
        fputs("<system-out", out);
    }
    fputc('>', out);
    EACH (notice, report->notices) {
        fputs(notice->blocking ? "incomplete: " : "note: ", out);
        write_xml(out, printable(&arena, notice->message));
        fputc('\n', out);
    }
    write_xml(out, printable(&arena, verdict));
    fprintf(out, "</%s>\n    </testcase>\n", incomplete ? "error" : "system-out");
    arena_free(&arena);
}

void render_junit(FILE *out, const struct report *report, const struct render_settings *settings)
{
    size_t tests = 1, failures = 0, skipped = 0;
    bool incomplete = report->verdict == VERDICT_INCOMPLETE;
    EACH (notice, report->notices)
        incomplete |= notice->blocking;
    EACH (finding, report->findings) {
        tests += concerns_ci(finding);
        failures += finding->failing;
        skipped += concerns_ci(finding) && !finding->failing && finding->excuse != EXCUSE_NONE;
    }
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"cumemtrace\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\" "
            "skipped=\"%zu\" time=\"0\">\n",
            tests, failures, incomplete, skipped);
    EACH (finding, report->findings)
        if (concerns_ci(finding))
            write_finding(out, report, finding, settings->source_root);
    write_run(out, report, incomplete);
    fputs("  </testsuite>\n</testsuites>\n", out);
}
