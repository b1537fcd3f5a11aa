#ifdef __x86_64__

#include "cli/attach/safe_point.h"

#include "cli/os/files.h"
#include "common/clock.h"
#include "common/files/file.h"
#include "common/lock.h"
#include "common/text.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_FRAMES = 4096,
    START_FRAMES = 2, /* libc starts a thread, or main, with this many frames. */
    PAUSE_NS = 200000,
    ROUNDS_OF_WATCHING = 64,
    ROUNDS_PER_MAP = 256,
    /* A crowded machine gets through fewer rounds, so there the search goes on for longer. */
    LEAST_ROUNDS = 4000,
    LEAST_SECONDS = 5,
    MOST_SECONDS = 30,
    CLONE3 = 435,
    EPOLL_PWAIT2 = 441,
};

/* What a thread does, from what a stop disturbs least to what it must not disturb. */
enum activity {
    WAITS,
    WAITS_WITH_TIMEOUT, /* The kernel forgets how much of the timeout is left. */
    RUNS,
    TRANSFERS, /* A stop would make the call return with a part of its bytes. */
    FORKS,
    OTHER,
};

static enum activity activity_in(uint64_t number, const uint64_t arguments[4])
{
    switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_futex:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_restart_syscall:
        return WAITS;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? WAITS : WAITS_WITH_TIMEOUT;
    case SYS_recvfrom:
        return arguments[3] & MSG_WAITALL ? TRANSFERS : WAITS_WITH_TIMEOUT;
    case SYS_recvmsg:
        return arguments[2] & MSG_WAITALL ? TRANSFERS : WAITS_WITH_TIMEOUT;
    case EPOLL_PWAIT2:
    case SYS_accept:
    case SYS_accept4:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_msgrcv:
    case SYS_flock:
        return WAITS_WITH_TIMEOUT;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
    case SYS_splice:
        return TRANSFERS;
    case SYS_vfork:
    case SYS_clone:
    case CLONE3:
        return FORKS;
    default:
        return OTHER;
    }
}

/* The file has "running", or the call's number and its arguments. */
static enum activity activity_of(const char *thread_folder)
{
    char path[64], text[256], *rest = text;
    snprintf(path, sizeof path, "%s/syscall", thread_folder);
    if (!read_small_file(path, text, sizeof text) || *text == 'r')
        return RUNS;
    uint64_t number = strtoull(rest, &rest, 0), arguments[4];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = strtoull(rest, &rest, 0);
    return activity_in(number, arguments);
}

static struct option_list threads_of(struct arena *arena, long pid)
{
    return folder_entries(arena, arena_printf(arena, "/proc/%ld/task", pid));
}

/* The child of a vfork runs in its parent's memory, and the parent waits in the call meanwhile. */
static bool may_be_vforked(const struct target *target)
{
    long parent = strtol(target_status(target, "PPid"), NULL, 10);
    struct option_list threads = threads_of(target->arena, parent);
    EACH (folder, threads)
        if (activity_of(*folder) == FORKS)
            return true;
    return false;
}

/* The stack. */

enum owner {
    OF_PROGRAM,
    OF_LIBC,
    OF_ALLOCATOR,
    OF_SIGNAL, /* A signal interrupted this frame. */
};

struct search {
    struct target *target;
    const struct libc *libc;
    Dwfl *unwinder;
    LIST(int) transferring;
    bool is_denied;
    size_t depth;
    enum owner frames[MOST_FRAMES]; /* The innermost comes first. */
};

/* The process may have another root. libdw reads a deleted file from the process's memory. */
static int open_module(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                       char **path, Elf **elf)
{
    if (*name != '/' || ends_with(name, " (deleted)"))
        return dwfl_linux_proc_find_elf(module, data, name, base, path, elf);
    return open(*data, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)path, (void)link, (void)checksum;
    *found = NULL;
    return -1;
}

static int note_path(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                     void *argument)
{
    (void)module, (void)base;
    const struct target *target = argument;
    *data = arena_printf(target->arena, "/proc/%d/root%s", target->pid, name);
    return DWARF_CB_OK;
}

static bool read_modules(struct search *search)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = open_module,
                                             .find_debuginfo = no_debug_file};
    dwfl_end(search->unwinder);
    Dwfl *unwinder = search->unwinder = dwfl_begin(&callbacks);
    return unwinder && target_read_regions(search->target) &&
           dwfl_linux_proc_report(unwinder, search->target->pid) == 0 &&
           dwfl_report_end(unwinder, NULL, NULL) == 0 &&
           dwfl_getmodules(unwinder, note_path, search->target, 0) == 0 &&
           dwfl_linux_proc_attach(unwinder, search->target->pid, true) == 0;
}

static int note_frame(Dwfl_Frame *frame, void *argument)
{
    struct search *search = argument;
    Dwarf_Addr address;
    bool is_interrupted;
    if (search->depth == MOST_FRAMES || !dwfl_frame_pc(frame, &address, &is_interrupted))
        return DWARF_CB_ABORT;
    const struct region *region = target_region_at(search->target, address);
    if (!region || !region->is_code)
        return DWARF_CB_ABORT;
    enum owner owner = libc_has_file(region->path)                        ? OF_LIBC
                       : same_text(region->path, search->libc->allocator) ? OF_ALLOCATOR
                                                                          : OF_PROGRAM;
    search->frames[search->depth] = is_interrupted && search->depth ? OF_SIGNAL : owner;
    search->depth++;
    return DWARF_CB_OK;
}

