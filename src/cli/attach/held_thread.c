#ifdef __x86_64__

#include "cli/attach/held_thread.h"

#include "cli/attach/stack_room.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>

/* The kernel leaves one of these, negated, as the result of a call that it may make again. */
enum {
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516,
};

enum {
    SYSCALL_LENGTH = 2,
    SYSCALL_STOP = SIGTRAP | 0x80,
    RED_ZONE = 128,
    DIRECTION_FLAG = 1 << 10,
    MOST_VECTOR_BYTES = 64 * 1024,
};

#define NO_SYSCALL UINT64_MAX
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
/* The kernel resets the program's handler if one of these is raised while it is blocked. */
#define FAULTS                                                                            \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
/* glibc's setuid waits until every thread has taken this signal. */
#define SET_ID_SIGNAL SIGNAL_BIT(33)

static bool request(const struct held_thread *thread, int what, uintptr_t address, const void *data)
{
    return ptrace((enum __ptrace_request)what, thread->id, address, data) == 0;
}

/* Gives the stop's signal with its event in the next byte, or 0 if the thread has ended. */
static int next_stop(struct held_thread *thread)
{
    int status, id;
    /* A thread that calls exec takes over the process's id. Any other id is that of a child which
     * this command has inherited from a shell. */
    do
        id = waitpid(-1, &status, __WALL);
    while (id > 0 && id != thread->id && id != thread->target->pid);
    if (id < 0 || !WIFSTOPPED(status))
        return 0;
    thread->id = id;
    return status >> 8;
}

static bool is_interruption(int stop)
{
    return stop >> 8 == PTRACE_EVENT_STOP;
}

static void let_go(struct held_thread *thread, int signal)
{
    request(thread, PTRACE_DETACH, 0, (void *)(intptr_t)signal);
    sigprocmask(SIG_SETMASK, &thread->our_mask, NULL);
}

/* A few calls, such as epoll_wait, fail with EINTR when a debugger stops the thread. They are made
 * again, unless a handler of the program's runs first. A close has taken effect all the same. */
static void undo_interruption(struct held_thread *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    if ((int64_t)registers->orig_rax < 0 || registers->orig_rax == SYS_close ||
        (int64_t)registers->rax != -EINTR)
        return;
    registers->rax = (uint64_t)-RESTART_UNLESS_HANDLED;
    request(thread, PTRACE_SETREGS, 0, registers);
}

enum hold_outcome thread_hold(struct held_thread *thread, struct target *target,
                              const struct libc *libc, int id)
{
    *thread = (struct held_thread){.target = target, .libc = libc, .id = id};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &thread->our_mask);
    if (!request(thread, PTRACE_SEIZE, 0, (void *)(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXIT))) {
        bool is_denied = errno != ESRCH;
        sigprocmask(SIG_SETMASK, &thread->our_mask, NULL);
        return is_denied ? HOLD_DENIED : HOLD_MISSED;
    }
    request(thread, PTRACE_INTERRUPT, 0, NULL);
    int stop = next_stop(thread);
    bool has_registers = stop && request(thread, PTRACE_GETREGS, 0, &thread->registers);
    if (has_registers)
        undo_interruption(thread);
    /* Any other signal than SIGTRAP means that the whole process is being stopped. */
    char byte;
    if (has_registers && is_interruption(stop) && (stop & 0xff) == SIGTRAP &&
        target_read(target, libc->system_call, &byte, 1))
        return HOLD_DONE;
    let_go(thread, stop >> 8 ? 0 : stop);
    return HOLD_MISSED;
}

bool thread_was_waiting(const struct held_thread *thread)
{
    int64_t error = -(int64_t)thread->registers.rax;
    return (int64_t)thread->registers.orig_rax >= 0 && error >= RESTART_FIRST &&
           error <= RESTART_LAST;
}

/* ptrace gives the vector registers as XSAVE stores them. A signal frame also says how much of that
 * is there, which must be no more than this thread has ever used. */
static size_t frame_vectors(const struct held_thread *thread, char *area)
{
    enum {
        SOFTWARE_BYTES = 464,
        HEADER = 512,
        HEADER_END = 576,
        XSAVE_LEAF = 13
    };
    uint64_t features;
    uint32_t size = HEADER_END, magic = FP_XSTATE_MAGIC2;
    memcpy(area, thread->vectors, thread->vectors_size);
    memcpy(&features, area + HEADER, sizeof features);
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned length, offset, unused;
        if (features >> feature & 1 &&
            __get_cpuid_count(XSAVE_LEAF, feature, &length, &offset, &unused, &unused))
            size = MAX(size, offset + length);
    }
    struct _fpx_sw_bytes description = {.magic1 = FP_XSTATE_MAGIC1,
                                        .extended_size = size + (uint32_t)sizeof magic,
                                        .xstate_bv = features | 3,
                                        .xstate_size = size};
    memcpy(area + SOFTWARE_BYTES, &description, sizeof description);
    memcpy(area + size, &magic, sizeof magic);
    return description.extended_size;
}

static ucontext_t frame_context(const struct held_thread *thread, uint64_t vectors)
{
    enum {
        HAS_XSTATE_AND_SS = 7
    };
    struct user_regs_struct r = thread->registers;
    if (thread_was_waiting(thread)) {
        r.rax = r.orig_rax;
        r.rip -= SYSCALL_LENGTH;
    }
    const unsigned long long values[NGREG] = {r.r8,
                                              r.r9,
                                              r.r10,
                                              r.r11,
                                              r.r12,
                                              r.r13,
                                              r.r14,
                                              r.r15,
                                              r.rdi,
                                              r.rsi,
                                              r.rbp,
                                              r.rbx,
                                              r.rdx,
                                              r.rax,
                                              r.rcx,
                                              r.rsp,
                                              r.rip,
                                              r.eflags,
                                              r.cs | r.ss << 48};
    /* The kernel ignores an alternate stack with both flags, and so keeps the thread's own. */
    ucontext_t context = {.uc_flags = HAS_XSTATE_AND_SS,
                          .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE,
                          .uc_mcontext.fpregs = (void *)vectors};
    memcpy(context.uc_mcontext.gregs, values, sizeof values);
    memcpy(&context.uc_sigmask, &thread->mask, sizeof thread->mask);
    return context;
}

