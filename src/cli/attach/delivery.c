#include "cli/attach/delivery.h"

#ifdef __x86_64__

#include "cli/attach/safe_point.h"
#include "cli/attach/stub_layout.h"
#include "cli/os/files.h"
#include "cli/os/installation.h"
#include "cli/os/processes.h"
#include "common/clock.h"
#include "common/lock.h"
#include "common/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 20,
    PAUSE_NS = 1000000,
    LOOKS_AT_LIBC = 20,
    LOOKS_FOR_ENDING = 20,
};

extern const char stub_code[], stub_code_end[];

struct stub_data {
    /* The first three belong to the stub, and last from one request to the next. */
    uint32_t has_fork_handlers;
    int32_t forks;
    uint64_t thread;
    uint32_t is_busy;
    int32_t start_error;
    uint64_t functions[LIBC_FUNCTION_COUNT];
    char library[PATH_MAX];
    struct join_request request;
};

#define CHECK_OFFSET(field, offset) \
    _Static_assert(offsetof(struct stub_data, field) == (offset), "")
CHECK_OFFSET(forks, STUB_FORKS);
CHECK_OFFSET(thread, STUB_THREAD);
CHECK_OFFSET(is_busy, STUB_IS_BUSY);
CHECK_OFFSET(start_error, STUB_START_ERROR);
CHECK_OFFSET(functions, STUB_FUNCTIONS);
CHECK_OFFSET(library, STUB_LIBRARY);
CHECK_OFFSET(request.holds_forks, STUB_HOLDS_FORKS);
CHECK_OFFSET(request.answer, STUB_ANSWER);

static size_t stub_code_size(void)
{
    return (uintptr_t)stub_code_end - (uintptr_t)stub_code;
}

/* The stub stays, since its fork handlers cannot be taken back. This gives its address, or 0. */
static uint64_t find_stub(const struct target *target)
{
    char code[STUB_CODE_SIZE];
    EACH (region, target->regions)
        if (region->is_code && !*region->path &&
            target_read(target, region->end - STUB_CODE_SIZE, code, stub_code_size()) &&
            memcmp(code, stub_code, stub_code_size()) == 0)
            return region->end - STUB_CODE_SIZE;
    return 0;
}

static uint64_t place_stub(struct held_thread *thread, struct error *error)
{
    const uint64_t size = STUB_CODE_SIZE + sizeof(struct stub_data);
    int64_t result = thread_system_call(
        thread, SYS_mmap,
        (uint64_t[6]){0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX});
    uint64_t stub = (uint64_t)result;
    if (result > 0) {
        result =
            target_write(thread->target, stub, stub_code, stub_code_size())
                ? thread_system_call(thread, SYS_mprotect,
                                     (uint64_t[6]){stub, STUB_CODE_SIZE, PROT_READ | PROT_EXEC})
                : -EIO;
        if (result == 0)
            return stub;
        thread_system_call(thread, SYS_munmap, (uint64_t[6]){stub, size});
    }
    fail(error, "it may not map a page of code: %s", strerror((int)-result));
    return 0;
}

static bool has_tracer(const struct target *target)
{
    EACH (region, target->regions)
        if (starts_with(base_name(region->path), base_name(TREE_LIBRARY)))
            return true;
    return false;
}

/* A copy that is loaded already is found by its name, even if its file is gone. */
static bool name_library(const struct target *target, char path[PATH_MAX], struct error *error)
{
    if (has_tracer(target))
        return snprintf(path, PATH_MAX, "%s", base_name(TREE_LIBRARY)) > 0;
    const char *library = tree_library(target->arena, error);
    if (!library)
        return false;
    if (realpath(library, path) &&
        same_file(path, arena_printf(target->arena, "/proc/%d/root%s", target->pid, path)))
        return true;
    return fail(error,
                "it sees other files than this command, as in a container, and %s is not among "
                "them; run cumemtrace in there, or mount it at the same path",
                library);
}

/* The list of modules changes under our eyes while the process starts or loads a library. */
static bool find_libc(struct libc *libc, struct target *target, struct error *error)
{
    for (int look = 1; !libc_find(libc, target, error); look++) {
        lock_pause(PAUSE_NS);
        if (look == LOOKS_AT_LIBC || !target_read_regions(target))
            return false;
    }
    return true;
}

static bool wait_until_idle(const struct target *target, uint64_t stub, struct error *error)
{
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * NS_PER_SECOND;
    uint32_t is_busy;
    while (target_read(target, stub + STUB_CODE_SIZE + STUB_IS_BUSY, &is_busy, sizeof is_busy)) {
        if (!is_busy)
            return true;
        if (clock_ns(CLOCK_MONOTONIC) > deadline)
            return fail(error,
                        "it has not answered for %d s, as when it is stuck in the loader or in the "
                        "driver; the request takes effect once it goes on",
                        PATIENCE_SECONDS);
        lock_pause(PAUSE_NS);
    }
    return fail(error, HAS_ENDED);
}

