#include "preload/opening.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/util.h"
#include "preload/say.h"
#include "preload/settings.h"
#include "recording/place.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Not on the stack, which may be a small thread's. */
static struct {
    char wanted[PATH_MAX], folder[PATH_MAX], path[PATH_MAX], text[REC_MAX_TEXT];
    struct error error;
} scratch;

static int create_file(void)
{
    const char *dir = settings()->options.dir;
    if (dir)
        settings_resolve(dir, scratch.wanted);
    if (place_folder(dir ? scratch.wanted : NULL, scratch.folder, &scratch.error)) {
        int descriptor =
            place_create(scratch.folder, program_invocation_short_name, getpid(), scratch.path);
        if (descriptor >= 0)
            return descriptor;
        fail(&scratch.error, "cannot make a recording in %s: %s", scratch.folder, strerror(errno));
    }
    say("%s", scratch.error.message);
    return -1;
}

/* The innermost launcher's comes first: torchrun may itself run under srun. */
static int rank_of_process(void)
{
    static const char *const names[] = {"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                        "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = getenv(names[i]);
        uint64_t rank;
        if (text && parse_count(text, &rank) && rank <= INT32_MAX)
            return (int)rank;
    }
    return -1;
}

static const char *command_line(void)
{
    size_t length = read_small_file("/proc/self/cmdline", scratch.text, sizeof scratch.text);
    while (length && !scratch.text[length - 1])
        length--;
    for (size_t i = 0; i < length; i++)
        if (!scratch.text[i])
            scratch.text[i] = ' ';
    return length ? scratch.text : program_invocation_name;
}

static const char *program_path(void)
{
    ssize_t length = readlink("/proc/self/exe", scratch.text, sizeof scratch.text - 1);
    scratch.text[MAX(length, 0)] = '\0';
    return scratch.text;
}

static void describe_process(struct writer *writer)
{
    struct rec_header *header = writer->header;
    struct utsname machine;
    header->run_id = settings()->run_id;
    header->began = clock_ns(CLOCK_REALTIME);
    header->began_tick = clock_ns(CLOCK_MONOTONIC_COARSE);
    header->rank = rank_of_process();
    header->command = writer_text(writer, command_line());
    header->program = writer_text(writer, program_path());
    header->host = uname(&machine) == 0 ? writer_text(writer, machine.nodename) : 0;
}

struct ledger *opening_make_ledger(struct writer *writer)
{
    if (!writer_open(writer, create_file(), scratch.path))
        return NULL;
    describe_process(writer);
    struct ledger *ledger = ledger_open(writer);
    EACH (complaint, settings()->complaints) {
        say("%s", *complaint);
        if (ledger)
            ledger_note(ledger, NOTE_BAD_OPTION, *complaint);
    }
    if (ledger && settings()->is_partial)
        ledger_note(ledger, NOTE_LOST, "options");
    return ledger;
}

void opening_announce(const struct writer *writer)
{
    if (!writer->in_file)
        say("%s%srecording in memory: it is reported at exit, and lost in a crash", writer->path,
            *writer->path ? " has no room (a full disk, or ulimit -f?); " : "");
    else if (!settings()->options.quiet)
        say("recording to %s; to look now, run: cumemtrace report --pid %d", writer->path,
            writer->header->pid);
}
