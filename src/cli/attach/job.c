#include "cli/attach/job.h"

#include "cli/attach/delivery.h"
#include "cli/attach/forked.h"
#include "cli/attach/target.h"
#include "cli/os/files.h"
#include "cli/os/message.h"
#include "cli/os/processes.h"
#include "common/clock.h"
#include "common/units.h"
#include "recording/walk_request.h"

#include <stdio.h>
#include <stdlib.h>

#define CONTAINS(list, pid) contains((list).items, (list).count, pid)

static bool contains(const int *pids, size_t count, int pid)
{
    for (size_t i = 0; i < count; i++)
        if (pids[i] == pid)
            return true;
    return false;
}

static bool is_running(int pid)
{
    struct arena arena = {0};
    bool runs = process_read(&arena, pid, &(struct running){0});
    arena_free(&arena);
    return runs;
}

static bool runs_same_program(const struct running *process)
{
    struct arena arena = {0};
    struct running now;
    bool is_same = process_read(&arena, process->pid, &now) && now.image == process->image;
    arena_free(&arena);
    return is_same;
}

bool job_open(struct job *job, struct invocation *invocation, struct error *error)
{
    const struct option_list *operands = &invocation->operands;
    bool has_flag = invocation->options.source[OPT_pid] == FROM_FLAG;
    uint64_t pid = invocation->options.pid;
    if (invocation->program || operands->count != !has_flag)
        return fail(error, "%s takes the pid of one running process", invocation->command->name);
    if (!has_flag && !parse_count(operands->items[0], &pid))
        return fail(error, "%s is not a pid; 'pgrep NAME' finds a process by its name",
                    operands->items[0]);
    if (!pid || pid > INT_MAX || !is_running((int)pid))
        return fail(error, "there is no process %llu", (unsigned long long)pid);
    struct target task = {.arena = &invocation->arena, .pid = (int)pid};
    long process = strtol(target_status(&task, "Tgid"), NULL, 10);
    if (process && process != task.pid)
        return fail(error, "%d is a thread of process %ld; give that pid", task.pid, process);
    *job = (struct job){.arena = task.arena, .pid = task.pid, .began = clock_ns(CLOCK_REALTIME)};
    return true;
}

/* A shell may name itself, and this command is then among its children. */
static struct running_list family_of(struct arena *arena, int pid)
{
    struct running_list all = processes_below(arena, pid), family = {0};
    EACH (process, all)
        if (process->pid != own_pid_in_proc())
            *ARENA_PUSH(arena, family) = *process;
    return family;
}

/* False if it has none. */
static bool note_recordings(struct job *job, int pid)
{
    struct mappings mappings = process_mappings(job->arena, pid);
    EACH (path, mappings.recordings)
        *ARENA_PUSH(job->arena, job->recordings) = *path;
    job->root = mappings.root ?: job->root;
    return mappings.recordings.count;
}

/* One that has ended or called exec meanwhile is no failure, unless the user wanted it joined. */
static bool ask(struct job *job, const struct running *process, struct join_request *request)
{
    struct error error;
    if (deliver(process->pid, request, &error))
        return true;
    bool attaches = request->action == JOIN_ATTACH;
    if ((attaches && process->pid == job->pid) || runs_same_program(process)) {
        say("cannot %s process %d (%s): %s", attaches ? "attach to" : "detach from", process->pid,
            process->name, error.message);
        job->has_failed = true;
    }
    return false;
}

static void note_met(struct job *job, const struct running *process)
{
    *ARENA_PUSH(job->arena, job->met) =
        (struct running){.pid = process->pid, .image = process->image};
}

static bool was_met(const struct job *job, const struct running *process)
{
    EACH (known, job->met)
        if (known->pid == process->pid && known->image == process->image)
            return true;
    return false;
}

