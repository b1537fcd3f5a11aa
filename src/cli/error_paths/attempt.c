#include "cli/error_paths/attempt.h"

#include "cli/error_paths/compare.h"
#include "cli/launch/copies_folder.h"
#include "cli/launch/session.h"
#include "cli/os/draft.h"
#include "cli/os/files.h"
#include "common/clock.h"
#include "common/files/file.h"
#include "report/json.h"
#include "report/notice.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void start_state_save(struct start_state *state)
{
    struct stat input;
    bool is_file = fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode);
    *state = (struct start_state){.time = clock_ns(CLOCK_MONOTONIC),
                                  .input_offset = is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1};
    sigprocmask(SIG_SETMASK, NULL, &state->mask);
    sigaction(SIGCHLD, NULL, &state->on_child_end);
    sigaction(SIGXFSZ, NULL, &state->on_full_file);
}

/* The program starts as it did the first time, but prints nowhere and leaves no core dump. */
static void restore(const struct start_state *state)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int input = state->input_offset < 0 ? -1 : open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);
    lseek(input, state->input_offset, SEEK_SET);
    dup2(input < 0 ? null : input, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigaction(SIGCHLD, &state->on_child_end, NULL);
    sigaction(SIGXFSZ, &state->on_full_file, NULL);
    sigprocmask(SIG_SETMASK, &state->mask, NULL);
}

struct attempt_context {
    struct attempt *attempt;
    const struct report *first_run;
};

/* Hundreds of runs would fill the disk, and each can be repeated with one command. */
static void remove_recordings(struct arena *arena, const char *folder)
{
    struct option_list paths = folder ? folder_entries(arena, folder) : (struct option_list){0};
    EACH (path, paths)
        if (unlink(*path) != 0)
            copies_folder_remove(arena, *path);
    if (folder)
        rmdir(folder);
}

static void send_results(void *argument, struct report *run, const char *folder)
{
    const struct attempt_context *context = argument;
    struct attempt *attempt = context->attempt;
    struct report results = {0};
    enum outcome outcome = compare_with_first_run(attempt, run, context->first_run, &results);
    struct draft json;
    report_write_json(draft_begin(&json), &results);
    draft_end(&json);
    if (write_all(attempt->results, json.bytes.data, json.bytes.size))
        attempt->outcome = outcome;
    remove_recordings(&results.arena, folder);
    _exit(0);
}

bool attempt_start(struct attempt *attempt, struct invocation *invocation,
                   const struct start_state *state, const struct report *first_run)
{
    attempt->results = memfd_create("results", MFD_CLOEXEC);
    pid_t pid = attempt->results < 0 ? -1 : fork();
    if (pid != 0) {
        attempt->pid = pid;
        return pid > 0;
    }
    restore(state);
    struct options *options = &invocation->options;
    options->fail_alloc = planned_injection(attempt->failure, attempt->round);
    options->source[OPT_fail_alloc] = FROM_FLAG;
    options->output.count = options->report_every = 0;
    options->dir = NULL;
    struct attempt_context context = {attempt, first_run};
    _exit(session_run_then(invocation, send_results, &context));
}

void attempt_finish(struct attempt *attempt, struct report *report)
{
    struct arena scratch = {0};
    struct bytes json = {0};
    struct error error;
    if (report && attempt->outcome != OUTCOME_UNKNOWN) {
        struct report results = {.arena = report->arena};
        bool parsed = lseek(attempt->results, 0, SEEK_SET) == 0 &&
                      read_descriptor(&scratch, attempt->results, "results", &json, &error) &&
                      report_parse_json(&results, "results", json.data, json.size, &error);
        report->arena = results.arena;
        attempt->outcome = parsed ? attempt->outcome : OUTCOME_UNKNOWN;
        EACH (finding, results.findings)
            *ARENA_PUSH(&report->arena, report->findings) = *finding;
        EACH (notice, results.notices)
            add_notice(report, notice->kind, "%s", notice->message);
    }
    close(attempt->results);
    arena_free(&scratch);
}
