#include "preload/process/reporter.h"

#include "common/text.h"
#include "common/units.h"
#include "common/util.h"
#include "preload/process/check_in.h"
#include "preload/process/subprocess.h"
#include "preload/process/tracer.h"
#include "preload/system/events.h"
#include "preload/system/say.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_DUMPS_UNDER_WAY = 8
};

static struct {
    char program[PATH_MAX]; /* empty if it was not found */
    char **environment;
    const char *dump_arguments[6];
    struct subprocess dumps[MOST_DUMPS_UNDER_WAY];
    size_t sent;
} reporter;

static void find_program(void)
{
    static const char *const places[] = {"../bin/cumemtrace", "cumemtrace"};
    static char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        struct stat status;
        if (settings_beside_library(places[i], path) && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode) && realpath(path, reporter.program))
            return;
    }
    *reporter.program = '\0';
}

static char **build_environment(void)
{
    size_t inherited = 0, count = 0;
    while (environ && environ[inherited])
        inherited++;
    char **entries = (char **)calloc(inherited + settings()->variables.count + 1, sizeof *entries);
    if (!entries)
        return settings()->variables.items;
    EACH (variable, settings()->variables)
        entries[count++] = *variable;
    for (size_t i = 0; i < inherited && environ[i]; i++)
        if (!starts_with(environ[i], OPTION_PREFIX) && !starts_with(environ[i], "LD_PRELOAD=") &&
            !starts_with(environ[i], "LD_AUDIT=") && (entries[count] = strdup(environ[i])))
            count++;
    return entries;
}

/* Finds the program and builds its environment now, so that the rest can be safe in a signal
 * handler. */
static void prepare_reporter(void)
{
    if (reporter.environment)
        return;
    find_program();
    reporter.environment = build_environment();
    const char *arguments[] = {reporter.program, "emit", "dump", tracer.writer.path, "-", NULL};
    memcpy((void *)reporter.dump_arguments, (const void *)arguments, sizeof arguments);
}
ON_EVENT(TRACER_STARTING, prepare_reporter);

/* The reports that are under way at a fork are the parent's. */
static void forget_reports(void)
{
    if (reporter.sent)
        memset(reporter.dumps, 0, sizeof reporter.dumps);
    reporter.sent = 0;
}
ON_EVENT(PROCESS_FORKED, forget_reports);

static struct subprocess subprocess_for(const char *const *arguments, struct rec_header *copy)
{
    return (struct subprocess){.arguments = arguments,
                               .environment = reporter.environment,
                               .folder = settings()->folder,
                               .input = copy,
                               .input_size = copy ? copy->size : 0,
                               .keeps_stderr = stderr_is_ours()};
}

static void say_totals(const char *trouble)
{
    const struct rec_totals *totals = writer_at(&tracer.writer, TABLE_TOTALS, 1);
    struct rec_amount gpu = totals->live[CLASS_GPU], host = totals->live[CLASS_HOST];
    uint32_t bad_frees = writer_count(&tracer.writer, TABLE_BAD_FREES);
    say("%s in %" PRIu64 " blocks live, %" PRIu32 " stacks with bad frees, peak %s. The cumemtrace "
        "program %s; %s%s",
        format_size(gpu.bytes + host.bytes).text, gpu.count + host.count,
        bad_frees ? bad_frees - 1 : 0, format_size(totals->peak_bytes).text, trouble,
        tracer.writer.in_file ? "for the report, run: cumemtrace report " : "there is no report",
        tracer.writer.in_file ? tracer.writer.path : "");
}

static const char *trouble_with_program(void)
{
    return *reporter.program ? "could not be run" : "is not beside the library";
}

static struct subprocess *dump_subprocess(size_t number)
{
    return &reporter.dumps[number % MOST_DUMPS_UNDER_WAY];
}

bool reporter_has_room(void)
{
    return !subprocess_is_running(dump_subprocess(reporter.sent));
}

void reporter_send_dump(struct rec_header *copy)
{
    for (size_t i = 0; i < MOST_DUMPS_UNDER_WAY; i++)
        if (!subprocess_is_running(dump_subprocess(i)))
            subprocess_finish(dump_subprocess(i));
    struct subprocess *subprocess = dump_subprocess(reporter.sent);
    *subprocess = subprocess_for(reporter.dump_arguments, copy);
    subprocess->after = reporter.sent ? dump_subprocess(reporter.sent - 1) : NULL;
    bool started = subprocess_start(subprocess);
    reporter.sent += started;
    if (!started || !*reporter.program)
        say_totals(trouble_with_program());
}

void reporter_wait(void)
{
    for (size_t i = 0; i < MOST_DUMPS_UNDER_WAY; i++)
        while (subprocess_is_running(dump_subprocess(i)))
            nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

/* Someone may have removed the file, or its folder, while the mapping lived on. */
static bool file_is_whole(void)
{
    struct stat status;
    return tracer.writer.in_file && stat(tracer.writer.path, &status) == 0 &&
           status.st_ino == tracer.writer.inode;
}

int reporter_conclude(void)
{
    reporter_wait();
    for (size_t i = 0; i < MOST_DUMPS_UNDER_WAY; i++)
        subprocess_finish(dump_subprocess(i));
    bool from_file = file_is_whole();
    if (from_file && settings()->run_id)
        return 0;
    struct rec_header *copy = from_file ? NULL : writer_copy(&tracer.writer);
    if (copy && check_in(CHECK_IN_RECORDING, program_invocation_short_name, copy, copy->size))
        return 0;
    const char *arguments[] = {reporter.program,       "emit", "exit", tracer.writer.path,
                               from_file ? NULL : "-", NULL};
    struct subprocess subprocess = subprocess_for(arguments, copy);
    int status =
        subprocess_start(&subprocess) ? subprocess_finish(&subprocess) : KEEPER_COULD_NOT_RUN;
    if (status == 0 || status == STATUS_FINDINGS || status == STATUS_CANNOT_JUDGE)
        return status;
    say_totals(status == KEEPER_COULD_NOT_RUN ? trouble_with_program() : "did not finish");
    return STATUS_CANNOT_JUDGE;
}
