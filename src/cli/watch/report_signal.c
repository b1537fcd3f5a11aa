#include "cli/watch/report_signal.h"

#include "cli/os/files.h"
#include "cli/os/processes.h"
#include "common/files/file.h"
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLES = 4,
    SAMPLE_MICROSECONDS = 20000,
    STRAY_MICROSECONDS = 150000,
};

static bool has_bit(uint64_t mask, int number)
{
    return mask >> (number - 1) & 1;
}

/* Whether the signal is in one of the masks that /proc/PID/status shows. */
static bool status_has(struct arena *arena, pid_t pid, const char *mask, int number)
{
    struct bytes status = {0};
    struct error error;
    if (!read_file(arena, arena_printf(arena, "/proc/%d/status", pid), &status, &error))
        return false;
    const char *line = strstr(status.data, arena_printf(arena, "\n%s:", mask));
    /* A process that waits for a vforked child blocks everything meanwhile. */
    if (!line || (strcmp(mask, "SigBlk") == 0 && strstr(status.data, "\nState:\tD")))
        return false;
    return has_bit(strtoull(line + strlen(mask) + 2, NULL, 16), number);
}

/* With our name or arguments, pkill would take it for us, and the signal for one to the job. */
static void drop_name(void)
{
    static char arguments[1 << 20];
    memset(program_invocation_name, 0,
           read_small_file("/proc/self/cmdline", arguments, sizeof arguments));
    prctl(PR_SET_NAME, "signal-watch");
}

/* A signal that only the bystander got must not make a later one to us pass for the whole job's. So
 * it is dropped, once it is clear that we have none waiting. */
static void drop_stray_signals(pid_t parent, int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    struct pollfd pending = {.fd = signalfd(-1, &set, 0), .events = POLLIN};
    while (getppid() == parent && poll(&pending, 1, -1) > 0) {
        struct arena arena = {0};
        usleep(STRAY_MICROSECONDS);
        if (!status_has(&arena, parent, "ShdPnd", number)) {
            usleep(STRAY_MICROSECONDS);
            sigtimedwait(&set, NULL, &(struct timespec){0});
        }
        arena_free(&arena);
    }
}

void report_signal_start(struct report_signal *report_signal, int number)
{
    pid_t parent = getpid(), pid = number ? fork() : -1;
    *report_signal = (struct report_signal){number, MAX(pid, 0)};
    if (pid != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    drop_name();
    drop_stray_signals(parent, number);
    _exit(0);
}

void report_signal_stop(struct report_signal *report_signal)
{
    /* If someone has killed it and it was reaped, its pid may be another's by now. */
    if (report_signal->bystander && waitpid(report_signal->bystander, NULL, WNOHANG) == 0) {
        kill(report_signal->bystander, SIGKILL);
        waitpid(report_signal->bystander, NULL, 0);
    }
    report_signal->bystander = 0;
}

static bool handler_is_tracers(struct arena *arena, pid_t pid, int number)
{
    struct mappings mappings = process_mappings(arena, pid);
    EACH (path, mappings.recordings) {
        struct rec_header header;
        enum process_state state;
        struct error error;
        if (recording_peek(*path, &header, &state, &error) && header.own_signal == (uint32_t)number)
            return true;
    }
    return false;
}

/* While a thread is in sigwait, the signals that it waits for do not show as blocked. Its system
 * call shows as "NUMBER FIRST-ARGUMENT ...", and the first argument points to the set. */
static bool thread_waits(struct arena *arena, const char *thread, int number)
{
    char call[256], *rest;
    if (!read_small_file(arena_printf(arena, "%s/syscall", thread), call, sizeof call)) {
        read_small_file(arena_printf(arena, "%s/wchan", thread), call, sizeof call);
        return strstr(call, "sigtimedwait");
    }
    if (strtol(call, &rest, 10) != SYS_rt_sigtimedwait)
        return false;
    uint64_t set = 0;
    int memory = open(arena_printf(arena, "%s/mem", thread), O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return false;
    bool is_read = pread(memory, &set, sizeof set, (off_t)strtoull(rest, NULL, 16)) > 0;
    close(memory);
    return is_read && has_bit(set, number);
}

static bool waits(struct arena *arena, pid_t pid, int number)
{
    struct option_list threads = folder_entries(arena, arena_printf(arena, "/proc/%d/task", pid));
    EACH (thread, threads)
        if (thread_waits(arena, *thread, number))
            return true;
    return false;
}

/* A program that keeps the signal blocked means to fetch it, by sigwait or from a signalfd. One
 * that blocks it only for a moment would die of it. */
static bool wants(struct arena *arena, pid_t pid, int number)
{
    if (status_has(arena, pid, "SigCgt", number) && !handler_is_tracers(arena, pid, number))
        return true;
    for (int sample = 0; sample < SAMPLES; sample++) {
        bool was_blocked = status_has(arena, pid, "SigBlk", number);
        if (waits(arena, pid, number))
            return true;
        if (!was_blocked && !status_has(arena, pid, "SigBlk", number))
            return false;
        usleep(SAMPLE_MICROSECONDS);
    }
    return true;
}

/* A scheduler signals the job's processes one by one, so the bystander's turn may come later. */
static bool went_to_whole_job(struct report_signal *report_signal, struct arena *arena)
{
    usleep(SAMPLE_MICROSECONDS);
    if (!report_signal->bystander ||
        !status_has(arena, report_signal->bystander, "ShdPnd", report_signal->number))
        return false;
    report_signal_stop(report_signal);
    report_signal_start(report_signal, report_signal->number);
    return true;
}

/* The program may stand behind a shell, so the signal goes to the uppermost processes that want
 * it. The list has parents before their children, and those that need nothing more get pid 0. */
void report_signal_pass_on(struct report_signal *report_signal, pid_t command)
{
    struct arena arena = {0};
    bool group_has_it = went_to_whole_job(report_signal, &arena);
    struct running_list family = processes_below(&arena, command);
    EACH (process, family) {
        bool is_open = process == family.items;
        EACH (other, family)
            is_open |= other->pid && other->pid == process->parent;
        if (!is_open) {
            process->pid = 0;
        } else if (wants(&arena, process->pid, report_signal->number)) {
            if (!group_has_it || getpgid(process->pid) != getpgrp())
                kill(process->pid, report_signal->number);
            process->pid = 0;
        }
    }
    arena_free(&arena);
}
