#include "analysis/policy/policy.h"

#include "analysis/policy/fingerprint.h"
#include "analysis/policy/peak_limit.h"
#include "common/text.h"
#include "report/notice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    MOST_PROCESSES_NAMED = 8
};

static bool add_failing_kinds(bool fails[KIND_COUNT], const char *word, struct error *error)
{
    bool all = strcasecmp(word, "all") == 0, usual = strcasecmp(word, "default") == 0;
    enum kind named = KIND_COUNT;
    struct error why;
    if (!all && !usual && strcasecmp(word, "none") != 0 && !parse_kind(word, &named, &why))
        return fail(error, "--fail-on: %s", why.message);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        fails[kind] |= all || kind == named || (usual && kind_has(kind, FAILS_BY_DEFAULT));
    return true;
}

static bool parse_fail_on(bool fails[KIND_COUNT], char *list, struct error *error)
{
    char *rest, *word = strtok_r(list, ", ", &rest);
    if (!word)
        return fail(error, "--fail-on names no kind; write none if nothing should fail");
    for (; word; word = strtok_r(NULL, ", ", &rest))
        if (!add_failing_kinds(fails, word, error))
            return false;
    return true;
}

static bool load_baseline(struct policy *policy, struct arena *arena, struct error *error)
{
    const struct options *options = policy->options;
    if (!options->baseline)
        return !(options->update_baseline || options->baseline_sizes) ||
               fail(error, "--%s needs --baseline FILE",
                    options->update_baseline ? "update-baseline" : "baseline-sizes");
    if (access(options->baseline, F_OK) != 0)
        return options->update_baseline ||
               fail(error, "there is no baseline %s; --update-baseline writes one",
                    options->baseline);
    /* Read also before an update, so that a mistyped name cannot overwrite some other file. */
    return baseline_read(&policy->baseline, arena, options->baseline, error);
}

bool policy_load(struct policy *policy, struct arena *arena, const struct options *options,
                 struct error *error)
{
    *policy = (struct policy){.options = options};
    char *kinds = arena_strdup(arena, options->fail_on ? options->fail_on : "default");
    if (!parse_fail_on(policy->fails, kinds, error))
        return false;
    EACH (path, options->suppressions)
        if (!suppressions_read(&policy->suppressions, arena, *path, error))
            return false;
    return load_baseline(policy, arena, error);
}

static void forget_judgement(struct report *report)
{
    size_t kept = 0;
    EACH (notice, report->notices)
        if (notice->kind == NOTICE_INFO || notice->kind == NOTICE_INCOMPLETE)
            report->notices.items[kept++] = *notice;
    report->notices.count = kept;
    peak_limit_forget(report);
    report->suppressions.count = 0;
    report->fixed.count = 0;
    EACH (finding, report->findings) {
        finding->excuse = EXCUSE_NONE;
        if (finding->has_baseline_note && finding->notes.count)
            finding->notes.count--;
        finding->has_baseline_note = false;
    }
}

static void notice_unfinished(struct report *report, const struct process *process)
{
    const char *rank =
        process->rank < 0 ? "" : arena_printf(&report->arena, ", rank %d", process->rank);
    const char *fate = process->ended == ENDED_RUNNING  ? "is still running"
                       : process->ended == ENDED_KILLED ? "was killed"
                                                        : "was killed or is still running";
    add_notice(report, NOTICE_UNFINISHED,
               "process %d (%.80s%s) %s, so what it holds is live and not judged a leak",
               process->pid, process->command ? process->command : "?", rank, fate);
}

static void notice_processes(struct report *report)
{
    size_t users = 0, unfinished = 0;
    EACH (process, report->processes) {
        bool ended = process->ended == ENDED_EXIT || process->ended == ENDED_EXEC ||
                     (process->ended == ENDED_KILLED && process->stopped_by_parent);
        users += process->used_cuda;
        if (process->used_cuda && !ended && ++unfinished <= MOST_PROCESSES_NAMED)
            notice_unfinished(report, process);
    }
    if (unfinished > MOST_PROCESSES_NAMED)
        add_notice(report, NOTICE_UNFINISHED, "%zu more processes were killed or still run",
                   unfinished - MOST_PROCESSES_NAMED);
    if (!users)
        add_notice(report, NOTICE_NO_CUDA, "no process used CUDA under the tracer");
}

