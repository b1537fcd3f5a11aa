#include "cli/error_paths/plan.h"

#include "analysis/blame/blame.h"
#include "analysis/map.h"
#include "recording/stack_key.h"
#include "report/notice.h"

struct planner {
    struct report *report;
    struct resolver *resolver;
    struct map places; /* from a stack's key to its place in the plan */
    failure_plan plan;
};

/* A pool's blocks and a graph's allocations come from no call that the tracer could refuse. */
static bool can_be_made_to_fail(const struct rec_account *account)
{
    enum resource_class class = resource_classes[account->resource];
    return account->allocated.count && (class == CLASS_GPU || class == CLASS_HOST) &&
           !(account->flags & ACCOUNT_GRAPH);
}

static void plan_recording(struct planner *planner, const struct recording *recording)
{
    struct map counts = {0};
    resolver_use(planner->resolver, recording);
    EACH (account, recording->accounts) {
        if (!can_be_made_to_fail(account))
            continue;
        uint64_t key = stack_key_in_recording(recording, account->where);
        bool is_new;
        uint64_t count = *MAP_AT(&counts, key, uint64_t, &is_new) += account->allocated.count;
        size_t *place = MAP_AT(&planner->places, key, size_t, &is_new);
        if (is_new) {
            const char *call = recording_text(recording, account->call);
            *place = planner->plan.count;
            *ARENA_PUSH(&planner->report->arena, planner->plan) = (struct planned_failure){
                .stack = key,
                .trace = blame_call(planner->resolver, recording, account->where, call).trace,
                .resource = account->resource};
        }
        struct planned_failure *failure = &planner->plan.items[*place];
        failure->count = MAX(failure->count, count);
    }
    map_free(&counts);
}

failure_plan plan_failures(struct report *first_run, const struct options *options)
{
    struct planner planner = {.report = first_run, .resolver = resolver_open(first_run, options)};
    EACH (process, first_run->processes) {
        struct recording recording;
        struct error error;
        if (recording_open(&recording, process->recording, &error)) {
            plan_recording(&planner, &recording);
            recording_close(&recording);
        } else {
            add_notice(first_run, NOTICE_INCOMPLETE,
                       "the error paths of process %d were not tried: %s", process->pid,
                       error.message);
        }
    }
    resolver_close(planner.resolver);
    map_free(&planner.places);
    return planner.plan;
}

/* The second allocation has an earlier block to forget or to free twice, so it shows the most. The
 * first has none where the code may expect one, and the last has the most. */
struct injection_option planned_injection(const struct planned_failure *failure, size_t round)
{
    const uint64_t order[] = {MIN(failure->count, 2), 1, failure->count};
    return (struct injection_option){
        .nth = round < MIN(failure->count, COUNT_OF(order)) ? order[round] : 0,
        .stack = failure->stack};
}