static bool start_stub(struct held_thread *thread, uint64_t *stub, const struct stub_data *data,
                       struct error *error)
{
    if (!*stub && !(*stub = place_stub(thread, error)))
        return false;
    return (target_write(thread->target, *stub + STUB_CODE_SIZE + STUB_IS_BUSY, &data->is_busy,
                         sizeof *data - STUB_IS_BUSY) &&
            thread_call(thread, *stub)) ||
           fail(error, "it has ended, or may not start a thread");
}

static bool read_answer(const struct target *target, uint64_t stub, struct stub_data *data,
                        struct error *error)
{
    if (!target_read(target, stub + STUB_CODE_SIZE, data, sizeof *data))
        return fail(error, HAS_ENDED);
    data->request.answer[sizeof data->request.answer - 1] = '\0';
    if (data->start_error)
        return fail(error, "it cannot start a thread: %s", strerror(data->start_error));
    if (data->request.outcome != JOIN_REFUSED)
        return true;
    if (has_tracer(target) || !strstr(data->request.answer, base_name(TREE_LIBRARY)))
        return fail(error, "%s", data->request.answer);
    return fail(error,
                "it cannot load the tracer, which its user must be able to read and its glibc to "
                "run: %s",
                data->request.answer);
}

static bool deliver_to(struct target *target, struct join_request *request, struct error *error)
{
    uint64_t stub = find_stub(target);
    if (!stub && has_tracer(target)) {
        request->outcome = JOIN_SELF_TRACED;
        return true;
    }
    struct stub_data *data = ARENA_NEW(target->arena, struct stub_data);
    struct libc libc;
    struct held_thread thread;
    if (!find_libc(&libc, target, error) || !name_library(target, data->library, error) ||
        (stub && !wait_until_idle(target, stub, error)) ||
        !safe_point_reach(&thread, target, &libc, error))
        return false;
    memcpy(data->functions, libc.functions, sizeof libc.functions);
    data->request = *request;
    bool has_started = start_stub(&thread, &stub, data, error);
    thread_release(&thread);
    if (!has_started || !wait_until_idle(target, stub, error) ||
        !read_answer(target, stub, data, error))
        return false;
    *request = data->request;
    return true;
}

/* Any step fails in its own way if the process ends under it, which takes the kernel a moment. */
static void look_for_ending(const struct target *target, struct error *error)
{
    for (int look = 0; look < LOOKS_FOR_ENDING && !target_is_gone(target); look++)
        lock_pause(PAUSE_NS);
    if (target_is_gone(target))
        fail(error, HAS_ENDED);
}

static bool deliver_directly(int pid, struct join_request *request, struct error *error)
{
    struct arena arena = {0};
    struct target target;
    bool is_open = target_open(&target, &arena, pid, error);
    bool is_delivered = is_open && deliver_to(&target, request, error);
    if (is_open && !is_delivered)
        look_for_ending(&target, error);
    if (is_open)
        target_close(&target);
    arena_free(&arena);
    return is_delivered;
}

/* The command shares this with the process that delivers for it. */
struct errand {
    struct join_request request;
    struct error error;
    bool is_delivered;
};

/* It ends with the command, but holds that signal back for as long as it holds a thread. */
static _Noreturn void run_errand(struct errand *errand, int pid, pid_t command)
{
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    (void)signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() == command)
        errand->is_delivered = deliver_directly(pid, &errand->request, &errand->error);
    _exit(0);
}

/* A thread that is dropped at the wrong moment sees its wait fail with EINTR. So it is held by a
 * child, which a SIGKILL for the command or its group does not reach. */
static bool deliver_by_child(int pid, struct join_request *request, struct error *error)
{
    struct errand *errand =
        mmap(NULL, sizeof *errand, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (errand == MAP_FAILED)
        return deliver_directly(pid, request, error);
    errand->request = *request;
    fail(&errand->error, "the part of this command that enters it was killed; try again");
    pid_t command = getpid(), child = fork();
    if (child == 0)
        run_errand(errand, pid, command);
    if (child < 0)
        errand->is_delivered = deliver_directly(pid, &errand->request, &errand->error);
    else
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    *request = errand->request;
    *error = errand->error;
    bool is_delivered = errand->is_delivered;
    munmap(errand, sizeof *errand);
    return is_delivered;
}

static bool is_own_descendant(int pid)
{
    struct arena arena = {0};
    struct running_list descendants = own_descendants(&arena);
    bool is_found = false;
    EACH (process, descendants)
        is_found |= process->pid == pid;
    arena_free(&arena);
    return is_found;
}

/* Yama lets a process debug its own descendants, and a child of this command lacks that right. */
bool deliver(int pid, struct join_request *request, struct error *error)
{
    return is_own_descendant(pid) ? deliver_directly(pid, request, error)
                                  : deliver_by_child(pid, request, error);
}

#else

bool deliver(int pid, struct join_request *request, struct error *error)
{
    (void)pid, (void)request;
    return fail(error, "a running process can only be joined on x86-64; start it with "
                       "'cumemtrace run'");
}

#endif