static void judge_notices(const struct options *options, struct report *report)
{
    notice_processes(report);
    if (report->growth.iterations < options->min_iterations)
        add_notice(report, NOTICE_FEW_ITERATIONS,
                   "too few iterations to judge growth: %" PRIu64
                   " seen, and --min-iterations asks for %" PRIu64,
                   report->growth.iterations, options->min_iterations);
    EACH (notice, report->notices)
        notice->blocking = notice->kind != NOTICE_INFO &&
                           !(notice->kind == NOTICE_NO_CUDA && options->allow_no_cuda) &&
                           !(notice->kind == NOTICE_UNFINISHED && options->allow_killed);
}

static bool would_fail(const struct policy *policy, const struct finding *finding)
{
    bool unsure = finding->kind == KIND_GROWTH && finding->growth && !finding->growth->conclusive;
    return policy->fails[finding->kind] && !finding->third_party && !unsure;
}

static void excuse_small_leaks(struct report *report, uint64_t allowed)
{
    uint64_t total = 0;
    EACH (finding, report->findings)
        if (finding->failing && finding->kind == KIND_LEAK)
            total += finding->bytes;
    EACH (finding, report->findings)
        if (finding->failing && finding->kind == KIND_LEAK && total <= allowed) {
            finding->failing = false;
            finding->excuse = EXCUSE_MAX_LEAK;
        }
}

void policy_apply(const struct policy *policy, struct report *report)
{
    const struct options *options = policy->options;
    forget_judgement(report);
    judge_notices(options, report);
    EACH (finding, report->findings) {
        finding->fingerprint = fingerprint_of(&report->arena, finding);
        finding->failing = would_fail(policy, finding);
    }
    suppressions_apply(&policy->suppressions, report, options->source_root);
    if (policy->baseline.count)
        baseline_apply(&policy->baseline, report, options->baseline_sizes);
    /* A leak that was not seen is fixed only if it could have been seen. */
    if (!report_saw_every_end(report))
        report->fixed.count = 0;
    if (options->max_leak)
        excuse_small_leaks(report, options->max_leak);
    if (options->max_peak || options->source[OPT_max_peak] != FROM_DEFAULT)
        peak_limit_apply(report, options->max_peak);
    policy_conclude(report);
}

static bool leads_group(const struct finding *finding)
{
    return finding->growth && finding->growth->leads;
}

/* Growth that was freed in the end has few bytes, so its rate ranks it. */
static double weight(const struct finding *finding)
{
    return finding->kind == KIND_GROWTH && finding->growth ? finding->growth->bytes : 0;
}

static int worst_first(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left, *b = *(struct finding *const *)right;
    if (a->failing != b->failing)
        return a->failing ? -1 : 1;
    if (a->kind != b->kind)
        return COMPARE(kind_rows[a->kind].rank, kind_rows[b->kind].rank);
    if (leads_group(a) != leads_group(b))
        return leads_group(a) ? -1 : 1;
    if (weight(a) != weight(b))
        return weight(a) > weight(b) ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return COMPARE(a, b);
}

/* Through pointers, so that equal findings keep the order in which they were made. */
static void sort_findings(struct report *report)
{
    struct arena scratch = {0};
    size_t count = report->findings.count;
    struct finding *copies = arena_alloc(&scratch, count, sizeof *copies);
    struct finding **order = (struct finding **)arena_alloc(&scratch, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        copies[i] = report->findings.items[i];
        order[i] = &copies[i];
    }
    qsort((void *)order, count, sizeof *order, worst_first);
    for (size_t i = 0; i < count; i++)
        report->findings.items[i] = *order[i];
    arena_free(&scratch);
}

bool report_is_complete(const struct report *report)
{
    EACH (notice, report->notices)
        if (notice->blocking)
            return false;
    return true;
}

void policy_conclude(struct report *report)
{
    sort_findings(report);
    if (report->findings.count && report->findings.items[0].failing)
        report->verdict = VERDICT_FAILED;
    else
        report->verdict = report_is_complete(report) ? VERDICT_CLEAN : VERDICT_INCOMPLETE;
}
