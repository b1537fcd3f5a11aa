#include "cli/outlet.h"

#include "cli/draft.h"
#include "cli/files.h"
#include "cli/message.h"
#include "common/file.h"
#include "common/text.h"
#include "report/notice.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static bool draft_save(struct draft *draft, const char *path)
{
    struct error error;
    draft_end(draft);
    bool saved = file_replace(path, draft->bytes, false, &error);
    if (!saved)
        say("%s", error.message);
    free(draft->bytes.data);
    return saved;
}

/* A reader that has seen enough, such as head, is no error. */
static bool draft_print(struct draft *draft, int descriptor)
{
    draft_end(draft);
    bool printed = write_all(descriptor, draft->bytes.data, draft->bytes.size) || errno == EPIPE;
    if (!printed)
        say("cannot print the report: %s", strerror(errno));
    free(draft->bytes.data);
    return printed || descriptor == STDERR_FILENO;
}

bool wants_color(const struct options *options, int descriptor)
{
    if (options->color && strcasecmp(options->color, "auto") != 0)
        return strcasecmp(options->color, "always") == 0;
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(descriptor) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

bool check_color(const char *when, struct error *error)
{
    static const char *const words[] = {"auto", "always", "never"};
    const char *nearest = when ? nearest_word(when, words, COUNT_OF(words)) : NULL;
    return !when || strcasecmp(when, nearest) == 0 ||
           fail(error, "--color: '%.100s' is not auto, always or never; did you mean %s?", when,
                nearest);
}

static const char *source_root(struct arena *arena, const struct options *options)
{
    if (options->source_root)
        return absolute_path(arena, options->source_root);
    const char *here = absolute_path(arena, ".");
    for (const char *folder = here; strlen(folder) > 1; folder = folder_of(arena, folder))
        if (access(arena_printf(arena, "%s/.git", folder), F_OK) == 0)
            return folder;
    /* A CI job may get its sources as an archive. */
    const char *workspace = getenv("GITHUB_WORKSPACE");
    workspace = workspace ? workspace : getenv("CI_PROJECT_DIR");
    return workspace && *workspace == '/' ? workspace : here;
}

static bool check_outputs(const struct options *options, struct error *error)
{
    EACH (path, options->output)
        if (!format_of_file(*path, error) ||
            (!strchr(*path, '%') && !file_can_be_written(*path, error)))
            return false;
    return !options->update_baseline || !options->baseline ||
           file_can_be_written(options->baseline, error);
}

static bool choose_format(struct outlet *outlet, struct error *error)
{
    const struct format *format = format_named(outlet->options->format, error);
    if (format && format->binary && isatty(outlet->descriptor))
        return fail(error, "%s is not for a terminal; write it with -o FILE%s", format->name,
                    format->extension);
    outlet->format = format ? format : outlet->format;
    return format;
}

bool outlet_open(struct outlet *outlet, struct invocation *invocation, int descriptor,
                 struct error *error)
{
    const struct options *options = &invocation->options;
    *outlet = (struct outlet){
        .options = options,
        .format = format_named("text", error),
        .settings = {.verbose = options->verbose,
                     .source_root = source_root(&invocation->arena, options)},
        .descriptor = descriptor,
        .suppressions_descriptor = descriptor,
        .pid = getpid(),
    };
    if (policy_load(&outlet->policy, &invocation->arena, options, error))
        return check_color(options->color, error) && choose_format(outlet, error) &&
               check_outputs(options, error);
    outlet->policy = (struct policy){.options = options};
    memcpy(outlet->policy.fails, kind_fails_by_default, sizeof outlet->policy.fails);
    return false;
}

static bool update_baseline(struct outlet *outlet, struct report *report, bool program_failed)
{
    const char *path = outlet->options->baseline;
    const struct baseline none = {0}, *old = &outlet->policy.baseline;
    struct policy fresh = outlet->policy;
    fresh.baseline = none;
    policy_apply(&fresh, report);
    if (program_failed || !report_is_complete(report)) {
        say("%s is left as it was, since %s", path,
            program_failed ? "the command failed" : "the run is incomplete");
        return false;
    }
    size_t kept;
    fresh.baseline = baseline_of(report, report_saw_every_end(report) ? &none : old, &kept);
    struct draft draft;
    baseline_write(draft_begin(&draft), &fresh.baseline);
    if (!draft_save(&draft, path))
        return false;
    say("wrote %s with %zu %s; it had %zu", path, fresh.baseline.count,
        fresh.baseline.count == 1 ? "entry" : "entries", old->count);
    if (kept)
        say("kept %zu %s that a run seen in part cannot show to be fixed or smaller; to prune, "
            "update after a whole run or edit the file",
            kept, kept == 1 ? "entry" : "entries");
    policy_apply(&fresh, report);
    return true;
}

bool outlet_judge(struct outlet *outlet, struct report *report, bool program_failed)
{
    bool updating = outlet->options->update_baseline && outlet->options->baseline;
    if (updating && update_baseline(outlet, report, program_failed))
        return true;
    policy_apply(&outlet->policy, report);
    return !updating;
}

static const char *rank_name(struct arena *arena, const struct report *report)
{
    if (!report->processes.count)
        return "none";
    int rank = -1;
    EACH (process, report->processes) {
        if (rank >= 0 && process->rank >= 0 && process->rank != rank)
            return "all";
        rank = MAX(rank, process->rank);
    }
    return arena_printf(arena, "%d", MAX(rank, 0));
}

static const char *host_name(struct arena *arena)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, HOST_NAME_MAX);
    return arena_strdup(arena, name);
}

