#include "cli/launch/session.h"

#include "cli/io/dumps.h"
#include "cli/io/metrics.h"
#include "cli/io/output.h"
#include "cli/launch/child.h"
#include "cli/launch/copies_folder.h"
#include "cli/launch/environment.h"
#include "cli/launch/go_endings.h"
#include "cli/launch/probe.h"
#include "cli/launch/program.h"
#include "cli/launch/run_folder.h"
#include "cli/launch/simulator.h"
#include "cli/os/draft.h"
#include "cli/os/message.h"
#include "cli/os/processes.h"
#include "cli/os/progress.h"
#include "cli/watch/recent.h"
#include "cli/watch/report_signal.h"
#include "cli/watch/untraced.h"
#include "common/clock.h"
#include "report/json.h"
#include "report/notice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define POLL_INTERVAL (NS_PER_SECOND / 20)
/* For a child that was put in the background just before the end, and has yet to reach CUDA. */
#define START_UP_GRACE NS_PER_SECOND
/* Looking for untraced processes takes at most this part of one core's time. */
#define LOOK_SHARE 50

struct session {
    struct arena *arena;
    const struct options *options;
    char **words;
    struct output output;
    struct run_folder folder;
    struct child child;
    struct roster roster;
    struct untraced untraced;
    struct error roster_trouble;
    uint32_t dumps;
    struct recent_members recent;
    session_sequel *sequel;
    void *sequel_argument;
};

static void save_dump(const struct dump *dump, const struct report *report, struct arena *arena)
{
    struct draft json;
    report_write_json(draft_begin(&json), report);
    draft_end(&json);
    const char *path = dump_save(arena, dump, json.bytes);
    if (path)
        say("dump %u is kept as %s", dump->number, path);
    free(json.bytes.data);
}

static void collect(struct session *session, struct inputs *inputs)
{
    roster_update(&session->roster);
    roster_rescue(&session->roster);
    run_folder_collect(&session->folder, inputs);
    roster_collect(&session->roster, inputs);
    if (*session->roster_trouble.message)
        *ARENA_PUSH(inputs->arena, inputs->gaps) = session->roster_trouble.message;
}

/* Reads the recordings from outside, so the processes notice nothing. */
static void report_now(struct session *session)
{
    struct report report = {0};
    struct arena arena = {0};
    struct inputs inputs = {.arena = &arena};
    struct error error;
    collect(session, &inputs);
    inputs_ask_for_holders(&inputs);
    if (!inputs.list.count && !inputs.gaps.count) {
        say("no process has used CUDA so far");
    } else if (inputs_analyse(&inputs, session->options, &report, &error)) {
        struct dump dump = {arena_printf(&arena, "%s/run.%d", session->folder.path, getpid()),
                            ++session->dumps};
        EACH (process, report.processes)
            process->dump_number = process->ended == ENDED_RUNNING ? dump.number : 0;
        policy_apply(&session->output.policy, &report);
        save_dump(&dump, &report, &arena);
        dump_compare(&dump, session->options, &report);
        output_publish(&session->output, &report);
    } else {
        give_up(&error);
    }
    arena_free(&report.arena);
    arena_free(&arena);
}

static void refresh_metrics(struct session *session)
{
    struct report report = {0};
    struct arena arena = {0};
    struct inputs inputs = {.arena = &arena};
    struct error error;
    roster_update(&session->roster);
    recent_members_collect(&session->recent, &session->roster, &inputs);
    if (!inputs_analyse(&inputs, session->options, &report, &error))
        add_notice(&report, NOTICE_INCOMPLETE, "%s", error.message);
    untraced_notice(&session->untraced, &report);
    metrics_publish(&session->output, &report);
    arena_free(&report.arena);
    arena_free(&arena);
}

/* Returns when the next look is due. */
static uint64_t look_for_untraced(struct session *session)
{
    uint64_t before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    untraced_look(&session->untraced);
    uint64_t cost = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
    return clock_ns(CLOCK_MONOTONIC) + MIN(cost * LOOK_SHARE, NS_PER_SECOND);
}

static void wait_for_command(struct session *session)
{
    uint64_t period = session->options->report_every, start = clock_ns(CLOCK_MONOTONIC);
    uint64_t report_due = period ? start + period : UINT64_MAX, look_due = start + POLL_INTERVAL;
    struct report_signal report_signal;
    report_signal_start(&report_signal, session->options->signal);
    while (!session->child.ended) {
        roster_update(&session->roster);
        if (clock_ns(CLOCK_MONOTONIC) >= look_due)
            look_due = look_for_untraced(session);
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        uint64_t due = MAX(MIN(report_due, now + POLL_INTERVAL), now + 1);
        bool asked = child_wait(&session->child, due - now) == CHILD_REPORT;
        if (asked && !session->child.ended)
            report_signal_pass_on(&report_signal, session->child.pid);
        bool is_due = now >= report_due && !session->child.ended;
        if (asked || (is_due && !metrics_are_wanted(session->options)))
            report_now(session);
        else if (is_due)
            refresh_metrics(session);
        if (now >= report_due)
            report_due = clock_ns(CLOCK_MONOTONIC) + period;
    }
    report_signal_stop(&report_signal);
}

