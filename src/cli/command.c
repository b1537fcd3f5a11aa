#include "cli/command.h"

#define READS (GROUP_BIT(GROUP_OUTPUT) | GROUP_BIT(GROUP_BLAME) | GROUP_BIT(GROUP_VIEW))
#define JUDGES (READS | GROUP_BIT(GROUP_GATE))
#define TRACES (JUDGES | GROUP_BIT(GROUP_TRACER) | GROUP_BIT(GROUP_SIMULATOR))

_Static_assert(OPTION_ROWS <= 64, "an option needs a bit in a command's exceptions");

const struct command commands[] = {
    {"run", run_main, TRACES,
     OPTION_BIT(pid) | OPTION_BIT(interval) | OPTION_BIT(jobs) | OPTION_BIT(time_limit),
     "[options] -- CMD...", "Trace a command and its children, and print one report.",
     "The report goes to stderr. The status is the command's, unless --exit-code is given."},
    {"check", check_main, TRACES, OPTION_BIT(interval), "[options] -- CMD...\n[options] INPUT...",
     "Be a gate on a command, or on an earlier run.",
     "The status is the command's own if it failed; else 23 for failing findings; else 125 if the "
     "run cannot be judged; else 0."},
    {"report", report_main, JUDGES, OPTION_BIT(dir) | OPTION_BIT(interval) | OPTION_BIT(grace),
     "[options] INPUT...\n[options] --pid PID",
     "Print the report of an earlier run, or of a running process and its children.",
     "The report goes to stdout. A running process is read from outside and gets no signal."},
    {"diff", diff_main, READS, OPTION_BIT(dir) | OPTION_BIT(interval) | OPTION_BIT(warmup),
     "[options] INPUT INPUT\n[options] INPUT --from MARK --to MARK",
     "Show what changed between two runs, two dumps or two marks.",
     "Stacks are listed by how much their live memory rose. With marks, --pid can stand for the "
     "INPUT."},
    {"top", top_main, GROUP_BIT(GROUP_BLAME),
     OPTION_BIT(pid) | OPTION_BIT(interval) | OPTION_BIT(gpu_memory) | OPTION_BIT(warmup) |
         OPTION_BIT(color) | OPTION_BIT(verbose) | OPTION_BIT(dir),
     "[options] [--pid PID]",
     "Watch the traced processes that run, with their largest and fastest-growing sites.",
     "Press q to leave. With no terminal it prints once."},
    {"attach", attach_main, JUDGES | GROUP_BIT(GROUP_ATTACH),
     OPTION_BIT(dir) | OPTION_BIT(copies) | OPTION_BIT(no_balance) | OPTION_BIT(interval) |
         OPTION_BIT(grace),
     "[options] PID", "Start tracing a process that is already running, and its children.",
     "It returns at once, and report --pid and top then work. With --duration it waits, stops "
     "tracing and prints the report. It needs the rights of a debugger."},
    {"detach", detach_main, 0, OPTION_BIT(pid), "PID", "Stop the tracing that attach has started.",
     "The process goes on, and its recording stays."},
    {"doctor", doctor_main, 0, OPTION_BIT(dir) | OPTION_BIT(simulate) | OPTION_BIT(color),
     "[options] [PROGRAM]", "Say what can and cannot be traced here, and how to mend it.",
     "It ends with a self-test on a planted leak: on the GPU if there is one, else on the "
     "simulator. The status is 125 if tracing does not work, or not for PROGRAM."},
    {"emit", emit_main, 0, 0, "exit|dump PATH [-]", NULL, NULL},
    {"probe", probe_main, 0, 0, "", NULL, NULL},
    {"reference", reference_main, 0, 0, "markdown|man", NULL, NULL},
    {0},
};

bool command_takes(const struct command *command, enum option_id id)
{
    bool in_groups = command->groups & GROUP_BIT(option_rows[id].group);
    return in_groups != (command->exceptions >> id & 1);
}
