/* The allocations that --fail-alloc each will make fail, by the stacks of a first run. */
#ifndef CMT_PLAN_H
#define CMT_PLAN_H

#include "common/options/options.h"
#include "report/report.h"

struct planned_failure {
    uint64_t stack; /* its key */
    uint64_t count; /* the most allocations that it made in one process */
    const struct trace *trace;
    enum resource resource;
};

typedef LIST(struct planned_failure) failure_plan;

/* Reads the recordings that the report was made from, and gives it a notice for any that it cannot
 * read. The plan lives in the report's arena. */
failure_plan plan_failures(struct report *first_run, const struct options *options);

/* A stack that allocates repeatedly is tried in several rounds. After the last, `nth` is 0. */
struct injection_option planned_injection(const struct planned_failure *failure, size_t round);

#endif
