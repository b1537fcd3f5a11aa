/* The cumemtrace command: finds the subcommand and reads its options. */
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/os/installation.h"
#include "cli/os/message.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static int print_library_path(struct arena *arena)
{
    struct error error;
    const char *library = tree_library(arena, &error);
    if (!library)
        return give_up(&error);
    puts(library);
    return 0;
}

static const struct command *find_command(const char *name)
{
    const struct command *nearest = commands;
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(command->name, name) == 0)
            return command;
        if (command->summary &&
            edit_distance(name, command->name) < edit_distance(name, nearest->name))
            nearest = command;
    }
    if (*name == '-')
        say("a command comes before %s; see 'cumemtrace --help'", name);
    else if (strchr(name, '/'))
        say("%s is not a command; to trace it: cumemtrace run -- %s", name, name);
    else
        say("%s is not a command; did you mean %s?", name, nearest->name);
    return NULL;
}

static int start_command(struct invocation *invocation, char **words)
{
    const struct command *command = invocation->command;
    /* The library has complained already, if it started this command. */
    size_t bad = options_read_environment(&invocation->options, environ,
                                          command->summary ? complain : keep_quiet);
    struct error error;
    if (!command->summary)
        invocation->program = words;
    else if (!arguments_parse(invocation, words, &error))
        return give_up(&error);
    if (invocation->wants_help) {
        help_print(stdout, command);
        return 0;
    }
    /* A mistyped variable would trace or judge by other rules than the user's. */
    if (bad && command->groups & GROUP_BIT(GROUP_TRACER))
        return STATUS_CANNOT_JUDGE;
    return command->main(invocation);
}

static int dispatch(struct invocation *invocation, char **words)
{
    if (!*words) {
        help_print(stderr, NULL);
        return STATUS_CANNOT_JUDGE;
    }
    if (strcmp(*words, "--version") == 0) {
        puts("cumemtrace " CMT_VERSION);
        return 0;
    }
    if (strcmp(*words, "--library-path") == 0)
        return print_library_path(&invocation->arena);
    bool help = !strcmp(*words, "--help") || !strcmp(*words, "-h") || !strcmp(*words, "help");
    const char *name = words[help];
    if (name && !(invocation->command = find_command(name)))
        return STATUS_CANNOT_JUDGE;
    if (!help)
        return start_command(invocation, words + 1);
    help_print(stdout, name && invocation->command->summary ? invocation->command : NULL);
    return 0;
}

int main(int argc, char **argv)
{
    struct invocation invocation = {0};
    if (!options_init(&invocation.options))
        out_of_memory();
    int status = dispatch(&invocation, argv + (argc > 0));
    if (fflush(stdout) != 0 && errno != EPIPE)
        status = refuse("cannot write to stdout: %s", strerror(errno));
    options_free(&invocation.options);
    arena_free(&invocation.arena);
    return status;
}
