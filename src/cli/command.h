/* The subcommands, and what each is given. */
#ifndef CMT_COMMAND_H
#define CMT_COMMAND_H

#include "common/arena.h"
#include "common/options/options.h"
#include "common/status.h"

struct invocation {
    const struct command *command;
    struct options options;
    struct option_list operands;
    char **program; /* the words after "--", ended by null; null if there was no "--" */
    bool wants_help;
    struct arena arena;
};

#define GROUP_BIT(group) (1u << (group))
#define OPTION_BIT(field) (UINT64_C(1) << OPT_##field)

struct command {
    const char *name;
    int (*main)(struct invocation *invocation);
    unsigned groups;     /* GROUP_BITs of the options that it takes */
    uint64_t exceptions; /* OPTION_BITs: taken though not in those groups, or the reverse */
    const char *usage;   /* a line for each form, without "cumemtrace NAME" */
    const char *summary; /* null for a command that only cumemtrace itself starts */
    const char *details;
};

/* Ended by a row with no name. */
extern const struct command commands[];

bool command_takes(const struct command *command, enum option_id id);

int run_main(struct invocation *invocation);
int check_main(struct invocation *invocation);
int report_main(struct invocation *invocation);
int diff_main(struct invocation *invocation);
int top_main(struct invocation *invocation);
int attach_main(struct invocation *invocation);
int detach_main(struct invocation *invocation);
int doctor_main(struct invocation *invocation);
int reference_main(struct invocation *invocation);
int emit_main(struct invocation *invocation);
int probe_main(struct invocation *invocation);

#endif
