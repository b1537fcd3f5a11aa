#include "cli/io/output.h"

#include "cli/os/draft.h"
#include "cli/os/files.h"
#include "cli/os/message.h"
#include "cli/os/spool.h"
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

struct rendering {
    void (*render)(FILE *out, const struct report *report, const struct render_settings *settings);
    const struct report *report;
    const struct render_settings *settings;
};

static bool write_rendering(int descriptor, const void *source)
{
    const struct rendering *rendering = source;
    struct spool spool;
    rendering->render(spool_begin(&spool, descriptor), rendering->report, rendering->settings);
    return spool_end(&spool);
}

/* A reader that has seen enough, such as head, is no error. */
static bool print(struct rendering rendering, int descriptor)
{
    bool printed = write_rendering(descriptor, &rendering) || errno == EPIPE;
    if (!printed)
        say("cannot print the report: %s", strerror(errno));
    return printed || descriptor == STDERR_FILENO;
}

static void render_suppressions(FILE *out, const struct report *report,
                                const struct render_settings *settings)
{
    suppressions_generate(out, report, settings->source_root);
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

static bool choose_format(struct output *output, struct error *error)
{
    const struct format *format = format_named(output->options->format, error);
    if (format && format->binary && isatty(output->descriptor))
        return fail(error, "%s is not for a terminal; write it with -o FILE%s", format->name,
                    format->extension);
    output->format = format ? format : output->format;
    return format;
}

bool output_open(struct output *output, struct invocation *invocation, int descriptor,
                 struct error *error)
{
    const struct options *options = &invocation->options;
    *output = (struct output){
        .options = options,
        .format = format_named("text", error),
        .settings = {.verbose = options->verbose,
                     .source_root = source_root(&invocation->arena, options)},
        .descriptor = descriptor,
        .suppressions_descriptor = descriptor,
        .pid = getpid(),
    };
    if (policy_load(&output->policy, &invocation->arena, options, error))
        return check_color(options->color, error) && choose_format(output, error) &&
               check_outputs(options, error);
    output->policy = (struct policy){.options = options};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        output->policy.fails[kind] = kind_has(kind, FAILS_BY_DEFAULT);
    return false;
}

static bool update_baseline(struct output *output, struct report *report, bool program_failed)
{
    const char *path = output->options->baseline;
    const struct baseline none = {0}, *old = &output->policy.baseline;
    struct policy fresh = output->policy;
    fresh.baseline = none;
    policy_apply(&fresh, report);
    if (program_failed || !report_is_complete(report)) {
        say("%s is left as it was, since %s", path,
            program_failed ? "the command failed" : "the run is incomplete");
        return false;
    }
    const char *lost = baseline_lost_binary(report);
    if (lost) {
        say("%s is left as it was, since %s is gone or was replaced; give it with --sysroot", path,
            lost);
        return false;
    }
    bool only_add = !report_saw_every_end(report);
    fresh.baseline = baseline_of(report, old, only_add);
    struct draft draft;
    baseline_write(draft_begin(&draft), &fresh.baseline);
    if (!draft_save(&draft, path))
        return false;
    say("wrote %s with %zu %s; it had %zu", path, fresh.baseline.count,
        fresh.baseline.count == 1 ? "entry" : "entries", old->count);
    if (only_add && old->count)
        say("the run was seen only in part, so no entry was changed or dropped");
    policy_apply(&fresh, report);
    return true;
}

bool output_judge(struct output *output, struct report *report, bool program_failed)
{
    bool updating = output->options->update_baseline && output->options->baseline;
    if (updating && update_baseline(output, report, program_failed))
        return true;
    policy_apply(&output->policy, report);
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

bool output_write_file(const struct output *output, const struct report *report,
                       const char *pattern)
{
    struct error error;
    const struct format *format = format_of_file(pattern, &error);
    if (!format)
        return false;
    struct arena arena = {0};
    struct rendering rendering = {format->render, report, &output->settings};
    int pid = report->processes.count == 1 ? report->processes.items[0].pid : output->pid;
    bool saved =
        file_replace_with(expand(&arena, pattern, report, pid),
                          (struct file_contents){write_rendering, &rendering}, false, &error);
    if (!saved)
        say("%s", error.message);
    arena_free(&arena);
    return saved;
}

bool output_publish(const struct output *output, const struct report *report)
{
    /* Either would end us with the status of a program that crashed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    bool whole = true;
    EACH (pattern, output->options->output)
        whole &= output_write_file(output, report, *pattern);
    struct render_settings as_given = {.source_root = output->options->source_root};
    if (output->options->gen_suppressions)
        whole &= print((struct rendering){render_suppressions, report, &as_given},
                       output->suppressions_descriptor);
    struct render_settings settings = output->settings;
    settings.color = wants_color(output->options, output->descriptor);
    return print((struct rendering){output->format->render, report, &settings},
                 output->descriptor) &&
           whole;
}

int verdict_status(const struct report *report, const struct options *options)
{
    int failed =
        options->source[OPT_exit_code] == FROM_DEFAULT ? STATUS_FINDINGS : (int)options->exit_code;
    if (report->verdict == VERDICT_FAILED && failed)
        return failed;
    return report_is_complete(report) ? 0 : STATUS_CANNOT_JUDGE;
}
