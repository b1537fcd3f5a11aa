/* cumemtrace diff */
#include "analysis/growth/compare.h"
#include "cli/inputs.h"
#include "cli/message.h"
#include "cli/outlet.h"
#include "cli/progress.h"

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

static void warn_of_formats(const struct outlet *outlet, struct error *error)
{
    EACH (path, outlet->options->output)
        warn_if_changes_are_left_out(format_of_file(*path, error), *path);
    warn_if_changes_are_left_out(outlet->format, "--format");
}

int diff_main(struct invocation *invocation)
{
    struct outlet outlet;
    struct report before = {0}, after = {0};
    struct error error;
    progress_allow();
    int status = 0;
    bool opened = outlet_open(&outlet, invocation, STDOUT_FILENO, &error);
    if (opened)
        warn_of_formats(&outlet, &error);
    outlet.settings.changes_only = !invocation->options.verbose;
    if (!opened || !compare(invocation, &before, &after, &error))
        status = give_up(&error);
    else if (!outlet_judge(&outlet, &after, false) || !outlet_publish(&outlet, &after))
        status = STATUS_CANNOT_JUDGE;
    arena_free(&after.arena);
    arena_free(&before.arena);
    return status;
}
