#include "render/wording/verdict.h"

#include "common/text.h"
#include "common/units.h"
#include "render/wording/causes.h"
#include "render/wording/phrase.h"
#include "render/wording/summary.h"
#include "report/notice.h"

#include <string.h>

static const struct process *failed_process(const struct report *report)
{
    EACH (process, report->processes)
        if (process->ended == ENDED_EXIT && process->exit_status && !process->stopped_by_parent)
            return process;
    return NULL;
}

static uint64_t failed_allocations(const struct report *report)
{
    uint64_t count = 0;
    EACH (finding, report->findings)
        if (finding->oom && !finding->oom->injected)
            count += MAX(finding->count, 1);
    return count;
}

/* Nobody should read "clean" under a job that went wrong, even if it leaked nothing. */
const char *verdict_word(const struct report *report)
{
    if (report->verdict != VERDICT_CLEAN)
        return report->verdict == VERDICT_FAILED ? "FAILED" : "incomplete";
    if (failed_allocations(report))
        return "out of memory";
    return report->command_status || failed_process(report) ? "program failed" : "clean";
}

static const char *trouble_text(struct arena *arena, const struct report *report)
{
    if (report->verdict != VERDICT_CLEAN)
        return "";
    uint64_t failures = failed_allocations(report);
    const struct process *process = failed_process(report);
    const char *ending =
        report->command_status
            ? arena_printf(arena, "the command ended with status %d", report->command_status)
        : process ? arena_printf(arena, "process %d ended with status %d", process->pid,
                                 process->exit_status)
                  : "";
    return joined(arena, failures ? counted(arena, (double)failures, "failed allocation") : "",
                  ", and ", ending);
}

static const char *kind_count_text(struct arena *arena, const struct report *report, enum kind kind,
                                   const struct tally *tally)
{
    if (kind == KIND_GROWTH)
        return failing_growth_text(arena, report);
    const char *text = counted(arena, (double)tally->findings, kind_rows[kind].noun);
    if (!kind_has(kind, HOLDS_MEMORY) || !tally->bytes)
        return text;
    return arena_printf(arena, "%s (%s)", text, size_text(arena, tally->bytes));
}

static const char *failures_text(struct arena *arena, const struct report *report)
{
    struct tally tallies[KIND_COUNT] = {0};
    EACH (finding, report->findings)
        if (finding->failing)
            tally_add(&tallies[finding->kind], finding);
    const char *text = "";
    EACH (finding, report->findings) {
        struct tally *tally = &tallies[finding->kind];
        if (finding->failing && tally->findings) {
            text = joined(arena, text, ", ", kind_count_text(arena, report, finding->kind, tally));
            tally->findings = 0;
        }
    }
    return text;
}

static const char *sentence(struct arena *arena, const char *text)
{
    return !*text || ends_with(text, ".") ? text : arena_printf(arena, "%s.", text);
}

const struct notice *deciding_notice(const struct report *report)
{
    EACH (notice, report->notices)
        if (report->verdict == VERDICT_INCOMPLETE && notice->blocking && notice->message)
            return notice;
    return NULL;
}

static const char *outcome_text(struct arena *arena, const struct report *report)
{
    if (report->verdict == VERDICT_FAILED)
        return or_else(failures_text(arena, report), "see above");
    if (report->verdict == VERDICT_INCOMPLETE) {
        const struct notice *notice = deciding_notice(report);
        return notice ? notice->message : "the run cannot be judged";
    }
    if (report->selection)
        return arena_printf(arena, "nothing fails among the blocks %s", report->selection);
    uint64_t allocations = 0, accepted = 0, others = 0;
    EACH (usage, report->usage)
        allocations += is_handle(usage->resource) ? 0 : usage->total_count;
    EACH (finding, report->findings)
        *(finding->excuse == EXCUSE_NONE ? &others : &accepted) +=
            *excuse_text(finding) && (finding->excuse != EXCUSE_NONE || !*doubt_text(finding));
    const char *seen = counted(arena, (double)allocations, "allocation");
    if (accepted)
        return arena_printf(arena, "nothing fails in %s, with %s accepted", seen,
                            counted(arena, (double)accepted, "finding"));
    if (others)
        return arena_printf(arena, "nothing fails in %s, with %s noted", seen,
                            counted(arena, (double)others, "finding"));
    if (!report_saw_every_end(report))
        return "nothing fails in the part of the run that was seen";
    return arena_printf(arena, "no leak or bad free in %s", seen);
}

const char *verdict_text(struct arena *arena, const struct report *report)
{
    uint64_t peak = 0, skipped = 0;
    EACH (process, report->processes) {
        peak = MAX(peak, process->peak_bytes);
        skipped += process->skipped_kernels;
    }
    size_t processes = cuda_process_count(report);
    const char *parts[] = {
        joined(arena, trouble_text(arena, report), "; ", outcome_text(arena, report)),
        growth_outcome_text(arena, report),
        !peak           ? ""
        : processes > 1 ? arena_printf(arena, "Peak %s in the largest of %zu processes",
                                       format_size(peak).text, processes)
                        : arena_printf(arena, "Peak %s", format_size(peak).text),
        !report->simulated ? ""
        : skipped          ? arena_printf(arena, "GPU simulated, %s skipped",
                                          counted(arena, (double)skipped, "kernel"))
                           : "GPU simulated",
    };
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        text = joined(arena, text, " ", sentence(arena, parts[i]));
    return text;
}

const char *verdict_line(struct arena *arena, const struct report *report)
{
    return arena_printf(arena, "cumemtrace: %s: %s", verdict_word(report),
                        verdict_text(arena, report));
}