bool thread_prepare_calls(struct held_thread *thread)
{
    struct target *target = thread->target;
    uint64_t top = thread->registers.rsp - RED_ZONE;
    struct iovec vectors = {arena_alloc(target->arena, 2, MOST_VECTOR_BYTES),
                            MOST_VECTOR_BYTES / 2};
    if (!stack_has_room(target, thread->registers.fs_base, top) ||
        !request(thread, PTRACE_GETREGSET, NT_X86_XSTATE, &vectors) ||
        !request(thread, PTRACE_GETSIGMASK, sizeof thread->mask, &thread->mask))
        return false;
    thread->vectors = vectors.iov_base;
    thread->vectors_size = vectors.iov_len;

    char *area = (char *)vectors.iov_base + MOST_VECTOR_BYTES;
    size_t size = frame_vectors(thread, area);
    uint64_t area_address = (top - size) & ~UINT64_C(63);
    struct {
        uint64_t return_address;
        ucontext_t context;
    } frame = {thread->libc->signal_return, frame_context(thread, area_address)};
    /* A function expects the stack to have been aligned before its return address was pushed. */
    uint64_t address = ((area_address - sizeof frame) & ~UINT64_C(15)) - sizeof(uint64_t);
    if (!target_write(target, area_address, area, size) ||
        !target_write(target, address, &frame, sizeof frame))
        return false;
    thread->frame = address;
    return true;
}

/* These registers lead the thread through the frame, back to where it was. */
static struct user_regs_struct about_to_return(const struct held_thread *thread)
{
    struct user_regs_struct registers = thread->registers;
    registers.rip = thread->libc->signal_return;
    registers.rsp = thread->frame + sizeof(uint64_t);
    registers.orig_rax = NO_SYSCALL;
    registers.eflags &= ~(uint64_t)DIRECTION_FLAG;
    return registers;
}

static bool is_fault(const struct held_thread *thread, int signal)
{
    siginfo_t details;
    return FAULTS & SIGNAL_BIT(signal) && request(thread, PTRACE_GETSIGINFO, 0, &details) &&
           details.si_code > 0;
}

/* The frame's own way back would cut a sleep short, so it is skipped. The thread is stopped where
 * the kernel has yet to decide about signals and about making its system call again. */
static bool park(struct held_thread *thread)
{
    struct user_regs_struct registers = about_to_return(thread);
    return request(thread, PTRACE_SETREGS, 0, &registers) &&
           request(thread, PTRACE_INTERRUPT, 0, NULL) && request(thread, PTRACE_CONT, 0, NULL) &&
           is_interruption(next_stop(thread));
}

/* Runs until the code has returned to the frame. The result is that of its last system call. */
static bool run(struct held_thread *thread, struct user_regs_struct registers, int64_t *result)
{
    uint64_t mask = ~(FAULTS | SET_ID_SIGNAL);
    registers.rsp = thread->frame;
    if (!request(thread, PTRACE_SETREGS, 0, &registers) ||
        !request(thread, PTRACE_SETSIGMASK, sizeof mask, &mask))
        return false;
    for (intptr_t signal = 0; request(thread, PTRACE_SYSCALL, 0, (void *)signal);) {
        int stop = next_stop(thread);
        if (!stop || stop >> 8 == PTRACE_EVENT_EXIT ||
            !request(thread, PTRACE_GETREGS, 0, &registers))
            return false;
        signal = stop == SYSCALL_STOP || is_interruption(stop) ? 0 : stop;
        /* A fault is ours, and the program never learns of it. */
        if (signal && is_fault(thread, stop)) {
            park(thread);
            return false;
        }
        if (stop != SYSCALL_STOP)
            continue;
        if (registers.orig_rax == SYS_rt_sigreturn &&
            registers.rsp == thread->frame + sizeof(uint64_t))
            return park(thread);
        if (registers.rip == thread->libc->system_call + SYSCALL_LENGTH)
            *result = (int64_t)registers.rax;
    }
    return false;
}

int64_t thread_system_call(struct held_thread *thread, long number, const uint64_t arguments[6])
{
    struct user_regs_struct registers = about_to_return(thread);
    registers.rip = thread->libc->system_call;
    registers.rax = (uint64_t)number;
    registers.rdi = arguments[0];
    registers.rsi = arguments[1];
    registers.rdx = arguments[2];
    registers.r10 = arguments[3];
    registers.r8 = arguments[4];
    registers.r9 = arguments[5];
    int64_t result = -EPERM;
    return run(thread, registers, &result) ? result : -EPERM;
}

bool thread_call(struct held_thread *thread, uint64_t function)
{
    struct user_regs_struct registers = about_to_return(thread);
    registers.rip = function;
    int64_t unused;
    return run(thread, registers, &unused);
}

/* Until the last of these steps, the frame would restore everything. */
void thread_release(struct held_thread *thread)
{
    struct iovec vectors = {thread->vectors, thread->vectors_size};
    if (thread->frame && request(thread, PTRACE_SETREGSET, NT_X86_XSTATE, &vectors) &&
        request(thread, PTRACE_SETSIGMASK, sizeof thread->mask, &thread->mask))
        request(thread, PTRACE_SETREGS, 0, &thread->registers);
    let_go(thread, 0);
}

#endif
