#include "cli/error_paths/compare.h"

#include "analysis/findings/error_path.h"
#include "analysis/map.h"
#include "cli/launch/environment.h"
#include "common/text.h"
#include "render/wording/phrase.h"
#include "report/notice.h"

#include <string.h>

struct amount {
    uint64_t count, bytes;
};

static struct amount *amount_like(struct map *amounts, const struct finding *finding)
{
    uint64_t digest = finding->kind * RESOURCE_COUNT + finding->resource;
    EACH (frame, finding->trace.stack)
        digest = digest * 1000003 + stable_hash((*frame)->function ?: "") +
                 ((*frame)->line ?: (*frame)->offset);
    bool is_new;
    return MAP_AT(amounts, digest, struct amount, &is_new);
}

/* A run that was cut short says nothing about growth. */
static bool is_fault(const struct finding *finding)
{
    return kind_has(finding->kind, FAILS_BY_DEFAULT) && finding->kind != KIND_GROWTH;
}

static void add_new_faults(const struct report *run, const struct report *first_run,
                           struct report *results)
{
    struct map known = {0};
    EACH (finding, first_run->findings)
        if (!finding->failed_allocation) {
            amount_like(&known, finding)->count += finding->count;
            amount_like(&known, finding)->bytes += finding->bytes;
        }
    EACH (finding, run->findings) {
        const struct amount *before = amount_like(&known, finding);
        if (!is_fault(finding) || finding->count <= before->count)
            continue;
        struct finding *fault = ARENA_PUSH(&results->arena, results->findings);
        *fault = *finding;
        fault->count -= before->count;
        if (kind_has(fault->kind, HOLDS_MEMORY))
            fault->bytes -= MIN(before->bytes, fault->bytes);
    }
    map_free(&known);
}

static bool has_bad_ending(const struct report *results)
{
    EACH (finding, results->findings)
        if (finding->kind == KIND_CRASH || finding->kind == KIND_HANG)
            return true;
    return false;
}

static bool is_crash_status(int status)
{
    int signal = status - STATUS_SIGNAL;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

/* The tracer saw no ending where the program has its own handler, or another process was hit. */
static void add_unseen_ending(const struct attempt *attempt, int status, struct report *results)
{
    bool hung = attempt->timed_out && status;
    if (has_bad_ending(results) || (!hung && !is_crash_status(status)))
        return;
    struct finding *ending = ARENA_PUSH(&results->arena, results->findings);
    *ending = (struct finding){.kind = hung ? KIND_HANG : KIND_CRASH,
                               .resource = attempt->failure->resource,
                               .device = NO_DEVICE,
                               .count = 1,
                               .trace = *attempt->failure->trace};
    *ARENA_PUSH(&results->arena, ending->notes) =
        "The place where that happened was not seen, so the failed call stands for it.";
}

static bool same_role(const struct process *a, const struct process *b)
{
    return a->rank == b->rank && same_text(a->command, b->command);
}

/* The first run's process that has the same rank and command, and as many such before it. */
static const struct process *counterpart(const struct report *run, const struct report *first_run,
                                         const struct process *process)
{
    size_t earlier = 0;
    EACH (other, run->processes)
        earlier += other < process && same_role(other, process);
    EACH (other, first_run->processes)
        if (same_role(other, process) && earlier-- == 0)
            return other;
    return NULL;
}

/* The report lists only the first run's processes, so they stand for those of the later runs. */
static void move_shares(struct finding *finding, const struct report *run,
                        const struct report *first_run)
{
    size_t kept = 0;
    EACH (share, finding->shares) {
        const struct process *process =
            counterpart(run, first_run, &run->processes.items[share->process]);
        if (process)
            finding->shares.items[kept++] =
                (struct share){.process = (size_t)(process - first_run->processes.items),
                               .count = MIN(share->count, finding->count),
                               .bytes = MIN(share->bytes, finding->bytes)};
    }
    finding->shares.count = kept;
}

static bool was_reached(const struct report *run)
{
    EACH (finding, run->findings)
        if (finding->oom && finding->oom->injected)
            return true;
    return false;
}

static bool has_notice(const struct report *report, const char *message)
{
    EACH (notice, report->notices)
        if (same_text(notice->message, message))
            return true;
    return false;
}

enum outcome compare_with_first_run(const struct attempt *attempt, const struct report *run,
                                    const struct report *first_run, struct report *results)
{
    struct arena *arena = &results->arena;
    const char *call = call_text(arena, attempt->failure->trace);
    struct injection_option injection = planned_injection(attempt->failure, attempt->round);
    const char *option = injection_as_text(arena, &injection);
    /* A loop need not be as long in every run, and its error path has been tried by now. */
    if (!was_reached(run) && attempt->round)
        return attempt->first_outcome;
    if (!was_reached(run)) {
        add_notice(results, NOTICE_INCOMPLETE,
                   "the error path of %s was not tried: with --fail-alloc %s, %s", call, option,
                   attempt->timed_out
                       ? "the time ran out before that allocation; raise --time-limit"
                       : "the program did not make that allocation again. Every run must take the "
                         "same course, and can read stdin only if it is a file");
        return OUTCOME_NOT_REACHED;
    }
    results->processes = first_run->processes;
    add_new_faults(run, first_run, results);
    add_unseen_ending(attempt, run->command_status, results);
    bool is_faulty = false;
    EACH (finding, results->findings) {
        finding->failed_allocation = attempt->failure->trace;
        move_shares(finding, run, first_run);
        finding->growth = NULL;
        *ARENA_PUSH(arena, finding->notes) =
            arena_printf(arena, "To repeat this run alone, use --fail-alloc %s.", option);
        if (finding->kind == KIND_HANG)
            finding->hint = "if the program is only slow on this path, raise --time-limit";
        is_faulty |= !finding->third_party;
    }
    EACH (notice, run->notices)
        if (!is_faulty && notice->kind == NOTICE_INCOMPLETE &&
            !has_notice(first_run, notice->message))
            add_notice(results, NOTICE_INCOMPLETE, "after %s failed: %s", call, notice->message);
    if (has_notice(run, INLINING_HID_A_DROP))
        add_notice(results, NOTICE_INFO, "after %s failed: %s", call, INLINING_HID_A_DROP);
    return is_faulty ? OUTCOME_FAULTY : run->command_status ? OUTCOME_GAVE_UP : OUTCOME_CARRIED_ON;
}
