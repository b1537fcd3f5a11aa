/* What taking a stack must not do to a program. The first argument names the hazard. */
#include "../support/check.h"
#include "probe.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

static char **arguments;

/* Takes one of 2^bits stacks. */
static unsigned take_path(unsigned path, int bits)
{
    if (!bits)
        return probe_take();
    if (path & 1)
        return take_path(path >> 1, bits - 1);
    unsigned stack = take_path(path >> 1, bits - 1);
    return stack;
}

static pthread_t start_thread(void *(*function)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    OK(pthread_attr_setstacksize(&attributes, stack_size));
    OK(pthread_create(&thread, &attributes, function, NULL));
    return thread;
}

/* Plugins. */

static void *plugin;
static void (*plugin_call)(void (*)(void));
static int loads, loads_at_same_address;

static void *call_site;

static void check_from_plugin(void)
{
    call_site = __builtin_return_address(0);
    probe_check();
}

static void load_next_and_call(void)
{
    void *before = call_site;
    TRUE(plugin = dlopen(arguments[loads++ % 2], RTLD_NOW));
    plugin_call = dlsym(plugin, "plugin_call");
    for (int i = 0; i < 3; i++)
        plugin_call(check_from_plugin);
    loads_at_same_address += before == call_site;
}

static void replaced_plugin(void)
{
    probe_check();
    for (int i = 0; i < 20; i++) {
        load_next_and_call();
        probe_close(plugin, NULL);
    }
    TRUE(loads_at_same_address > 10);
}

/* As when another thread loads and calls one before the first has left dlclose's wrapper. */
static void plugin_replaced_during_close(void)
{
    probe_check();
    load_next_and_call();
    for (int i = 0; i < 20; i++) {
        *(int *)dlsym(plugin, "checks_as_it_leaves") = 1;
        probe_close(plugin, load_next_and_call);
    }
    TRUE(loads_at_same_address > 10);
}

static void take_in_plugin_after(int (*action)(const char *), const char *argument)
{
    TRUE(plugin = dlopen(arguments[0], RTLD_NOW));
    OK(action(argument));
    unsigned (*take)(void) = dlsym(plugin, "plugin_take");
    fputs(probe_module(take()), stderr);
}

static void changed_folder(void)
{
    take_in_plugin_after(chdir, "/");
}

static int rebuild(const char *path)
{
    return rename(arguments[1], path);
}

static void rebuilt_plugin(void)
{
    take_in_plugin_after(rebuild, arguments[0]);
}

static void pending_dlerror(void)
{
    TRUE(!dlopen("libabsent.so", RTLD_NOW));
    probe_take();
    const char *error = dlerror();
    TRUE(error && strstr(error, "libabsent.so"));
    TRUE(!dlerror());
}

static void no_dlerror(void)
{
    probe_take();
    TRUE(!dlerror());
    TRUE(!dlsym(RTLD_DEFAULT, "_U_dyn_info_list_addr"));
}

#ifdef __x86_64__

/* Frames that only the full walk can judge. Each calls probe_take and returns its answer. */
unsigned undescribed_frame(void *frame_pointer), misdescribed_frame(void), frame_based_on_rbx(void);
__asm__(".text\n"
        "undescribed_frame:\n"
        "  push %rbp; mov %rdi, %rbp; test %rdi, %rdi; cmovz %rsp, %rbp\n"
        "  call probe_take@PLT; pop %rbp; ret\n"
        "misdescribed_frame: .cfi_startproc\n"
        "  push %rbp; .cfi_def_cfa_offset 0x70000000\n"
        "  call probe_take@PLT; pop %rbp; ret; .cfi_endproc\n"
        "frame_based_on_rbx: .cfi_startproc\n"
        "  push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "  mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp\n"
        "  call probe_take@PLT; mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc\n");

static void odd_frames(void)
{
    void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned depth = probe_depth(probe_take());
    for (int i = 0; i < 3; i++) {
        ANSWERS(probe_depth(undescribed_frame(unreadable)), 1);
        TRUE(probe_depth(undescribed_frame(NULL)) > 1);
        ANSWERS(probe_depth(misdescribed_frame()), 1);
        ANSWERS(probe_depth(frame_based_on_rbx()), depth + 1);
    }
}

#else

static void odd_frames(void)
{
    TRUE(take_path(5, 3));
}

#endif

static void *walk_with_validation(void *unused)
{
    odd_frames();
    return unused;
}

static void descriptors(void)
{
    int first = dup(0);
    close(first);
    odd_frames();
    ANSWERS(dup(0), first);

    for (int descriptor = 3; descriptor < 64; descriptor++)
        close(descriptor);
    int ends[4][2], waiting;
    for (int i = 0; i < 4; i++) {
        OK(pipe2(ends[i], O_NONBLOCK));
        ANSWERS(write(ends[i][1], "abc", 3), 3);
    }
    /* Another thread's stack has pages that libunwind has yet to test. */
    pthread_join(start_thread(walk_with_validation, 1 << 18), NULL);
    for (int i = 0; i < 4; i++) {
        char text[8] = "";
        OK(ioctl(ends[i][1], FIONREAD, &waiting));
        ANSWERS(waiting, 3);
        ANSWERS(read(ends[i][0], text, sizeof text), 3);
        OK(strcmp(text, "abc"));
    }
    ANSWERS(dup(0), 11);
}

/* Threads. */

static void take_in_handler(int number)
{
    (void)number;
    probe_take();
}

static void *walk_for_ever(void *unused)
{
    for (unsigned path = 0;; path++) {
        take_path(path, 8);
        raise(SIGUSR1); /* its frame needs the full walk */
    }
    return unused;
}

