#include "preload/process/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 64 * 1024,
    CLOSE_RANGE = 436,
    KERNEL_SIGSET_SIZE = 8
};

/* The keeper shares a thread's errno, and must pass no other library's wrappers. */
static long raw(long number, long a, long b, long c, long d)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#endif
}

static void replace_with_null(int descriptor)
{
    long null = raw(SYS_openat, AT_FDCWD, (long)"/dev/null", O_RDWR, 0);
    if (null != descriptor) {
        raw(null < 0 ? SYS_close : SYS_dup3, null < 0 ? descriptor : null, descriptor, 0, 0);
        raw(SYS_close, null, 0, 0, 0);
    }
}

/* A copy of a pipe's end would keep its reader waiting. */
static void drop_descriptors(const struct subprocess *subprocess)
{
    struct rlimit limit = {0};
    if (raw(CLOSE_RANGE, 3, UINT32_MAX, 0, 0) < 0)
        raw(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, (long)&limit);
    for (rlim_t descriptor = 3; descriptor < limit.rlim_cur && descriptor < 65536; descriptor++)
        raw(SYS_close, (long)descriptor, 0, 0, 0);
    replace_with_null(STDIN_FILENO);
    replace_with_null(STDOUT_FILENO);
    if (!subprocess->keeps_stderr)
        replace_with_null(STDERR_FILENO);
}

static int become_program(void *argument)
{
    const struct subprocess *subprocess = argument;
    if (subprocess->folder)
        raw(SYS_chdir, (long)subprocess->folder, 0, 0, 0);
    raw(SYS_execve, (long)subprocess->arguments[0], (long)subprocess->arguments,
        (long)subprocess->environment, 0);
    return KEEPER_COULD_NOT_RUN;
}

static void feed(const struct subprocess *subprocess, int pipe_end)
{
    long put = 1;
    for (size_t done = 0; done < subprocess->input_size && put > 0; done += (size_t)put)
        put = raw(SYS_write, pipe_end, (long)subprocess->input + (long)done,
                  (long)(subprocess->input_size - done), 0);
    raw(SYS_close, pipe_end, 0, 0, 0);
    raw(SYS_munmap, (long)subprocess->input, (long)subprocess->input_size, 0, 0);
}

static int reap(int pid, int options)
{
    int status = 0;
    long result;
    do
        result = raw(SYS_wait4, pid, (long)&status, options, 0);
    while (result == -EINTR);
    if (result < 0)
        return KEEPER_COULD_NOT_RUN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Every signal stays blocked, here and up to the program's start, since a handler would run on the
 * traced program's memory. */
static int keep(void *argument)
{
    struct subprocess *subprocess = argument;
    drop_descriptors(subprocess);
    /* With SIGCHLD ignored, the status would be thrown away. */
    static const long default_action[4];
    raw(SYS_rt_sigaction, SIGCHLD, (long)default_action, 0, KERNEL_SIGSET_SIZE);
    while (subprocess->after_pid &&
           __atomic_load_n(&subprocess->after->running, __ATOMIC_ACQUIRE) == subprocess->after_pid)
        raw(SYS_futex, (long)&subprocess->after->running, FUTEX_WAIT, subprocess->after_pid, 0);

    int ends[2] = {-1, -1};
    if (subprocess->input && raw(SYS_pipe2, (long)ends, O_CLOEXEC, 0, 0) == 0) {
        raw(SYS_dup3, ends[0], STDIN_FILENO, 0, 0);
        raw(SYS_close, ends[0], 0, 0, 0);
    }
    int pid = clone(become_program, subprocess->stacks + STACK_SIZE,
                    CLONE_VM | CLONE_VFORK | SIGCHLD, subprocess);
    raw(SYS_close, STDIN_FILENO, 0, 0, 0);
    if (subprocess->input)
        feed(subprocess, ends[1]);
    return pid < 0 ? KEEPER_COULD_NOT_RUN : reap(pid, 0);
}

static int clone_keeper(struct subprocess *subprocess)
{
    uint64_t all = UINT64_MAX, mask;
    raw(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&mask, KERNEL_SIGSET_SIZE);
    int pid = clone(keep, subprocess->stacks + 2 * (size_t)STACK_SIZE,
                    CLONE_VM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID, subprocess,
                    &subprocess->running, NULL, &subprocess->running);
    raw(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, KERNEL_SIGSET_SIZE);
    return pid;
}

bool subprocess_start(struct subprocess *subprocess)
{
    subprocess->after_pid = subprocess->after ? subprocess->after->pid : 0;
    subprocess->stacks = mmap(NULL, 2 * (size_t)STACK_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    int pid = subprocess->stacks == MAP_FAILED ? -1 : clone_keeper(subprocess);
    if (pid > 0) {
        __atomic_store_n(&subprocess->pid, pid, __ATOMIC_RELEASE);
        return true;
    }
    if (subprocess->stacks != MAP_FAILED)
        munmap(subprocess->stacks, 2 * (size_t)STACK_SIZE);
    if (subprocess->input)
        munmap(subprocess->input, subprocess->input_size);
    return false;
}

bool subprocess_is_running(const struct subprocess *subprocess)
{
    return __atomic_load_n(&subprocess->running, __ATOMIC_ACQUIRE) != 0;
}

int subprocess_finish(struct subprocess *subprocess)
{
    char *stacks = subprocess->stacks;
    int pid = __atomic_exchange_n(&subprocess->pid, 0, __ATOMIC_ACQ_REL);
    if (!pid)
        return KEEPER_COULD_NOT_RUN;
    int status = reap(pid, (int)__WCLONE);
    munmap(stacks, 2 * (size_t)STACK_SIZE);
    return status;
}
