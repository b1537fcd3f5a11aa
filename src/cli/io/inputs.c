#include "cli/io/inputs.h"

#include "analysis/analysis.h"
#include "analysis/map.h"
#include "analysis/merge.h"
#include "cli/os/files.h"
#include "cli/os/message.h"
#include "cli/os/processes.h"
#include "cli/os/progress.h"
#include "common/files/text_file.h"
#include "common/text.h"
#include "recording/folder.h"
#include "recording/walk_request.h"
#include "report/json.h"
#include "report/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Null if the file is among the inputs already. */
static struct input *add_input(struct inputs *inputs, const char *path)
{
    struct stat status = {0};
    if (stat(path, &status) == 0)
        EACH (input, inputs->list)
            if (input->device == status.st_dev && input->inode == status.st_ino)
                return NULL;
    struct input *input = ARENA_PUSH(inputs->arena, inputs->list);
    *input = (struct input){.path = path, .device = status.st_dev, .inode = status.st_ino};
    return input;
}

void inputs_add_found(struct inputs *inputs, const char *path, const char *root)
{
    struct input *input = add_input(inputs, path);
    if (input) {
        input->was_found = true;
        input->root = root;
    }
}

/* Returns how many recordings lie in and below the folder. */
static size_t add_folder(struct inputs *inputs, const char *folder)
{
    struct option_list paths = folder_entries(inputs->arena, folder);
    if (errno)
        *ARENA_PUSH(inputs->arena, inputs->gaps) =
            arena_printf(inputs->arena, "cannot read %s: %s", folder, strerror(errno));
    size_t found = 0;
    EACH (path, paths) {
        struct stat status;
        if (lstat(*path, &status) == 0 && S_ISDIR(status.st_mode)) {
            found += add_folder(inputs, *path);
        } else if (ends_with(*path, REC_EXTENSION) && !starts_with(base_name(*path), "._")) {
            /* macOS puts a ._NAME of its own beside each file that it archives. */
            inputs_add_found(inputs, *path, NULL);
            found++;
        }
    }
    return found;
}

static bool starts_as_recording(const char *path)
{
    char magic[sizeof REC_MAGIC] = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is = read(descriptor, magic, strlen(REC_MAGIC)) > 0 && strcmp(magic, REC_MAGIC) == 0;
    close(descriptor);
    return is;
}

/* Tells a JSON report from a recording by what it holds. */
static bool identify(struct arena *arena, struct input *input, struct error *error)
{
    if (starts_with(input->bytes.data, REC_MAGIC))
        return true;
    if (starts_with(input->bytes.data, "\177ELF") || starts_with(input->bytes.data, "#!"))
        return fail(error, "%s is a program, not a recording; to trace it, put -- before it",
                    input->path);
    if (!text_decode(arena, input->path, &input->bytes, error))
        return false;
    if (memchr(input->bytes.data, 0, MIN(input->bytes.size, 2)))
        return fail(error,
                    "%s is not a recording or a JSON report: it starts with a zero byte; if it is "
                    "UTF-16 with no byte-order mark, save it as UTF-8",
                    input->path);
    input->is_report = input->bytes.data[strspn(input->bytes.data, " \t\r\n")] == '{';
    return input->is_report || fail(error, "%s is not a recording or a JSON report%s", input->path,
                                    input->bytes.size ? "" : ": it is empty");
}

bool inputs_add_path(struct inputs *inputs, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        struct input *input = ARENA_PUSH(inputs->arena, inputs->list);
        input->path = "stdin";
        return read_descriptor(inputs->arena, STDIN_FILENO, input->path, &input->bytes, error) &&
               identify(inputs->arena, input, error);
    }
    struct stat status;
    if (stat(path, &status) != 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    if (S_ISDIR(status.st_mode)) {
        if (!add_folder(inputs, path))
            *ARENA_PUSH(inputs->arena, inputs->empty_folders) = path;
        return true;
    }
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode))
        return fail(error, "%s is a device, not a recording or a JSON report", path);
    struct input *input = add_input(inputs, path);
    /* A recording is opened by its path, since only the file can tell that its process lives. */
    if (!input ||
        (S_ISREG(status.st_mode) && (ends_with(path, REC_EXTENSION) || starts_as_recording(path))))
        return true;
    return read_file(inputs->arena, path, &input->bytes, error) &&
           identify(inputs->arena, input, error);
}