static void fork_while_walking(void)
{
    signal(SIGUSR1, take_in_handler);
    probe_take();
    for (int i = 0; i < 2; i++)
        start_thread(walk_for_ever, 1 << 18);
    for (int i = 0; i < 50; i++) {
        int status;
        if (fork() == 0) {
            alarm(20);
            TRUE(dlopen(arguments[0], RTLD_NOW));
            _exit(probe_depth(take_path(0, 4)) < 6);
        }
        wait(&status);
        OK(status);
    }
    _exit(0);
}

static volatile sig_atomic_t is_child, forks;

static void fork_here(int number)
{
    int status;
    is_child = fork() == 0;
    if (is_child) {
        signal(number, SIG_DFL);
        alarm(20);
        return;
    }
    wait(&status);
    OK(status);
    if (++forks < 50)
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 300}}, NULL);
}

/* The fork mostly interrupts a search of the stack cache, and so cannot wait for the other walks.
 */
static void fork_in_handler(void)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    signal(SIGUSR1, take_in_handler);
    signal(SIGALRM, fork_here);
    probe_take();
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    start_thread(walk_for_ever, 1 << 18);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    for (long round = 0; forks < 50 && !is_child; round++) {
        probe_take();
        if (round == 0)
            raise(SIGALRM);
    }
    take_path(0, 9);
    _exit(0);
}

static atomic_int is_iterating;

static int stay(struct dl_phdr_info *module, size_t size, void *data)
{
    (void)module, (void)size, (void)data;
    is_iterating = 1;
    return pause();
}

static void *hold_loader_lock(void *unused)
{
    dl_iterate_phdr(stay, NULL);
    return unused;
}

static void fork_while_loader_is_locked(void)
{
    int status;
    probe_take();
    start_thread(hold_loader_lock, 1 << 18);
    while (!is_iterating)
        usleep(1000);
    if (fork() == 0) {
        alarm(20);
        _exit(probe_depth(take_path(0, 4)) < 6);
    }
    wait(&status);
    _exit(status != 0);
}

/* The timer's handler comes into walks and into searches of the stack cache. */
static void interrupted(void)
{
    unsigned known[64];
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    signal(SIGALRM, take_in_handler);
    probe_take();
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    for (unsigned i = 0; i < 200000; i++) {
        if (i % 1024 == 0)
            probe_close(dlopen(NULL, RTLD_NOW), NULL);
        unsigned stack = take_path(i, 6);
        if (i < 64)
            known[i] = stack;
        TRUE(stack && stack == known[i % 64]);
    }
    sigprocmask(SIG_BLOCK, &timer, NULL);
}

static void *use_little_stack(void *unused)
{
    enum {
        SPAN = 9 << 10,
        PAINT = 0x5a
    };
    volatile char *low = (char *)__builtin_frame_address(0) - SPAN;
    for (int i = 0; i < SPAN - 256; i++)
        low[i] = PAINT;
    TRUE(probe_depth(probe_take()) >= 2);
    int untouched = 0;
    while (low[untouched] == PAINT)
        untouched++;
    fprintf(stderr, "%d", SPAN - untouched);
    return unused;
}

static void small_stack(void)
{
    probe_take();
    pthread_join(start_thread(use_little_stack, (size_t)PTHREAD_STACK_MIN), NULL);
}

static long mapped_pages(void)
{
    char text[64] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    TRUE(read(file, text, sizeof text - 1) > 0);
    close(file);
    return strtol(text, NULL, 10);
}

static pthread_key_t late_key;

/* It runs in every round of destructors, and so also after the last that could free anything. */
static void take_late(void *value)
{
    TRUE(probe_take());
    pthread_setspecific(late_key, value);
}

static void *take_and_end(void *unused)
{
    pthread_setspecific(late_key, &late_key);
    TRUE(probe_take());
    return unused;
}

static void ending_threads(void)
{
    long before = 0;
    probe_take();
    pthread_key_create(&late_key, take_late);
    for (int i = 0; i < 200; i++) {
        pthread_join(start_thread(take_and_end, 1 << 18), NULL);
        if (i == 10)
            before = mapped_pages();
    }
    TRUE(mapped_pages() - before < 100);
}

static unsigned take_below(size_t size)
{
    volatile char room[size];
    room[0] = 0;
    return take_path(0, 10) + (unsigned)room[0];
}

/* One stack at 100,000 places, each of which the stack cache would like to keep. */
static void bounded_memory(void)
{
    long before = 0;
    unsigned first = 0;
    for (size_t i = 0; i < 100000; i++) {
        unsigned stack = take_below(16 + 16 * i);
        if (!first)
            first = stack, before = mapped_pages();
        ANSWERS(stack, first);
    }
    TRUE((mapped_pages() - before) * getpagesize() < 4 << 20);
}

#define HAZARD(name) \
    {                \
#name, name  \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } hazards[] = {
        HAZARD(replaced_plugin),
        HAZARD(plugin_replaced_during_close),
        HAZARD(changed_folder),
        HAZARD(rebuilt_plugin),
        HAZARD(pending_dlerror),
        HAZARD(no_dlerror),
        HAZARD(odd_frames),
        HAZARD(descriptors),
        HAZARD(fork_while_walking),
        HAZARD(fork_in_handler),
        HAZARD(fork_while_loader_is_locked),
        HAZARD(interrupted),
        HAZARD(small_stack),
        HAZARD(ending_threads),
        HAZARD(bounded_memory),
    };
    arguments = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof hazards / sizeof *hazards; i++)
        if (strcmp(argv[1], hazards[i].name) == 0) {
            hazards[i].run();
            return 0;
        }
    return 2;
}
