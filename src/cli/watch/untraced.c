#include "cli/watch/untraced.h"

#include "cli/os/files.h"
#include "cli/os/message.h"
#include "cli/os/processes.h"
#include "common/text.h"
#include "common/units.h"
#include "report/notice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ESCAPE_MESSAGE                                                                    \
    "process %d (%s) loaded the CUDA driver but not the tracer; what started it dropped " \
    "LD_PRELOAD or replaced it, where it should add to it"

/* What Open MPI, MPICH and MVAPICH tell a rank about its job. */
static const struct {
    const char *ranks, *local_ranks;
} job_variables[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                     {"PMI_SIZE", "MPI_LOCALNRANKS"},
                     {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"}};

static const char *value_in(struct bytes environment, const char *name)
{
    for (size_t at = 0; at < environment.size; at += strlen(environment.data + at) + 1)
        if (starts_with(environment.data + at, name) && environment.data[at + strlen(name)] == '=')
            return environment.data + at + strlen(name) + 1;
    return "";
}

static uint64_t count_in(struct bytes environment, const char *name)
{
    uint64_t count;
    return parse_count(value_in(environment, name), &count) ? count : 0;
}

static void look_for_other_hosts(struct untraced *untraced, struct bytes environment)
{
    for (size_t i = 0; i < COUNT_OF(job_variables); i++) {
        /* Inside the launcher, the other ranks have tracers of their own. */
        if (getenv(job_variables[i].ranks))
            return;
        uint64_t ranks = count_in(environment, job_variables[i].ranks);
        uint64_t local_ranks = count_in(environment, job_variables[i].local_ranks);
        if (local_ranks && local_ranks < ranks) {
            untraced->ranks = ranks;
            untraced->local_ranks = local_ranks;
        }
    }
}

/* A process may yet drop its rights, but a root's run can still be reached then. From another user
 * namespace, the run can look like a stranger's. */
static bool can_check_in(const struct untraced *untraced, struct arena *arena, int pid,
                         struct bytes environment)
{
    const char *key = untraced->roster->mailbox.key;
    return *key && strstr(value_in(environment, OPTION_RUN_KEY), key) &&
           same_file(arena_printf(arena, "/proc/%d/ns/net", pid), "/proc/self/ns/net") &&
           same_file(arena_printf(arena, "/proc/%d/ns/user", pid), "/proc/self/ns/user");
}

/* Returns true if the process needs no further look. */
static bool look_at(struct untraced *untraced, struct arena *arena, const struct running *process)
{
    struct bytes environment = {0};
    struct error error;
    if (!read_file(arena, arena_printf(arena, "/proc/%d/environ", process->pid), &environment,
                   &error))
        environment.size = 0;
    look_for_other_hosts(untraced, environment);
    struct mappings mappings = process_mappings(arena, process->pid);
    if (mappings.has_tracer && can_check_in(untraced, arena, process->pid, environment))
        return true;
    EACH (path, mappings.recordings)
        roster_add(untraced->roster, process->pid, *path);
    EACH (path, mappings.lost)
        roster_add(untraced->roster, process->pid, *path);
    bool escaped = mappings.is_whole && mappings.has_driver && !mappings.has_tracer;
    if (escaped && !untraced->pid) {
        untraced->pid = process->pid;
        snprintf(untraced->name, sizeof untraced->name, "%s", process->name);
        say(ESCAPE_MESSAGE, untraced->pid, untraced->name);
    }
    return escaped || mappings.recordings.count || mappings.lost.count;
}

void untraced_look(struct untraced *untraced)
{
    struct arena arena = {0};
    family_update(&untraced->family);
    EACH (relative, untraced->family.all)
        if (relative->is_descendant && !relative->is_settled)
            relative->is_settled = look_at(untraced, &arena, &relative->process);
    arena_free(&arena);
}

static bool is_of_one_host(const struct report *report)
{
    EACH (process, report->processes)
        if (process->host && report->processes.items->host &&
            strcmp(process->host, report->processes.items->host) != 0)
            return false;
    return true;
}

void untraced_notice(const struct untraced *untraced, struct report *report)
{
    const struct driver_user *user = untraced->roster->driver_users.items;
    if (untraced->pid)
        add_notice(report, NOTICE_INCOMPLETE, ESCAPE_MESSAGE, untraced->pid, untraced->name);
    else if (untraced->roster->driver_users.count)
        add_notice(
            report, NOTICE_INCOMPLETE,
            "process %d (%.64s) used the CUDA driver but not this run's tracer; what started "
            "it dropped or replaced LD_PRELOAD or the " OPTION_PREFIX " variables",
            user->pid, user->name);
    if (untraced->ranks && is_of_one_host(report))
        add_notice(
            report, NOTICE_INCOMPLETE,
            "the job has %" PRIu64 " ranks, of which %" PRIu64 " ran on other hosts and "
            "were not seen; put the tracer inside the launcher, with a --dir that they share",
            untraced->ranks, untraced->ranks - untraced->local_ranks);
}