void inputs_add_running(struct inputs *inputs, int pid)
{
    struct running_list family = processes_below(inputs->arena, pid);
    EACH (process, family) {
        struct mappings mappings = process_mappings(inputs->arena, process->pid);
        EACH (path, mappings.recordings)
            inputs_add_found(inputs, *path, mappings.root);
        EACH (path, mappings.lost)
            *ARENA_PUSH(inputs->arena, inputs->gaps) = arena_printf(
                inputs->arena, "cannot read the recording of process %d: %s", process->pid, *path);
    }
}

/* The latest recording that a process with this pid made, for when /proc has nothing to say. */
static void add_by_pid(struct inputs *inputs, int pid, const char *dir, bool only_detached)
{
    char folder[PATH_MAX];
    struct error error;
    struct inputs all = {.arena = inputs->arena};
    if (dir || folder_for_recordings(NULL, folder, &error))
        add_folder(&all, dir ? dir : folder);
    const char *latest = NULL;
    uint64_t began = 0;
    EACH (input, all.list) {
        struct rec_header header;
        enum process_state state;
        if (recording_peek(input->path, &header, &state, &error) && header.pid == pid &&
            header.began >= began && (!only_detached || header.flags & REC_DETACHED)) {
            latest = input->path;
            began = header.began;
        }
    }
    if (latest)
        inputs_add_found(inputs, latest, NULL);
}

static bool add_process(struct inputs *inputs, int pid, const char *dir, struct error *error)
{
    inputs_add_running(inputs, pid);
    if (inputs->list.count)
        return true;
    if (inputs->gaps.count)
        return fail(error, "%s", inputs->gaps.items[0]);
    struct running_list family = processes_below(inputs->arena, pid);
    bool readable = family.count && process_mappings(inputs->arena, pid).readable;
    if (!readable || process_mappings(inputs->arena, pid).has_tracer)
        add_by_pid(inputs, pid, dir, readable);
    if (inputs->list.count)
        return true;
    if (!family.count)
        return fail(error, "there is no process %d, and no recording of one", pid);
    if (!readable)
        return fail(error, "cannot look into process %d, which is another user's or protected",
                    pid);
    EACH (process, family)
        if (process_mappings(inputs->arena, process->pid).has_tracer)
            return fail(error,
                        "process %d has no recording: it has not used CUDA yet, could "
                        "not write one, or has been detached",
                        pid);
    return fail(error,
                "process %d is not traced; join it with 'cumemtrace attach %d', or start it with "
                "'cumemtrace run --' or LD_PRELOAD",
                pid, pid);
}

/* Flags that shape a trace, or the report made from one, come too late for what was saved. */
static void name_idle_flags(const struct inputs *inputs, const struct options *options)
{
    const struct input *saved = NULL;
    EACH (input, inputs->list)
        saved = !saved && input->is_report ? input : saved;
    for (enum option_id id = 0; id < OPTION_ROWS; id++) {
        const struct option_row *row = &option_rows[id];
        if (options->source[id] != FROM_FLAG || id == OPT_dir)
            continue;
        if (row->group == GROUP_TRACER || row->group == GROUP_SIMULATOR || id == OPT_grace)
            say("--%s has no effect: it is for a command that is run", row->name);
        else if (saved && (row->group == GROUP_BLAME || id == OPT_warmup || id == OPT_blocks ||
                           id == OPT_gpu_memory))
            say("--%s has no effect on %s, which is a report: it needs the recording", row->name,
                saved->path);
    }
}

static bool add_requested(struct inputs *inputs, const struct option_list *operands,
                          const struct options *options, struct error *error)
{
    if (options->source[OPT_pid] == FROM_FLAG && operands->count)
        return fail(error, "give either --pid or an INPUT, not both");
    EACH (path, *operands)
        if (!inputs_add_path(inputs, *path, error))
            return false;
    if (operands->count)
        return true;
    if (options->source[OPT_pid] == FROM_DEFAULT)
        return options->dir ? inputs_add_path(inputs, options->dir, error)
                            : fail(error, "name a recording, a folder of them or a JSON report, "
                                          "or give --pid PID");
    if (!options->pid || options->pid > INT_MAX)
        return fail(error, "there is no process %" PRIu64, options->pid);
    return add_process(inputs, (int)options->pid, options->dir, error);
}