static bool survivor_has_driver(void)
{
    struct arena arena = {0};
    struct running_list survivors = own_descendants(&arena);
    bool found = false;
    EACH (process, survivors)
        found |= process_mappings(&arena, process->pid).has_driver;
    arena_free(&arena);
    return found;
}

static bool should_wait(struct session *session, uint64_t waited)
{
    roster_update(&session->roster);
    if (waited >= session->options->grace)
        return false;
    if (run_folder_is_busy(&session->folder))
        return true;
    if (!child_has_survivors(&session->child))
        return false;
    untraced_look(&session->untraced);
    return waited < START_UP_GRACE || survivor_has_driver();
}

static void wait_for_survivors(struct session *session)
{
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    enum child_event event = CHILD_QUIET;
    while (event != CHILD_INTERRUPTED && should_wait(session, clock_ns(CLOCK_MONOTONIC) - start))
        if ((event = child_wait(&session->child, POLL_INTERVAL)) == CHILD_REPORT)
            report_now(session);
}

static void notice_survivors(struct session *session, struct report *report)
{
    if (!child_has_survivors(&session->child))
        return;
    struct running_list left = own_descendants(session->arena);
    EACH (process, left)
        if (!process_mappings(session->arena, process->pid).recordings.count) {
            add_notice(report, NOTICE_INFO,
                       "process %d (%s) outlives the command and has not used CUDA; what it "
                       "does from now on is not in this report",
                       process->pid, process->name);
            return;
        }
}

/* With nothing recorded, "no CUDA" is believed only if the tracer was there to see it. */
static void explain_silence(struct session *session, struct report *report)
{
    struct program program;
    const char *why = probe_library(session->arena);
    if (!why && program_inspect(session->arena, session->words[0], &program))
        why = program_obstacle(session->arena, &program);
    if (why)
        add_notice(report, NOTICE_INCOMPLETE, "%s", why);
    else if (!session->options->simulate && access("/dev/nvidiactl", F_OK) != 0 &&
             access("/dev/dxg", F_OK) != 0)
        add_notice(report, NOTICE_INFO,
                   "this machine shows no NVIDIA GPU; --simulate runs on a simulated one");
}

static void notice_command(struct session *session, struct report *report)
{
    int status = report->command_status = session->child.status;
    /* The process that fails may be one that timed the kernels' process out, or checked its output.
     */
    EACH (process, report->processes)
        if (status && process->skipped_kernels)
            blame_skipped_kernels(report, "the program failed");
    if (status > STATUS_SIGNAL && status < STATUS_SIGNAL + NSIG)
        add_notice(report, NOTICE_INFO, "the command ended with status %d (%s)", status,
                   strsignal(status - STATUS_SIGNAL));
    else if (status)
        add_notice(report, NOTICE_INFO, "the command ended with status %d", status);
}

/* Else a clean verdict would pass for that of an error path which was never taken. */
static void notice_no_injection(const struct options *options, struct report *report)
{
    EACH (finding, report->findings)
        if (finding->oom && finding->oom->injected)
            return;
    if (options->fail_alloc.nth)
        add_notice(report, NOTICE_INFO,
                   "--fail-alloc %s made nothing fail: no process allocated that often",
                   injection_as_text(&report->arena, &options->fail_alloc));
}

static int conclude(struct session *session, struct report *report, bool as_gate)
{
    int status = session->child.status;
    bool done = output_judge(&session->output, report, status != 0);
    done &= output_publish(&session->output, report);
    if (!status && as_gate)
        status = verdict_status(report, session->options);
    return status || done ? status : STATUS_CANNOT_JUDGE;
}

static int report_run(struct session *session, bool as_gate)
{
    struct inputs inputs = {.arena = session->arena};
    struct report report = {0};
    struct error error;
    collect(session, &inputs);
    mailbox_close(&session->roster.mailbox);
    record_go_endings(&inputs, &session->child);
    progress_allow();
    bool analysed = inputs_analyse(&inputs, session->options, &report, &error);
    if (!analysed)
        add_notice(&report, NOTICE_INCOMPLETE, "%s", error.message);
    untraced_notice(&session->untraced, &report);
    if (!inputs.list.count)
        explain_silence(session, &report);
    notice_survivors(session, &report);
    notice_no_injection(session->options, &report);
    notice_command(session, &report);
    if (session->sequel)
        session->sequel(session->sequel_argument, &report, session->folder.path);
    int status = conclude(session, &report, as_gate);
    arena_free(&report.arena);
    return status || analysed ? status : STATUS_CANNOT_JUDGE;
}

