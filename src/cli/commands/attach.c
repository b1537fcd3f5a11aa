/* cumemtrace attach */
#include "cli/attach/job.h"
#include "cli/commands/review.h"
#include "cli/io/output.h"
#include "cli/os/message.h"
#include "common/clock.h"

#include <signal.h>
#include <unistd.h>

/* These signals end the wait early, so that the job is not left traced. */
static sigset_t hold_endings(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t endings;
    sigemptyset(&endings);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&endings, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return endings;
}

static void wait_for(struct job *job, const struct options *options, const sigset_t *endings)
{
    enum {
        PAUSES_PER_LOOK = 5
    };
    uint64_t duration = options->duration, began = clock_ns(CLOCK_MONOTONIC), waited = 0;
    for (uint64_t pauses = 1; waited < duration && job_is_running(job); pauses++) {
        if (pauses % PAUSES_PER_LOOK == 0)
            job_follow(job, options);
        struct timespec pause = {.tv_nsec = (long)MIN(duration - waited, NS_PER_SECOND / 10)};
        if (sigtimedwait(endings, NULL, &pause) > 0)
            return;
        waited = clock_ns(CLOCK_MONOTONIC) - began;
    }
}

static int report(struct invocation *invocation, const struct job *job)
{
    struct invocation reading = *invocation;
    struct options *options = &reading.options;
    reading.arena = (struct arena){0};
    reading.operands = job->recordings;
    options->source[OPT_pid] = options->source[OPT_copies] = options->source[OPT_no_balance] =
        FROM_DEFAULT;
    options->pid = (uint64_t)job->pid;
    options->sysroot = options->sysroot ?: (char *)job->root;
    int status = review(&reading, STDOUT_FILENO, options->source[OPT_exit_code] == FROM_FLAG);
    arena_free(&reading.arena);
    return status;
}

/* A mistake in these would otherwise show only once the time is up. */
static bool check_report_options(struct invocation *invocation, struct error *error)
{
    const struct options *options = &invocation->options;
    if (options->source[OPT_duration] != FROM_DEFAULT)
        return output_open(&(struct output){0}, invocation, STDOUT_FILENO, error);
    for (enum option_id id = 0; id < OPTION_ROWS; id++)
        if (options->source[id] == FROM_FLAG && option_rows[id].group != GROUP_TRACER &&
            id != OPT_pid)
            return fail(error, "--%s is for the report, which attach only makes with --duration",
                        option_rows[id].name);
    return true;
}

int attach_main(struct invocation *invocation)
{
    const struct options *options = &invocation->options;
    struct job job;
    struct error error;
    if (!job_open(&job, invocation, &error) || !check_report_options(invocation, &error))
        return give_up(&error);
    bool reports = options->source[OPT_duration] != FROM_DEFAULT;
    sigset_t endings;
    if (reports)
        endings = hold_endings();
    job_attach(&job, options);
    if (!job.joined.count && !job.traced_before.count)
        return STATUS_CANNOT_JUDGE;
    int status = 0;
    if (reports) {
        wait_for(&job, options, &endings);
        job_detach(&job);
        sigprocmask(SIG_UNBLOCK, &endings, NULL);
        status = job.recordings.count ? report(invocation, &job)
                                      : refuse("process %d has not used CUDA yet", job.pid);
    } else if (job.joined.count) {
        say("to look, run: cumemtrace report --pid %d; to stop: cumemtrace detach %d", job.pid,
            job.pid);
    }
    return !status && job.has_failed ? STATUS_CANNOT_JUDGE : status;
}