bool inputs_add_requested(struct inputs *inputs, const struct option_list *operands,
                          const struct options *options, struct error *error)
{
    bool added = add_requested(inputs, operands, options, error);
    if (added)
        name_idle_flags(inputs, options);
    return added;
}

void inputs_ask_for_holders(const struct inputs *inputs)
{
    const char **paths =
        (const char **)arena_alloc(inputs->arena, inputs->list.count, sizeof *paths);
    size_t count = 0;
    EACH (input, inputs->list)
        if (!input->bytes.data)
            paths[count++] = input->path;
    walk_request_all(paths, count);
}

bool inputs_are_reports(const struct inputs *inputs)
{
    EACH (input, inputs->list)
        if (!input->is_report)
            return false;
    return inputs->list.count && !inputs->gaps.count && !inputs->empty_folders.count;
}

static bool add_report(struct report *report, const struct input *input,
                       const struct options *options, struct error *error)
{
    if (options->from || options->to || options->older_than)
        return fail(error, "%s is a report; --from, --to and --older-than need the recording",
                    input->path);
    struct report part = {.arena = report->arena};
    bool parsed =
        report_parse_json(&part, input->path, input->bytes.data, input->bytes.size, error);
    report->arena = part.arena;
    if (parsed)
        report_merge(report, &part);
    return parsed;
}

static bool add_recording(struct analysis *analysis, struct report *report,
                          const struct input *input, struct error *error)
{
    struct recording recording;
    bool opened = input->bytes.data ? recording_parse(&recording, input->path, input->bytes.data,
                                                      input->bytes.size, error)
                                    : recording_open(&recording, input->path, error);
    if (!opened) {
        if (input->was_found)
            add_notice(report, NOTICE_INCOMPLETE, "%s", error->message);
        return input->was_found;
    }
    bool added = analysis_add(analysis, &recording, error);
    recording_close(&recording);
    return added;
}

static bool add_recordings(struct report *report, const struct inputs *inputs,
                           const struct options *options, struct error *error)
{
    struct options local = *options;
    EACH (input, inputs->list)
        if (!input->is_report)
            report_widen(report);
    struct analysis *analysis = analysis_begin(report, &local);
    analysis_observe(analysis, inputs->observer, inputs->observer_argument);
    bool added = true;
    EACH (input, inputs->list) {
        if (input->is_report || !added)
            continue;
        progress_show(input->path, (size_t)(input - inputs->list.items), inputs->list.count);
        local.sysroot = options->sysroot ? options->sysroot : (char *)input->root;
        added = add_recording(analysis, report, input, error);
    }
    analysis_end(analysis);
    progress_clear();
    if (!inputs->compares_marks)
        report->comparison = NULL;
    return added;
}

/* Such as a recording beside its copy, its dump or its report, whose leaks would add up. */
static bool has_each_process_once(const struct report *report, struct error *error)
{
    struct map seen = {0};
    bool is_new = true;
    EACH (process, report->processes) {
        if (!process->began)
            continue;
        const char *key = arena_printf(&seen.arena, "%" PRIu64 " %d %s", process->began,
                                       process->pid, process->host ?: "");
        if (!(is_new = map_add(&seen, key))) {
            fail(error,
                 "process %d is in two of the inputs and would count twice; give only one of its "
                 "recording, its dumps and its reports",
                 process->pid);
            break;
        }
    }
    map_free(&seen);
    return is_new;
}

bool inputs_analyse(const struct inputs *inputs, const struct options *options,
                    struct report *report, struct error *error)
{
    EACH (input, inputs->list)
        if (input->is_report && !add_report(report, input, options, error))
            return false;
    EACH (gap, inputs->gaps)
        add_notice(report, NOTICE_INCOMPLETE, "%s", *gap);
    /* Beside other inputs, an empty folder is a part of the run that is missing. */
    bool missing = inputs->list.count && !options->allow_no_cuda;
    EACH (folder, inputs->empty_folders) {
        struct notice *notice =
            add_notice(report, missing ? NOTICE_INCOMPLETE : NOTICE_INFO,
                       "%s holds no recording (*" REC_EXTENSION
                       "): no process used CUDA, or the library was not preloaded",
                       *folder);
        notice->partial = inputs->list.count && !missing;
    }
    return (inputs_are_reports(inputs) || add_recordings(report, inputs, options, error)) &&
           has_each_process_once(report, error);
}
