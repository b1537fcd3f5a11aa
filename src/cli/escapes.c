#include "cli/escapes.h"

#include "analysis/books.h"
#include "cli/message.h"
#include "cli/processes.h"
#include "common/text.h"

#include <stdio.h>
#include <string.h>

#define ESCAPE_MESSAGE                                                                    \
    "process %d (%s) loaded the CUDA driver but not the tracer; what started it dropped " \
    "LD_PRELOAD"

void escapes_look(struct escapes *escapes)
{
    struct arena arena = {0};
    struct running_list family = own_descendants(&arena);
    EACH (process, family) {
        struct mappings mappings = process_mappings(&arena, process->pid);
        if (!escapes->pid && mappings.is_whole && mappings.has_driver && !mappings.has_tracer) {
            escapes->pid = process->pid;
            snprintf(escapes->name, sizeof escapes->name, "%s", process->name);
            say(ESCAPE_MESSAGE, escapes->pid, escapes->name);
        }
    }
    arena_free(&arena);
}

static bool launches_on_hosts(char **words)
{
    static const char *const flags[] = {"H", "host", "hosts", "hostfile", "machinefile"};
    const char *launcher = base_name(words[0]);
    if (!starts_with(launcher, "mpirun") && !starts_with(launcher, "mpiexec"))
        return false;
    for (; *words; words++)
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            if (**words == '-' && strcmp(*words + strspn(*words, "-"), flags[i]) == 0)
                return true;
    return false;
}

static bool is_of_one_host(const struct report *report)
{
    EACH (process, report->processes)
        if (process->host && report->processes.items->host &&
            strcmp(process->host, report->processes.items->host) != 0)
            return false;
    return true;
}

void escapes_notice(const struct escapes *escapes, char **words, struct report *report)
{
    if (escapes->pid)
        add_notice(report, NOTICE_INCOMPLETE, ESCAPE_MESSAGE, escapes->pid, escapes->name);
    if (launches_on_hosts(words) && is_of_one_host(report))
        add_notice(report, NOTICE_INFO,
                   "only one host's ranks were seen; to trace those on other hosts, put the tracer "
                   "inside the launcher, with a --dir that they share");
}