static const char *expand(struct arena *arena, const char *pattern, const struct report *report,
                          int pid)
{
    const char *path = "";
    for (const char *mark; (mark = strchr(pattern, '%'));) {
        const char *value = mark[1] == 'p'   ? arena_printf(arena, "%d", pid)
                            : mark[1] == 'h' ? host_name(arena)
                            : mark[1] == 'r' ? rank_name(arena, report)
                                             : "%";
        path = arena_printf(arena, "%s%.*s%s", path, (int)(mark - pattern), pattern, value);
        pattern = mark + 1 + (mark[1] && strchr("phr%", mark[1]));
    }
    return arena_printf(arena, "%s%s", path, pattern);
}

static bool write_output(const struct outlet *outlet, const struct report *report,
                         const char *pattern)
{
    struct error error;
    const struct format *format = format_of_file(pattern, &error);
    if (!format)
        return false;
    struct arena arena = {0};
    struct draft draft;
    format->render(draft_begin(&draft), report, &outlet->settings);
    int pid = report->processes.count == 1 ? report->processes.items[0].pid : outlet->pid;
    bool saved = draft_save(&draft, expand(&arena, pattern, report, pid));
    arena_free(&arena);
    return saved;
}

bool outlet_publish(const struct outlet *outlet, const struct report *report)
{
    /* Either would end us with the status of a program that crashed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    bool whole = true;
    EACH (pattern, outlet->options->output)
        whole &= write_output(outlet, report, *pattern);
    struct draft draft;
    if (outlet->options->gen_suppressions) {
        suppressions_generate(draft_begin(&draft), report);
        whole &= draft_print(&draft, outlet->suppressions_descriptor);
    }
    struct render_settings settings = outlet->settings;
    settings.color = wants_color(outlet->options, outlet->descriptor);
    outlet->format->render(draft_begin(&draft), report, &settings);
    return draft_print(&draft, outlet->descriptor) && whole;
}

int verdict_status(const struct report *report, const struct options *options)
{
    int failed =
        options->source[OPT_exit_code] == FROM_DEFAULT ? STATUS_FINDINGS : (int)options->exit_code;
    if (report->verdict == VERDICT_FAILED && failed)
        return failed;
    return report_is_complete(report) ? 0 : STATUS_CANNOT_JUDGE;
}