/* libc's own locks wait with a plain FUTEX_WAIT, and so do other allocators'. Conditions,
 * semaphores and joins do not. */
static bool waits_for_lock(const struct user_regs_struct *registers)
{
    return registers->orig_rax == SYS_futex &&
           ((int)registers->rsi & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
}

/* libc makes none of these calls from a function that holds a lock. */
static bool is_plain_call(uint64_t number, const uint64_t arguments[4])
{
    return number == SYS_ioctl || number == SYS_sched_yield ||
           (number != SYS_futex && activity_in(number, arguments) < RUNS);
}

/* A safe stack has libc's frames only where the thread started, and where it waits. */
static bool is_safe(struct search *search, const struct held_thread *thread)
{
    const struct user_regs_struct *registers = &thread->registers;
    const uint64_t arguments[] = {registers->rdi, registers->rsi, registers->rdx, registers->r10};
    bool waits = thread_was_waiting(thread);
    search->depth = 0;
    if ((waits && activity_in(registers->orig_rax, arguments) >= RUNS) ||
        dwfl_getthread_frames(search->unwinder, thread->id, note_frame, search) != 0)
        return false;
    const enum owner *inner = search->frames, *outer = inner + search->depth;
    if (outer > inner && outer[-1] != OF_LIBC) /* This is the program's entry point. */
        outer--;
    const enum owner *start = outer;
    while (outer > inner && outer[-1] == OF_LIBC && start - outer < START_FRAMES)
        outer--;
    while ((waits || is_plain_call(registers->orig_rax, arguments)) && inner < outer &&
           *inner == OF_LIBC)
        inner++;
    /* With one frame, the program has made the system call itself. */
    bool is_idle = waits && !waits_for_lock(registers);
    if (outer == start || (!is_idle && inner - search->frames > 1))
        return false;
    for (; inner < outer; inner++)
        if (*inner != OF_PROGRAM &&
            !(*inner == OF_ALLOCATOR && search->libc->is_allocator_in_program && is_idle))
            return false;
    return true;
}

/* The search. */

static bool try_thread(struct search *search, struct held_thread *thread, int id)
{
    enum hold_outcome outcome = thread_hold(thread, search->target, search->libc, id);
    /* A thread that is ending denies it too, but the main one does not end alone. */
    search->is_denied |= outcome == HOLD_DENIED && id == search->target->pid;
    if (outcome != HOLD_DONE)
        return false;
    if (is_safe(search, thread) && !may_be_vforked(search->target) && thread_prepare_calls(thread))
        return true;
    thread_release(thread);
    return false;
}

static bool has_transferred(const struct search *search, int id)
{
    EACH (known, search->transferring)
        if (*known == id)
            return true;
    return false;
}

/* A running thread may be about to transfer, so it is first watched for a while. */
static bool is_due(enum activity activity, unsigned round)
{
    return activity == RUNS
               ? round >= ROUNDS_OF_WATCHING
               : activity == WAITS || (round >= ROUNDS_OF_WATCHING / 4 && powerof2(round));
}

static bool try_threads(struct search *search, struct held_thread *thread, enum activity wanted)
{
    struct arena arena = {0};
    struct option_list threads = threads_of(&arena, search->target->pid);
    bool is_held = false;
    /* The youngest come first, since the main thread is the likeliest to have work soon. */
    for (size_t i = threads.count; i-- && !is_held;) {
        int id = (int)strtol(base_name(threads.items[i]), NULL, 10);
        enum activity activity = activity_of(threads.items[i]);
        if (activity == TRANSFERS && !has_transferred(search, id))
            *ARENA_PUSH(search->target->arena, search->transferring) = id;
        if (activity == wanted && !(activity == RUNS && has_transferred(search, id)))
            is_held = try_thread(search, thread, id);
    }
    arena_free(&arena);
    return is_held;
}

static bool search_threads(struct search *search, struct held_thread *thread, struct error *error)
{
    uint64_t began = clock_ns(CLOCK_MONOTONIC), seconds = 0;
    for (unsigned round = 0; seconds < (round < LEAST_ROUNDS ? MOST_SECONDS : LEAST_SECONDS);
         round++) {
        char byte;
        if (!target_read(search->target, search->libc->system_call, &byte, 1) ||
            (round % ROUNDS_PER_MAP == 0 && !read_modules(search)))
            return fail(error, HAS_ENDED);
        for (enum activity activity = WAITS; activity <= RUNS; activity++)
            if (is_due(activity, round) && try_threads(search, thread, activity))
                return true;
        if (search->is_denied)
            return target_explain_denial(search->target, error);
        lock_pause(PAUSE_NS);
        seconds = (clock_ns(CLOCK_MONOTONIC) - began) / NS_PER_SECOND;
    }
    return fail(error,
                "for %d s, none of its threads was at a safe point, outside malloc, the loader, "
                "signal handlers and long writes; try again",
                (int)seconds);
}

bool safe_point_reach(struct held_thread *thread, struct target *target, const struct libc *libc,
                      struct error *error)
{
    struct search *search = ARENA_NEW(target->arena, struct search);
    search->target = target;
    search->libc = libc;
    bool is_held = search_threads(search, thread, error);
    dwfl_end(search->unwinder);
    return is_held;
}

#endif
