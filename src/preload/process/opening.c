#include "preload/process/opening.h"

#include "common/clock.h"
#include "common/files/file.h"
#include "common/util.h"
#include "preload/process/check_in.h"
#include "preload/process/rank.h"
#include "preload/stack/module.h"
#include "preload/system/say.h"
#include "preload/system/settings.h"
#include "recording/folder.h"

#include <errno.h>
#include <signal.h>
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
    if (folder_for_recordings(dir ? scratch.wanted : NULL, scratch.folder, &scratch.error)) {
        int descriptor = folder_create_recording(scratch.folder, program_invocation_short_name,
                                                 getpid(), scratch.path);
        if (descriptor >= 0)
            return descriptor;
        fail(&scratch.error, "cannot make a recording in %s: %s", scratch.folder, strerror(errno));
    }
    say("%s", scratch.error.message);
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
    header->flags |= module_program_is_go() ? REC_GO : 0;
    header->run_id = settings()->run_id;
    header->began = clock_ns(CLOCK_REALTIME);
    header->began_tick = clock_ns(CLOCK_MONOTONIC_COARSE);
    header->rank = rank_of_process();
    header->command = writer_text(writer, command_line());
    header->program = writer_text(writer, program_path());
    header->host = uname(&machine) == 0 ? writer_text(writer, machine.nodename) : 0;
}

/* Signals wait, so that a worker that is told to end leaves a whole recording or none. */
static bool open_recording(struct writer *writer)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    bool opened = writer_open(writer, create_file(), scratch.path);
    if (opened)
        describe_process(writer);
    check_in_begin(writer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return opened;
}

struct ledger *opening_make_ledger(struct writer *writer)
{
    if (!open_recording(writer))
        return NULL;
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
