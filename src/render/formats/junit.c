/* JUnit XML: a test case for each finding, and one that says whether the run could be judged. */
#include "render/formats.h"

#include "common/text.h"
#include "render/escape.h"
#include "render/formats/repository.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "render/wording/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    CALLERS_NAMED = 3
};

struct test_case {
    const struct finding *finding;
    const char *name;
};

typedef LIST(struct test_case) test_cases;

static int in_report_order(const void *left, const void *right)
{
    const struct test_case *a = left, *b = right;
    return COMPARE(a->finding, b->finding);
}

static int by_name(const void *left, const void *right)
{
    const struct test_case *a = left, *b = right;
    return strcmp(a->name, b->name) ?: in_report_order(a, b);
}

static uint64_t hash_trace(struct arena *arena, uint64_t hash, const struct trace *trace)
{
    hash = hash * 31 + stable_hash(or_else(trace->call, ""));
    EACH (frame, trace->stack)
        if ((*frame)->mine)
            hash = hash * 31 + stable_hash(place_text(arena, *frame));
    return hash;
}

/* It does not depend on amounts or on other findings, so a CI system can follow it across runs. */
static const char *stack_suffix(struct arena *arena, const struct finding *finding, size_t place)
{
    (void)place;
    struct arena scratch = {0};
    uint64_t hash = hash_trace(&scratch, stable_hash(or_else(finding->pool, "")), &finding->trace);
    if (finding->failed_allocation)
        hash = hash_trace(&scratch, hash, finding->failed_allocation);
    EACH (entry, finding->history)
        hash = hash_trace(&scratch, hash, &entry->trace);
    arena_free(&scratch);
    return arena_printf(arena, "[%s, stack %08" PRIx32 "]", resource_names[finding->resource],
                        (uint32_t)(hash ^ hash >> 32));
}

static const char *number_suffix(struct arena *arena, const struct finding *finding, size_t place)
{
    (void)finding;
    return arena_printf(arena, "#%zu", place + 1);
}

/* Gives a suffix to each case that shares its name with another. */
static void tell_apart(struct arena *arena, test_cases cases, __typeof__(stack_suffix) *suffix)
{
    qsort(cases.items, cases.count, sizeof *cases.items, by_name);
    for (size_t first = 0, end; first < cases.count; first = end) {
        struct test_case *alike = &cases.items[first];
        for (end = first + 1; end < cases.count && same_text(cases.items[end].name, alike->name);)
            end++;
        for (size_t i = 0; end - first > 1 && i < end - first; i++)
            alike[i].name = joined(arena, alike[i].name, " ", suffix(arena, alike[i].finding, i));
    }
}

/* GitLab keeps only one of the cases that have the same name, so each gets its own. */
static test_cases name_cases(struct arena *arena, const struct report *report)
{
    test_cases cases = {0};
    EACH (finding, report->findings)
        if (concerns_ci(finding))
            *ARENA_PUSH(arena, cases) = (struct test_case){
                finding, joined(arena, finding_title(arena, finding), "",
                                callers_text(arena, &finding->trace, CALLERS_NAMED))};
    if (cases.count) {
        tell_apart(arena, cases, stack_suffix);
        tell_apart(arena, cases, number_suffix);
        qsort(cases.items, cases.count, sizeof *cases.items, in_report_order);
    }
    return cases;
}

static void write_attribute(FILE *out, struct arena *arena, const char *name, const char *value)
{
    fprintf(out, " %s=\"", name);
    write_xml(out, printable(arena, value));
    fputc('"', out);
}

static void write_case(FILE *out, const struct report *report, const struct test_case *test,
                       const char *root)
{
    const struct finding *finding = test->finding;
    struct arena arena = {0};
    const struct frame *frame = line_to_change(&arena, root, finding);
    fprintf(out, "    <testcase classname=\"cumemtrace.%s\"", kind_names[finding->kind]);
    write_attribute(out, &arena, "name", test->name);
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
    struct arena arena = {0};
    test_cases cases = name_cases(&arena, report);
    EACH (test, cases)
        write_case(out, report, test, settings->source_root);
    arena_free(&arena);
    write_run(out, report, incomplete);
    fputs("  </testsuite>\n</testsuites>\n", out);
}
