#include "render/verdict.h"

#include "common/text.h"
#include "common/units.h"
#include "render/phrase.h"
#include "render/summary.h"
#include "report/notice.h"

#include <string.h>

const char *verdict_word(enum verdict verdict)
{
    static const char *const words[] = {"clean", "FAILED", "incomplete"};
    return words[verdict];
}

/* Of the failing growth in all, where that has one unit. */
static const char *total_rate_text(struct arena *arena, const struct report *report)
{
    const char *unit = NULL;
    double bytes = 0;
    EACH (finding, report->findings) {
        if (!finding->failing || finding->kind != KIND_GROWTH || !finding->growth)
            continue;
        const char *own = or_else(finding->growth->unit, "");
        if (unit && strcmp(unit, own) != 0)
            return "";
        unit = own;
        if (resource_classes[finding->resource] != CLASS_BORROWED)
            bytes += finding->growth->bytes;
    }
    return bytes > 0 ? arena_printf(arena, "+%s", rate_text(arena, RESOURCE_DEVICE, 0, bytes, unit))
                     : "";
}

static const char *kind_count_text(struct arena *arena, const struct report *report, enum kind kind,
                                   const struct tally *tally)
{
    const char *noun = kind == KIND_GROWTH  ? "growing stack"
                       : kind < KIND_GROWTH ? kind_names[kind]
                                            : arena_printf(arena, "%s finding", kind_names[kind]);
    const char *text = counted(arena, (double)tally->findings, noun);
    bool holds = kind == KIND_LEAK || kind == KIND_GROWTH || kind >= KIND_LIVE;
    const char *amount = joined(arena, holds && tally->bytes ? size_text(arena, tally->bytes) : "",
                                ", ", kind == KIND_GROWTH ? total_rate_text(arena, report) : "");
    return *amount ? arena_printf(arena, "%s (%s)", text, amount) : text;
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
        *(finding->excuse == EXCUSE_NONE ? &others : &accepted) += *excuse_text(finding) != '\0';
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

static const char *trend_text(struct arena *arena, const struct report *report)
{
    const struct report_trends *trends = &report->trends;
    if (!trends->judged)
        return report->processes.count
                   ? joined(arena, "Growth not judged", ": ", or_else(trends->why_not, ""))
                   : "";
    if (report_leaves_out(report))
        return "";
    EACH (finding, report->findings)
        if (finding->growth)
            return "";
    if (!trends->iterations)
        return "No growth";
    return arena_printf(
        arena, "No growth in %s",
        counted(arena, (double)trends->iterations, or_else(trends->unit, "iteration")));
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
        outcome_text(arena, report),
        trend_text(arena, report),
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
    return arena_printf(arena, "cumemtrace: %s: %s", verdict_word(report->verdict),
                        verdict_text(arena, report));
}
