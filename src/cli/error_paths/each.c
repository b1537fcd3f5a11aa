#include "cli/error_paths/each.h"

#include "cli/error_paths/attempt.h"
#include "cli/launch/session.h"
#include "cli/os/message.h"
#include "cli/os/processes.h"
#include "common/clock.h"
#include "common/units.h"
#include "render/wording/phrase.h"
#include "report/notice.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* The default time limit is this, and this many times the first run. */
#define LEAST_TIME_LIMIT (10 * NS_PER_SECOND)
#define TIME_LIMIT_FACTOR 5
/* A process that is told that its time is up has this long to record where it is. */
#define TIME_FOR_LAST_STACK NS_PER_SECOND
#define LONGEST_WAIT (NS_PER_SECOND / 10)

struct job {
    struct attempt *attempt;
    uint64_t deadline;
};

struct campaign {
    struct invocation *invocation;
    struct start_state start;
    struct report *report;
    failure_plan plan;
    struct attempt *attempts; /* one for each item of the plan */
    LIST(struct job) running;
    size_t started, finished, outcomes[OUTCOME_COUNT];
    uint64_t time_limit;
    sigset_t awaited;
    bool interrupted;
};

/* The attempt's own process is spared, since it has yet to report. */
static void signal_program(const struct attempt *attempt, int signal)
{
    struct arena arena = {0};
    struct running_list family = processes_below(&arena, attempt->pid);
    EACH (process, family)
        if (process->pid != attempt->pid)
            kill(process->pid, signal);
    arena_free(&arena);
}

static void count_outcome(struct campaign *campaign, const struct attempt *attempt, const char *why)
{
    static const char *const words[] = {[OUTCOME_UNKNOWN] = "could not be judged",
                                        [OUTCOME_FAULTY] = "FAULTY",
                                        [OUTCOME_GAVE_UP] = "gave up with an error",
                                        [OUTCOME_CARRIED_ON] = "carried on",
                                        [OUTCOME_NOT_REACHED] = "was not reached"};
    struct arena arena = {0};
    const struct trace *trace = attempt->failure->trace;
    const char *call = joined(&arena, call_text(&arena, trace), "", callers_text(&arena, trace, 1));
    campaign->outcomes[attempt->outcome]++;
    campaign->finished++;
    if (!campaign->invocation->options.quiet)
        say("[%zu/%zu] %s: %s", campaign->finished, campaign->plan.count, call,
            words[attempt->outcome]);
    if (attempt->outcome == OUTCOME_UNKNOWN)
        add_notice(campaign->report, NOTICE_INCOMPLETE, "the error path of %s was not judged: %s",
                   call, why);
    arena_free(&arena);
}

static bool start_job(struct campaign *campaign, struct job *job)
{
    job->deadline = clock_ns(CLOCK_MONOTONIC) + campaign->time_limit;
    if (attempt_start(job->attempt, campaign->invocation, &campaign->start, campaign->report))
        return true;
    count_outcome(campaign, job->attempt, strerror(errno));
    attempt_finish(job->attempt, NULL);
    return false;
}

static void start_attempts(struct campaign *campaign)
{
    while (!campaign->interrupted && campaign->started < campaign->plan.count &&
           campaign->running.count < campaign->invocation->options.jobs) {
        struct job job = {.attempt = &campaign->attempts[campaign->started]};
        job.attempt->failure = &campaign->plan.items[campaign->started++];
        if (start_job(campaign, &job))
            *ARENA_PUSH(&campaign->invocation->arena, campaign->running) = job;
    }
}

/* The rounds of a stack end at the first fault, which later ones would mostly report again. */
static bool prepare_next_round(struct attempt *attempt)
{
    if ((attempt->outcome != OUTCOME_GAVE_UP && attempt->outcome != OUTCOME_CARRIED_ON) ||
        !planned_injection(attempt->failure, attempt->round + 1).nth)
        return false;
    if (attempt->round++ == 0)
        attempt->first_outcome = attempt->outcome;
    attempt->outcome = OUTCOME_UNKNOWN;
    attempt->timed_out = false;
    return true;
}

