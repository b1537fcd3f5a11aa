#include "cli/session.h"

#include "cli/child.h"
#include "cli/draft.h"
#include "cli/dumps.h"
#include "cli/environment.h"
#include "cli/escapes.h"
#include "cli/message.h"
#include "cli/outlet.h"
#include "cli/probe.h"
#include "cli/processes.h"
#include "cli/program.h"
#include "cli/progress.h"
#include "cli/run_folder.h"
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
#define LONGEST_LOOK_AWAY (30 * NS_PER_SECOND)

struct session {
    struct arena *arena;
    const struct options *options;
    char **words;
    struct outlet outlet;
    struct run_folder folder;
    struct child child;
    struct escapes escapes;
    uint32_t dumps;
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

/* Reads the recordings from outside, so the processes notice nothing. */
static void report_now(struct session *session)
{
    struct report report = {0};
    struct arena arena = {0};
    struct inputs inputs = {.arena = &arena};
    struct error error;
    run_folder_collect(&session->folder, &inputs);
    escapes_collect(&session->escapes, &inputs);
    if (!inputs.list.count) {
        say("no process has used CUDA so far");
    } else if (inputs_analyse(&inputs, session->options, &report, &error)) {
        struct dump dump = {arena_printf(&arena, "%s/run.%d", session->folder.path, getpid()),
                            ++session->dumps};
        EACH (process, report.processes)
            process->dump_number = process->ended == ENDED_RUNNING ? dump.number : 0;
        policy_apply(&session->outlet.policy, &report);
        save_dump(&dump, &report, &arena);
        dump_compare(&dump, session->options, &report);
        outlet_publish(&session->outlet, &report);
    } else {
        give_up(&error);
    }
    arena_free(&report.arena);
    arena_free(&arena);
}

/* Looks for escapes ever more rarely, so that a long run pays next to nothing for it. */
static void wait_for_command(struct session *session)
{
    uint64_t period = session->options->report_every, start = clock_ns(CLOCK_MONOTONIC);
    uint64_t report_due = period ? start + period : UINT64_MAX, look_due = start + POLL_INTERVAL;
    while (!session->child.ended) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (now >= look_due) {
            escapes_look(&session->escapes);
            now = clock_ns(CLOCK_MONOTONIC);
            look_due = now + MIN(POLL_INTERVAL + (now - start) / 2, LONGEST_LOOK_AWAY);
        }
        uint64_t due = MAX(MIN(report_due, look_due), now + 1);
        bool asked = child_wait(&session->child, due - now) == CHILD_REPORT;
        if (asked || (now >= report_due && !session->child.ended))
            report_now(session);
        if (now >= report_due)
            report_due = clock_ns(CLOCK_MONOTONIC) + period;
    }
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
    if (waited >= session->options->grace)
        return false;
    if (run_folder_is_busy(&session->folder))
        return true;
    if (!child_has_survivors(&session->child))
        return false;
    escapes_look(&session->escapes);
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
    int status = session->child.status;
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
        if (finding->shortage && finding->shortage->injected)
            return;
    if (options->fail_alloc)
        add_notice(report, NOTICE_INFO,
                   "--fail-alloc %" PRIu64 " made nothing fail: no process allocated that often",
                   options->fail_alloc);
}

static int conclude(struct session *session, struct report *report, bool as_gate)
{
    int status = session->child.status;
    bool done = outlet_judge(&session->outlet, report, status != 0);
    done &= outlet_publish(&session->outlet, report);
    if (!status && as_gate)
        status = verdict_status(report, session->options);
    return status || done ? status : STATUS_CANNOT_JUDGE;
}

static int report_run(struct session *session, bool as_gate)
{
    struct inputs inputs = {.arena = session->arena};
    struct report report = {0};
    struct error error;
    run_folder_collect(&session->folder, &inputs);
    escapes_collect(&session->escapes, &inputs);
    progress_allow();
    bool analysed = inputs_analyse(&inputs, session->options, &report, &error);
    if (!analysed)
        add_notice(&report, NOTICE_INCOMPLETE, "%s", error.message);
    escapes_notice(&session->escapes, &report);
    if (!inputs.list.count)
        explain_silence(session, &report);
    notice_survivors(session, &report);
    notice_no_injection(session->options, &report);
    notice_command(session, &report);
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

static int trace(struct session *session, struct environment *environment, bool as_gate)
{
    environment_add_options(environment, session->options);
    if (session->folder.path) {
        char name[OPTION_VARIABLE_SIZE];
        option_variable(OPT_dir, name);
        environment_set(environment, name, session->folder.path);
    }
    environment_set(environment, OPTION_RUN_ID,
                    arena_printf(session->arena, "%" PRIu64, session->folder.run_id));
    struct error error;
    int status = child_start(&session->child, session->words, environment_block(environment),
                             session->options->signal, &error);
    if (status) {
        give_up(&error);
        return status;
    }
    session->outlet.pid = session->child.pid;
    wait_for_command(session);
    wait_for_survivors(session);
    child_release(&session->child);
    return report_run(session, as_gate);
}

int session_run(struct invocation *invocation, bool as_gate)
{
    const struct options *options = &invocation->options;
    if (!invocation->program || !*invocation->program)
        return refuse("name the command to trace: cumemtrace %s [options] -- CMD...",
                      invocation->command->name);
    for (enum option_id id = 0; id < OPTION_ROWS && !options->simulate; id++)
        if (option_rows[id].group == GROUP_SIMULATOR && id != OPT_simulate &&
            options->source[id] == FROM_FLAG)
            return refuse("--%s needs --simulate", option_rows[id].name);
    struct session session = {
        .arena = &invocation->arena, .options = options, .words = invocation->program};
    struct environment environment = environment_inherit(session.arena);
    struct error error;
    if (!outlet_open(&session.outlet, invocation, STDERR_FILENO, &error) ||
        (options->simulate &&
         !environment_add_simulator(&environment, options, session.words, &error)) ||
        !environment_add_tracer(&environment, &error))
        return give_up(&error);
    if (refuses_simulation(&session))
        return STATUS_CANNOT_JUDGE;
    session.folder = run_folder_open(session.arena, options->dir);
    session.escapes = (struct escapes){.arena = session.arena, .folder = session.folder.path};
    int status = trace(&session, &environment, as_gate);
    run_folder_close(&session.folder);
    return status;
}
