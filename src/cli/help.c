#include "cli/help.h"

#include "common/util.h"

#include <string.h>

enum {
    PAGE_WIDTH = 80,
    MEANING_COLUMN = 27,
    SUMMARY_COLUMN = 11
};

const char *const group_titles[GROUP_GATE + 1] = {
    [GROUP_OUTPUT] = "Output",    [GROUP_TRACER] = "Tracing",    [GROUP_SIMULATOR] = "Simulator",
    [GROUP_BLAME] = "Blame",      [GROUP_VIEW] = "What to show", [GROUP_GATE] = "The gate",
    [GROUP_ATTACH] = "Attaching",
};

const char help_inputs[] = "An INPUT is a recording (*.cmt), a folder of them, a dump or a JSON "
                           "report.";
const char help_variables[] = "Each option is also a variable: --max-leak is CUMEMTRACE_MAX_LEAK. "
                              "A flag beats the variable.";

const char *option_synopsis(struct arena *arena, const struct option_row *row)
{
    return arena_printf(arena, "%s--%s%s%s",
                        row->letter ? arena_printf(arena, "-%c, ", row->letter) : "", row->name,
                        *row->value_name ? " " : "", row->value_name);
}

const char *option_default(const struct option_row *row)
{
    return *row->fallback && strcmp(row->fallback, "0") != 0 ? row->fallback : NULL;
}

/* Goes on from `column`, and starts each further line at `indent`. */
static void print_wrapped(FILE *out, const char *text, int column, int indent)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > PAGE_WIDTH) {
            fputc('\n', out);
            column = 0;
        }
        int gap = column <= indent ? indent - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", length, text);
        text += length + (text[length] == ' ');
    }
    fputc('\n', out);
}

static void print_row(FILE *out, const char *term, const char *meaning, int indent)
{
    int column = fprintf(out, "  %s ", term);
    if (column > indent)
        fputc('\n', out);
    print_wrapped(out, meaning, column > indent ? 0 : column, indent);
}

static void print_options(FILE *out, const struct command *command)
{
    struct arena arena = {0};
    for (enum option_group group = 0; group < COUNT_OF(group_titles); group++) {
        bool titled = false;
        for (enum option_id id = 0; id < OPTION_ROWS; id++) {
            const struct option_row *row = &option_rows[id];
            if (row->group != group || (command && !command_takes(command, id)))
                continue;
            if (!titled)
                fprintf(out, "\n%s:\n", group_titles[group]);
            titled = true;
            const char *fallback = option_default(row), *meaning = row->meaning;
            if (fallback)
                meaning = arena_printf(&arena, "%s Default: %s.", meaning, fallback);
            print_row(out, option_synopsis(&arena, row), meaning, MEANING_COLUMN);
        }
    }
    arena_free(&arena);
}

static void print_usage(FILE *out, const struct command *command)
{
    for (const char *form = command->usage; *form;) {
        int length = (int)strcspn(form, "\n");
        fprintf(out, "  cumemtrace %s %.*s\n", command->name, length, form);
        form += length + (form[length] == '\n');
    }
}

static void print_overview(FILE *out)
{
    fputs("cumemtrace finds CUDA memory leaks and bad frees, and names the line.\n\nUsage:\n", out);
    for (const struct command *command = commands; command->name; command++)
        if (command->summary)
            print_usage(out, command);
    fputs("  cumemtrace --library-path | --version | --help\n"
          "  LD_PRELOAD=$(cumemtrace --library-path) CMD...\n\nCommands:\n",
          out);
    for (const struct command *command = commands; command->name; command++)
        if (command->summary)
            print_row(out, command->name, command->summary, SUMMARY_COLUMN);
}

void help_print(FILE *out, const struct command *command)
{
    if (command) {
        fputs("Usage:\n", out);
        print_usage(out, command);
        fputc('\n', out);
        print_wrapped(out, command->summary, 0, 0);
        print_wrapped(out, command->details, 0, 0);
    } else {
        print_overview(out);
    }
    fputc('\n', out);
    if (!command || strstr(command->usage, "INPUT"))
        print_wrapped(out, help_inputs, 0, 0);
    print_wrapped(out, help_variables, 0, 0);
    print_options(out, command);
}
