/* cumemtrace diff */
#include "analysis/history/compare.h"
#include "cli/io/inputs.h"
#include "cli/io/output.h"
#include "cli/os/message.h"
#include "cli/os/progress.h"

#include <unistd.h>

static bool read_side(struct invocation *invocation, struct option_list paths,
                      struct report *report, struct error *error)
{
    struct inputs inputs = {.arena = &invocation->arena, .compares_marks = true};
    if (!inputs_add_requested(&inputs, &paths, &invocation->options, error) ||
        !inputs_analyse(&inputs, &invocation->options, report, error))
        return false;
    /* Against nothing, everything would look new, or fixed. */
    return report->processes.count ||
           fail(error, "nothing to compare: %s",
                report->notices.count ? report->notices.items[0].message : "no process is there");
}

static bool compare(struct invocation *invocation, struct report *before, struct report *after,
                    struct error *error)
{
    const struct options *options = &invocation->options;
    struct option_list paths = invocation->operands;
    if (paths.count < 2 && (options->from || options->to))
        return read_side(invocation, paths, after, error);
    if (paths.count != 2 || options->from || options->to)
        return fail(error, "diff takes two inputs, or one with --from MARK and --to MARK");
    if (!read_side(invocation, (struct option_list){paths.items, 1}, before, error) ||
        !read_side(invocation, (struct option_list){paths.items + 1, 1}, after, error))
        return false;
    compare_reports(after, before, paths.items[0], paths.items[1]);
    return true;
}

static void warn_if_changes_are_left_out(const struct format *format, const char *place)
{
    if (!format->compares)
        say("%s: %s leaves the changes out and shows the later state; text, json and html show "
            "them",
            place, format->name);
}

static void warn_of_formats(const struct output *output, struct error *error)
{
    EACH (path, output->options->output)
        warn_if_changes_are_left_out(format_of_file(*path, error), *path);
    warn_if_changes_are_left_out(output->format, "--format");
}

int diff_main(struct invocation *invocation)
{
    struct output output;
    struct report before = {0}, after = {0};
    struct error error;
    progress_allow();
    int status = 0;
    bool opened = output_open(&output, invocation, STDOUT_FILENO, &error);
    if (opened)
        warn_of_formats(&output, &error);
    output.settings.changes_only = !invocation->options.verbose;
    if (!opened || !compare(invocation, &before, &after, &error))
        status = give_up(&error);
    else if (!output_judge(&output, &after, false) || !output_publish(&output, &after))
        status = STATUS_CANNOT_JUDGE;
    arena_free(&after.arena);
    arena_free(&before.arena);
    return status;
}
