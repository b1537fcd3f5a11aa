#include "analysis/analysis.h"

#include "analysis/findings/findings.h"
#include "analysis/process/pools.h"
#include "analysis/process/process.h"

#include <stdlib.h>

struct analysis {
    struct report *report;
    const struct options *options;
    struct resolver *resolver;
    struct trends *trends;
    struct findings findings;
    size_t first_finding; /* those before it came from JSON reports */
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
        .trends = trends_begin(report, options),
        .first_finding = report->findings.count,
    };
    return analysis;
}

bool analysis_add(struct analysis *analysis, const struct recording *recording, struct error *error)
{
    struct books books = {
        .recording = recording,
        .options = analysis->options,
        .report = analysis->report,
        .resolver = analysis->resolver,
        .findings = &analysis->findings,
    };
    resolver_use(analysis->resolver, recording);
    describe_process(&books);
    give_notices(&books);
    books_read_accounts(&books);
    describe_pools(&books);
    bool judged = trends_add(analysis->trends, &books, error);
    if (judged) {
        describe_usage(&books);
        describe_balances(&books, trends_warmup_marks(analysis->trends));
        find_faults(&books);
        find_bad_frees(&books);
        find_unfreed(&books, analysis->trends);
        find_shortages(&books);
        find_ping_pongs(&books);
    }
    arena_free(&books.scratch);
    return judged;
}

static void ask_for_debug_info(struct analysis *analysis)
{
    struct report *report = analysis->report;
    for (size_t i = analysis->first_finding; i < report->findings.count; i++) {
        const struct finding *finding = &report->findings.items[i];
        const struct frame *site = finding->trace.site;
        if (finding->kind == KIND_RETAINED || !site || !site->mine || site->line || site->python ||
            is_unreadable(place_of_frame(site)))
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
    trends_end(analysis->trends);
    ask_for_debug_info(analysis);
    map_free(&analysis->findings.indices);
    resolver_close(analysis->resolver);
    free(analysis);
}