static void attach(struct job *job, const struct running *process, const struct options *options)
{
    note_met(job, process);
    struct join_request request = {.version = JOIN_VERSION,
                                   .action = JOIN_ATTACH,
                                   .copies = options->copies,
                                   .no_balance = options->no_balance};
    if (options->dir)
        snprintf(request.dir, sizeof request.dir, "%s", absolute_path(job->arena, options->dir));
    if (!ask(job, process, &request))
        return;
    /* The process may have ended at once. */
    if (!note_recordings(job, process->pid) && *request.answer)
        *ARENA_PUSH(job->arena, job->recordings) = arena_strdup(job->arena, request.answer);
    if (request.outcome == JOIN_DONE) {
        *ARENA_PUSH(job->arena, job->joined) = process->pid;
        say("tracing process %d (%s), recording to %s", process->pid, process->name,
            request.answer);
    } else {
        *ARENA_PUSH(job->arena, job->traced_before) = process->pid;
        say("process %d (%s) is traced already", process->pid, process->name);
    }
}

/* Launchers and shells are left alone, unless no process has begun to use CUDA yet. A process that
 * cannot be looked into is tried, so that the user learns why. */
void job_attach(struct job *job, const struct options *options)
{
    struct running_list family = family_of(job->arena, job->pid), users = {0};
    EACH (process, family) {
        struct mappings mappings = process_mappings(job->arena, process->pid);
        if (mappings.has_driver || !mappings.readable)
            *ARENA_PUSH(job->arena, users) = *process;
    }
    struct running_list chosen = users.count ? users : family;
    EACH (process, chosen)
        attach(job, process, options);
    if (!job->joined.count && !job->traced_before.count && !job->has_failed)
        say("cannot attach to process %d: what was to be traced has ended", job->pid);
    if (job->joined.count && chosen.count < family.count)
        say("what has not loaded the CUDA driver is not traced: %zu of the job's %zu processes",
            family.count - chosen.count, family.count);
}

/* A forked child is traced as its parent is, with no need to enter it. */
static bool inherits_tracing(struct job *job, const struct running *process)
{
    if (CONTAINS(job->joined, process->parent))
        *ARENA_PUSH(job->arena, job->joined) = process->pid;
    else if (CONTAINS(job->traced_before, process->parent))
        *ARENA_PUSH(job->arena, job->traced_before) = process->pid;
    else
        return false;
    note_met(job, process);
    return true;
}

void job_follow(struct job *job, const struct options *options)
{
    struct arena arena = {0};
    struct running_list family = family_of(&arena, job->pid);
    EACH (process, family) {
        if (was_met(job, process))
            continue;
        struct mappings mappings = process_mappings(&arena, process->pid);
        if (mappings.has_driver && !(mappings.has_tracer && inherits_tracing(job, process)))
            attach(job, process, options);
    }
    arena_free(&arena);
}

bool job_is_running(const struct job *job)
{
    EACH (pid, job->joined)
        if (is_running(*pid))
            return true;
    return is_running(job->pid);
}

static bool detach(struct job *job, const struct running *process)
{
    struct mappings mappings = process_mappings(job->arena, process->pid);
    struct join_request request = {.version = JOIN_VERSION, .action = JOIN_DETACH};
    if (CONTAINS(job->traced_before, process->pid) || (mappings.readable && !mappings.has_tracer) ||
        !ask(job, process, &request))
        return false;
    if (request.outcome == JOIN_SELF_TRACED && !job->joined.count && !job->traced_before.count) {
        say("process %d (%s) was started under the tracer or has started it itself, so it stays "
            "traced",
            process->pid, process->name);
        job->has_failed = true;
    }
    if (request.outcome == JOIN_DONE && *request.answer)
        say("detached from process %d (%s); its recording is %s", process->pid, process->name,
            request.answer);
    return request.outcome == JOIN_DONE;
}

/* A child that was forked since the attach is traced too, and one that was joined may be an orphan.
 */
size_t job_detach(struct job *job)
{
    struct running_list family = family_of(job->arena, job->pid);
    EACH (pid, job->joined) {
        bool is_known = false;
        struct running orphan;
        EACH (process, family)
            is_known |= process->pid == *pid;
        if (!is_known && process_read(job->arena, *pid, &orphan))
            *ARENA_PUSH(job->arena, family) = orphan;
    }
    EACH (process, family)
        note_recordings(job, process->pid);
    walk_request_all((const char *const *)job->recordings.items, job->recordings.count);
    size_t count = 0;
    EACH (process, family)
        count += detach(job, process);
    forked_add_recordings(job->arena, &job->recordings, job->began);
    return count;
}