/* The program would fail with some message about the driver, which would hide the cause. */
static bool refuses_simulation(struct session *session)
{
    struct program program;
    if (!session->options->simulate ||
        !program_inspect(session->arena, session->words[0], &program) ||
        !program_has_static_runtime(&program))
        return false;
    struct report report = {.simulated = true};
    add_notice(&report, NOTICE_INCOMPLETE,
               "%s has NVIDIA's static CUDA runtime, which cannot run on the "
               "simulator; " SHARED_RUNTIME_ADVICE,
               program.path);
    conclude(session, &report, true);
    arena_free(&report.arena);
    return true;
}

/* Without one, a stale free can succeed, and a gate would never hear of it. */
static void ask_for_quarantine(struct environment *environment, const struct options *options)
{
    char name[OPTION_VARIABLE_SIZE];
    option_variable(OPT_quarantine_sync, name);
    if (options->source[OPT_quarantine] == FROM_DEFAULT &&
        options->source[OPT_quarantine_sync] == FROM_DEFAULT)
        environment_set(environment, name, CHECK_QUARANTINE);
}

static void open_roster(struct session *session, struct environment *environment)
{
    struct roster *roster = &session->roster;
    *roster = (struct roster){.arena = session->arena, .folder = session->folder.path};
    session->untraced.roster = roster;
    if (!mailbox_open(&roster->mailbox, &session->roster_trouble))
        return;
    const char *key = roster->mailbox.key;
    environment_set(environment, OPTION_RUN_KEY,
                    arena_printf(session->arena, "%s%s", key, getenv(OPTION_RUN_KEY) ?: ""));
    /* A process can use the simulator and end within a millisecond, which no look would catch. */
    if (session->options->simulate)
        environment_set(environment, "CUDASIM_ANNOUNCE",
                        arena_printf(session->arena, "%.*s %s%c", RUN_NAME_LENGTH, key,
                                     key + RUN_NAME_LENGTH, CHECK_IN_DRIVER));
}

static int trace(struct session *session, struct environment *environment, bool as_gate)
{
    environment_add_options(environment, session->options);
    if (as_gate)
        ask_for_quarantine(environment, session->options);
    if (session->folder.path) {
        char name[OPTION_VARIABLE_SIZE];
        option_variable(OPT_dir, name);
        environment_set(environment, name, session->folder.path);
    }
    environment_set(environment, OPTION_RUN_ID,
                    arena_printf(session->arena, "%" PRIu64, session->folder.run_id));
    open_roster(session, environment);
    struct error error;
    int status = child_start(&session->child, session->words, environment_block(environment),
                             session->options->signal, &error);
    if (status) {
        give_up(&error);
        return status;
    }
    session->output.pid = session->child.pid;
    /* Saving a recording must not end us. The command has inherited the earlier setting. */
    signal(SIGXFSZ, SIG_IGN);
    wait_for_command(session);
    wait_for_survivors(session);
    child_release(&session->child);
    return report_run(session, as_gate);
}

static int run(struct invocation *invocation, bool as_gate, session_sequel *sequel, void *argument)
{
    const struct options *options = &invocation->options;
    if (!invocation->program || !*invocation->program)
        return refuse("name the command to trace: cumemtrace %s [options] -- CMD...",
                      invocation->command->name);
    for (enum option_id id = 0; id < OPTION_ROWS && !options->simulate; id++)
        if (option_rows[id].group == GROUP_SIMULATOR && id != OPT_simulate &&
            options->source[id] == FROM_FLAG)
            return refuse("--%s needs --simulate", option_rows[id].name);
    struct session session = {.arena = &invocation->arena,
                              .options = options,
                              .words = invocation->program,
                              .sequel = sequel,
                              .sequel_argument = argument};
    struct environment environment = environment_inherit(session.arena);
    struct error error;
    if (!output_open(&session.output, invocation, STDERR_FILENO, &error) ||
        (options->simulate && !environment_add_simulator(&environment, options, &error)) ||
        !environment_add_tracer(&environment, &error))
        return give_up(&error);
    if (refuses_simulation(&session))
        return STATUS_CANNOT_JUDGE;
    session.folder = run_folder_open(session.arena, options->dir);
    const char *copies = as_gate ? copies_folder_make(session.arena, &session.folder) : NULL;
    int status = trace(&session, &environment, as_gate);
    copies_folder_remove(session.arena, copies);
    roster_close(&session.roster);
    arena_free(&session.untraced.family.arena);
    arena_free(&session.recent.arena);
    run_folder_close(&session.folder);
    return status;
}

int session_run(struct invocation *invocation, bool as_gate)
{
    return run(invocation, as_gate, NULL, NULL);
}

int session_run_then(struct invocation *invocation, session_sequel *sequel, void *argument)
{
    return run(invocation, true, sequel, argument);
}
