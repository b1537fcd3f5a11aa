#include "cli/escapes.h"

#include "cli/environment.h"
#include "cli/files.h"
#include "cli/message.h"
#include "cli/processes.h"
#include "common/text.h"
#include "common/units.h"
#include "report/notice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ESCAPE_MESSAGE                                                                    \
    "process %d (%s) loaded the CUDA driver but not the tracer; what started it dropped " \
    "LD_PRELOAD"

/* What Open MPI, MPICH and MVAPICH tell a rank about its job. */
static const struct {
    const char *ranks, *local_ranks;
} job_variables[] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                     {"PMI_SIZE", "MPI_LOCALNRANKS"},
                     {"MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"}};

static uint64_t count_in(struct bytes environment, const char *name)
{
    uint64_t count;
    for (size_t at = 0; at < environment.size; at += strlen(environment.data + at) + 1) {
        const char *value = environment_value_in(environment.data + at, name);
        if (value && parse_count(value, &count))
            return count;
    }
    return 0;
}

static void look_for_other_hosts(struct escapes *escapes, struct arena *arena, int pid)
{
    struct bytes environment = {0};
    struct error error;
    if (!read_file(arena, arena_printf(arena, "/proc/%d/environ", pid), &environment, &error))
        return;
    for (size_t i = 0; i < COUNT_OF(job_variables); i++) {
        /* Inside the launcher, the other ranks have tracers of their own. */
        if (getenv(job_variables[i].ranks))
            return;
        uint64_t ranks = count_in(environment, job_variables[i].ranks);
        uint64_t local_ranks = count_in(environment, job_variables[i].local_ranks);
        if (local_ranks && local_ranks < ranks) {
            escapes->ranks = ranks;
            escapes->local_ranks = local_ranks;
        }
    }
}

/* A path through /proc would be gone with its process. */
static bool is_new_stray(const struct escapes *escapes, struct arena *arena, const char *path)
{
    EACH (known, escapes->strays)
        if (strcmp(*known, path) == 0)
            return false;
    return escapes->folder && !starts_with(path, "/proc/") &&
           !same_file(folder_of(arena, path), escapes->folder);
}

void escapes_look(struct escapes *escapes)
{
    struct arena arena = {0};
    struct running_list family = own_descendants(&arena);
    EACH (process, family) {
        struct mappings mappings = process_mappings(&arena, process->pid);
        look_for_other_hosts(escapes, &arena, process->pid);
        EACH (path, mappings.recordings)
            if (is_new_stray(escapes, &arena, *path))
                *ARENA_PUSH(escapes->arena, escapes->strays) = arena_strdup(escapes->arena, *path);
        if (!escapes->pid && mappings.is_whole && mappings.has_driver && !mappings.has_tracer) {
            escapes->pid = process->pid;
            snprintf(escapes->name, sizeof escapes->name, "%s", process->name);
            say(ESCAPE_MESSAGE, escapes->pid, escapes->name);
        }
    }
    arena_free(&arena);
}

void escapes_collect(const struct escapes *escapes, struct inputs *inputs)
{
    EACH (path, escapes->strays)
        inputs_add_found(inputs, *path, NULL);
}

static bool is_of_one_host(const struct report *report)
{
    EACH (process, report->processes)
        if (process->host && report->processes.items->host &&
            strcmp(process->host, report->processes.items->host) != 0)
            return false;
    return true;
}

void escapes_notice(const struct escapes *escapes, struct report *report)
{
    if (escapes->pid)
        add_notice(report, NOTICE_INCOMPLETE, ESCAPE_MESSAGE, escapes->pid, escapes->name);
    if (escapes->ranks && is_of_one_host(report))
        add_notice(
            report, NOTICE_INCOMPLETE,
            "the job has %" PRIu64 " ranks, of which %" PRIu64 " ran on other hosts and "
            "were not seen; put the tracer inside the launcher, with a --dir that they share",
            escapes->ranks, escapes->ranks - escapes->local_ranks);
}
