#include "analysis/analysis.h"

#include "analysis/findings/error_path.h"
#include "analysis/findings/findings.h"
#include "analysis/holders/holders.h"
#include "analysis/memory/breakdown.h"
#include "analysis/memory/first_step.h"
#include "analysis/process/pools.h"
#include "analysis/process/process.h"

#include <stdlib.h>

struct analysis {
    struct report *report;
    const struct options *options;
    struct resolver *resolver;
    struct iterations *iterations;
    struct findings findings;
    size_t first_finding; /* those before it came from JSON reports */
    analysis_observer *observer;
    void *observer_argument;
};

struct analysis *analysis_begin(struct report *report, const struct options *options)
{
    struct analysis *analysis = malloc(sizeof *analysis);
    if (!analysis)
        out_of_memory();
    *analysis = (struct analysis){
        .report = report,
        .options = options,
        .resolver = resolver_open(report, options),
        .iterations = iterations_begin(report, options),
        .first_finding = report->findings.count,
    };
    return analysis;
}

void analysis_observe(struct analysis *analysis, analysis_observer *observer, void *argument)
{
    analysis->observer = observer;
    analysis->observer_argument = argument;
}

bool analysis_add(struct analysis *analysis, const struct recording *recording, struct error *error)
{
    struct accounting accounting = {
        .recording = recording,
        .options = analysis->options,
        .report = analysis->report,
        .resolver = analysis->resolver,
        .findings = &analysis->findings,
    };
    resolver_use(analysis->resolver, recording);
    describe_process(&accounting);
    give_notices(&accounting);
    accounting_read_accounts(&accounting);
    describe_pools(&accounting);
    holders_weigh(&accounting);
    find_first_step(&accounting);
    bool judged = iterations_judge(analysis->iterations, &accounting, error);
    if (judged) {
        describe_usage(&accounting);
        /* The kind of a tensor at a peak depends on whether its account grows. */
        discount_failed_steps(&accounting);
        describe_peaks(&accounting);
        describe_balances(&accounting, iterations_warmup_marks(analysis->iterations));
        find_faults(&accounting);
        find_bad_frees(&accounting);
        judge_error_path(&accounting);
        find_unfreed(&accounting, analysis->iterations);
        find_refused_calls(&accounting);
        find_unseen_pools(&accounting);
        find_failed_allocations(&accounting);
        find_ping_pongs(&accounting);
        holders_explain(&accounting);
    }
    if (judged && analysis->observer)
        analysis->observer(analysis->observer_argument, &accounting);
    map_free(&accounting.nestings);
    map_free(&accounting.scripts);
    arena_free(&accounting.scratch);
    return judged;
}

static void ask_for_debug_info(struct analysis *analysis)
{
    struct report *report = analysis->report;
    for (size_t i = analysis->first_finding; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        const struct frame *site = finding->trace.site;
        if (finding->kind == KIND_RETAINED || !site || !site->mine || site->line || site->python ||
            is_unreadable(resolved_frame_of(site)))
            continue;
        add_notice(report, NOTICE_INFO,
                   "%s has no debug information; for files and lines, build it with -g (nvcc too) "
                   "and do not strip it, or give its debug file with --sysroot",
                   site->module);
        return;
    }
}

void analysis_end(struct analysis *analysis)
{
    iterations_end(analysis->iterations);
    ask_for_debug_info(analysis);
    map_free(&analysis->findings.indices);
    resolver_close(analysis->resolver);
    free(analysis);
}
