/* cumemtrace reference markdown|man
 *
 * Writes docs/options.md or the manual page from the tables of commands and options. */
#include "cli/help.h"
#include "cli/os/message.h"
#include "common/util.h"

#include <string.h>

static const char lists[] =
    "In a variable, a list of paths has ':' or ',' between its items, and a list of patterns ','. "
    "A variable that holds a newline is split there alone. An empty variable counts as unset.";
static const char units[] = "A SIZE is written 4096, 64M, 64 MiB or 1.5gb; every unit is a power "
                            "of 1024. A TIME is written 90 (seconds), 500ms, 10m or 1h30m.";

static const char *commands_taking(struct arena *arena, enum option_id id)
{
    const char *names = "";
    for (const struct command *command = commands; command->name; command++)
        if (command_takes(command, id))
            names = arena_printf(arena, "%s%s%s", names, *names ? ", " : "", command->name);
    return names;
}

static void write_markdown_row(struct arena *arena, enum option_id id)
{
    const struct option_row *row = &option_rows[id];
    const char *fallback = option_default(row);
    char variable[OPTION_VARIABLE_SIZE];
    option_variable(id, variable);
    printf("| `%s`<br>`%s` | %s%s | %s |\n", option_synopsis(arena, row), variable, row->meaning,
           fallback ? arena_printf(arena, " Default: `%s`.", fallback) : "",
           commands_taking(arena, id));
}

static void write_markdown(struct arena *arena)
{
    printf(
        "<!-- Made from src/common/options/option_table.h by `cumemtrace reference markdown`. -->\n"
        "# Options\n\n%s [commands.md](commands.md) describes the commands.\n\n%s\n\n%s\n",
        help_variables, lists, units);
    for (enum option_group group = 0; group < COUNT_OF(group_titles); group++) {
        printf("\n## %s\n\n| flag and variable | meaning | commands |\n|---|---|---|\n",
               group_titles[group]);
        for (enum option_id id = 0; id < OPTION_ROWS; id++)
            if (option_rows[id].group == group)
                write_markdown_row(arena, id);
    }
}

/* A request, if any, and then a line of plain text. */
static void roff(const char *request, const char *text)
{
    printf("%s%s\\&", request, *request ? "\n" : "");
    for (; *text; text++)
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
    putchar('\n');
}

static void write_man_commands(struct arena *arena)
{
    puts(".SH SYNOPSIS\n.nf");
    for (const struct command *command = commands; command->name; command++) {
        char *rest = arena_strdup(arena, command->usage);
        for (const char *form; command->summary && (form = strsep(&rest, "\n"));)
            roff("", arena_printf(arena, "cumemtrace %s %s", command->name, form));
    }
    roff("", "LD_PRELOAD=$(cumemtrace --library-path) CMD...");
    puts(".fi\n.SH COMMANDS");
    for (const struct command *command = commands; command->name; command++)
        if (command->summary) {
            roff(".TP\n.B", command->name);
            roff("", command->summary);
            roff("", command->details);
        }
    roff(".PP", help_inputs);
}

static void write_man(struct arena *arena)
{
    puts(".TH CUMEMTRACE 1 \"\" \"cumemtrace " CMT_VERSION "\"\n.ad l\n.nh");
    roff(".SH NAME", "cumemtrace - find CUDA memory leaks and bad frees, and name the line");
    write_man_commands(arena);
    roff(".SH OPTIONS", help_variables);
    roff("", lists);
    roff(".PP", units);
    for (enum option_group group = 0; group < COUNT_OF(group_titles); group++) {
        printf(".SS %s\n", group_titles[group]);
        for (const struct option_row *row = option_rows; row < option_rows + OPTION_ROWS; row++) {
            if (row->group != group)
                continue;
            roff(".TP\n.B", option_synopsis(arena, row));
            roff("", row->meaning);
            if (option_default(row))
                roff("", arena_printf(arena, "Default: %s.", option_default(row)));
        }
    }
    roff(".SH EXIT STATUS", "Every command gives 125 for its own errors. run and check give 126 if "
                            "the command cannot be run and 127 if it is not found, and 128+N if "
                            "signal N ended it.");
}

int reference_main(struct invocation *invocation)
{
    const char *form = invocation->program[0] ? invocation->program[0] : "";
    if (strcmp(form, "markdown") == 0)
        write_markdown(&invocation->arena);
    else if (strcmp(form, "man") == 0)
        write_man(&invocation->arena);
    else
        return refuse("reference writes markdown or man");
    return 0;
}