/* Returns whether the job is over. What ends after an interruption may have been ended by it. */
static bool look_after(struct campaign *campaign, struct job *job)
{
    struct attempt *attempt = job->attempt;
    if (waitpid(attempt->pid, NULL, WNOHANG) != 0) {
        attempt_finish(attempt, campaign->interrupted ? NULL : campaign->report);
        if (campaign->interrupted)
            return true;
        if (prepare_next_round(attempt))
            return !start_job(campaign, job);
        count_outcome(campaign, attempt, "the command could not be run again");
        return true;
    }
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (campaign->interrupted || (attempt->timed_out && now >= job->deadline)) {
        signal_program(attempt, SIGKILL);
    } else if (now >= job->deadline) {
        attempt->timed_out = true;
        job->deadline = now + TIME_FOR_LAST_STACK;
        signal_program(attempt, SIGXCPU);
    }
    return false;
}

/* A signal that the command was started to ignore, as under nohup, does not stop it. */
static void await_signals(struct campaign *campaign)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    sigemptyset(&campaign->awaited);
    sigaddset(&campaign->awaited, SIGCHLD);
    struct sigaction action;
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&campaign->awaited, stops[i]);
    sigprocmask(SIG_BLOCK, &campaign->awaited, NULL);
}

static void run_attempts(struct campaign *campaign)
{
    sigset_t before;
    sigprocmask(SIG_SETMASK, NULL, &before);
    await_signals(campaign);
    for (start_attempts(campaign); campaign->running.count; start_attempts(campaign)) {
        int signal =
            sigtimedwait(&campaign->awaited, NULL, &(struct timespec){.tv_nsec = LONGEST_WAIT});
        campaign->interrupted |= signal > 0 && signal != SIGCHLD;
        size_t kept = 0;
        EACH (job, campaign->running)
            if (!look_after(campaign, job))
                campaign->running.items[kept++] = *job;
        campaign->running.count = kept;
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static void summarise(const struct campaign *campaign)
{
    const size_t *outcomes = campaign->outcomes;
    size_t tried =
        outcomes[OUTCOME_FAULTY] + outcomes[OUTCOME_GAVE_UP] + outcomes[OUTCOME_CARRIED_ON];
    add_notice(campaign->report, NOTICE_INFO,
               "%zu of %s tried: %zu faulty, %zu gave up with an error, %zu carried on", tried,
               counted(&campaign->report->arena, (double)campaign->plan.count, "error path"),
               outcomes[OUTCOME_FAULTY], outcomes[OUTCOME_GAVE_UP], outcomes[OUTCOME_CARRIED_ON]);
    if (campaign->interrupted)
        add_notice(campaign->report, NOTICE_INCOMPLETE,
                   "--fail-alloc each was interrupted before it had tried every error path");
}

static void try_error_paths(void *argument, struct report *first_run, const char *folder)
{
    (void)folder;
    struct campaign *campaign = argument;
    const struct options *options = &campaign->invocation->options;
    if (first_run->command_status) {
        add_notice(first_run, NOTICE_INCOMPLETE,
                   "no error path was tried, since the command fails even when no allocation does");
        return;
    }
    uint64_t first_time = clock_ns(CLOCK_MONOTONIC) - campaign->start.time;
    campaign->time_limit = options->time_limit ?: LEAST_TIME_LIMIT + TIME_LIMIT_FACTOR * first_time;
    campaign->report = first_run;
    campaign->plan = plan_failures(first_run, options);
    size_t size = (campaign->plan.count + 1) * sizeof *campaign->attempts;
    campaign->attempts =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (campaign->attempts == MAP_FAILED)
        out_of_memory();
    if (campaign->plan.count && !options->quiet)
        say("trying %s, with a limit of %s for each run",
            counted(&first_run->arena, (double)campaign->plan.count, "error path"),
            format_duration(campaign->time_limit).text);
    run_attempts(campaign);
    summarise(campaign);
    munmap(campaign->attempts, size);
}

int check_each_error_path(struct invocation *invocation)
{
    if (!invocation->options.jobs)
        return refuse("--jobs must be at least 1");
    struct campaign campaign = {.invocation = invocation};
    start_state_save(&campaign.start);
    invocation->options.fail_alloc = (struct injection_option){0};
    invocation->options.source[OPT_fail_alloc] = FROM_DEFAULT;
    return session_run_then(invocation, try_error_paths, &campaign);
}
