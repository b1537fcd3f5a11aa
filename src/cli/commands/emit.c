/* cumemtrace emit exit|dump PATH [-]
 *
 * The library starts this to report at exit, and on the signal. With "-" the recording comes on
 * stdin: at exit because it could not be kept in PATH, and for a dump as a copy. */
#include "cli/io/dumps.h"
#include "cli/io/inputs.h"
#include "cli/io/metrics.h"
#include "cli/io/output.h"
#include "cli/launch/old_recordings.h"
#include "cli/os/files.h"
#include "cli/os/message.h"
#include "recording/format.h"
#include "report/notice.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct rec_header header_of(struct bytes recording)
{
    struct rec_header header = {0};
    if (recording.size >= sizeof header)
        memcpy(&header, recording.data, sizeof header);
    return header;
}

/* The program's exit is the one chance to report, so a bad option costs only the verdict. */
static int publish(struct invocation *invocation, struct inputs *inputs, const struct dump *dump)
{
    struct output output;
    struct error problem, error;
    struct report report = {0};
    bool sound = output_open(&output, invocation, STDERR_FILENO, &problem);
    int status = STATUS_CANNOT_JUDGE;
    if (inputs_analyse(inputs, &invocation->options, &report, &error)) {
        if (!sound)
            add_notice(&report, NOTICE_INCOMPLETE, "%s", problem.message);
        if (dump)
            dump_compare(dump, &invocation->options, &report);
        sound &= output_judge(&output, &report, false);
        if (output_publish(&output, &report) && sound)
            status = verdict_status(&report, &invocation->options);
    } else {
        give_up(&error);
    }
    arena_free(&report.arena);
    /* The library puts in the user's exit code. Any other status tells it that we broke down. */
    return status == 0 || status == STATUS_CANNOT_JUDGE ? status : STATUS_FINDINGS;
}

static int emit_metrics(struct invocation *invocation, const struct inputs *inputs)
{
    struct output output;
    struct error problem, error;
    struct report report = {0};
    bool sound = output_open(&output, invocation, STDERR_FILENO, &problem);
    bool analysed = inputs_analyse(inputs, &invocation->options, &report, &error);
    if (!sound)
        add_notice(&report, NOTICE_INCOMPLETE, "%s", problem.message);
    if (analysed)
        metrics_publish(&output, &report);
    arena_free(&report.arena);
    return analysed ? 0 : give_up(&error);
}

static int emit_dump(struct invocation *invocation, struct inputs *inputs)
{
    struct input *input = inputs->list.items;
    struct dump dump = {input->path, header_of(input->bytes).dump_number};
    invocation->options.update_baseline = false;
    if (header_of(input->bytes).flags & REC_PERIODIC && metrics_are_wanted(&invocation->options))
        return emit_metrics(invocation, inputs);
    if (!*input->path) {
        input->path = "a recording in memory";
        return publish(invocation, inputs, NULL);
    }
    const char *saved = dump_save(&invocation->arena, &dump, input->bytes);
    input->path = saved ? saved : input->path;
    return publish(invocation, inputs, &dump);
}

static int emit_exit(struct invocation *invocation, struct inputs *inputs)
{
    struct input *input = inputs->list.items;
    struct error error;
    bool saved =
        input->bytes.data && *input->path && file_replace(input->path, input->bytes, true, &error);
    if (saved && header_of(input->bytes).run_id)
        return 0;
    if (input->bytes.data && !saved)
        input->path = "not saved";
    int status = publish(invocation, inputs, NULL);
    if (!invocation->options.dir)
        clear_old_recordings();
    return status;
}

int emit_main(struct invocation *invocation)
{
    char **words = invocation->program;
    bool is_dump = words[0] && strcmp(words[0], "dump") == 0;
    if (!words[0] || (!is_dump && strcmp(words[0], "exit") != 0) || !words[1])
        return refuse("emit is for the library's use; try 'cumemtrace report'");
    /* The report signal may be sent to the whole process group, and again while we answer it. */
    if (invocation->options.signal)
        signal(invocation->options.signal, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    struct inputs inputs = {.arena = &invocation->arena};
    struct input *input = ARENA_PUSH(inputs.arena, inputs.list);
    input->path = words[1];
    struct error error;
    if (words[2] && !read_descriptor(inputs.arena, STDIN_FILENO, "stdin", &input->bytes, &error))
        return give_up(&error);
    return (is_dump ? emit_dump : emit_exit)(invocation, &inputs);
}
