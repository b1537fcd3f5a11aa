/* Call chains of every shape of frame, in a random but repeatable order. Frames of many sizes leave
 * old return addresses lying where another chain had them, which is what fools a shortcut. */
#include "probe.h"

#include <alloca.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static void
/* Keeps a variable in memory, and the call before it from becoming a jump. */
#define KEEP(variable) __asm__ volatile("" : : "r"(variable) : "memory")

typedef void shape(int depth);
static shape *const *mix;
static unsigned mix_count;

static unsigned pick(unsigned count)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % count;
}

FRAME descend(int depth)
{
    if (depth)
        mix[pick(mix_count)](depth - 1);
    else
        probe_check();
    KEEP(depth);
}

/* Two frames of one size, so that only a return address tells them apart. */
FRAME left(int depth)
{
    char room[40];
    descend(depth);
    KEEP(room);
}

FRAME right(int depth)
{
    char room[40];
    descend(depth);
    KEEP(room + 1);
}

FRAME large(int depth)
{
    char room[40000];
    descend(depth);
    KEEP(room);
}

/* Where there are no frame pointers, the register holds a number that is never the same. */
FRAME busy(int depth)
{
    uint64_t a = pick(1 << 30), b = pick(1 << 30), c = pick(1 << 30), d = pick(1 << 30);
    uint64_t e = pick(1 << 30), f = pick(1 << 30);
    descend(depth);
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
}

FRAME variable_length(int depth)
{
    char room[16 + 16 * pick(8)];
    descend(depth);
    KEEP(room);
}

FRAME with_alloca(int depth)
{
    char *room = alloca(16 + 48 * pick(3));
    descend(depth);
    KEEP(room);
}

FRAME realigned(int depth)
{
    _Alignas(128) char room[128];
    descend(depth);
    KEEP(room);
}

/* gcc saves such a frame's CFA in the frame. */
FRAME realigned_and_variable(int depth)
{
    _Alignas(256) char fixed[64];
    char room[16 + 16 * pick(4)];
    descend(depth);
    KEEP(fixed);
    KEEP(room);
}

static int depth_handed_over;

static void go_on(void)
{
    descend(depth_handed_over);
    KEEP(0);
}

static int compare_and_go_on(const void *a, const void *b)
{
    go_on();
    return a != b;
}

FRAME through_libc(int depth)
{
    int items[2] = {0};
    depth_handed_over = depth;
    qsort(items, 2, sizeof *items, compare_and_go_on);
    KEEP(items);
}

static void handle(int number)
{
    go_on();
    KEEP(number);
}

static void interrupt(int depth, int number, int flags)
{
    sigaction(number, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_NODEFER | flags}, 0);
    depth_handed_over = depth;
    raise(number);
}

FRAME in_signal(int depth)
{
    interrupt(depth, SIGUSR1, 0);
    KEEP(depth);
}

FRAME in_signal_on_other_stack(int depth)
{
    interrupt(depth, SIGUSR2, SA_ONSTACK);
    KEEP(depth);
}

/* Stacks of several sizes start at one address, and the page above each is unreadable. */
static void run_coroutine(int depth)
{
    enum {
        STEP = 1 << 16,
        ROOM = 8 * STEP
    };
    static char *memory;
    static ucontext_t caller, coroutine;
    if (!memory)
        memory = mmap(NULL, ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t size = STEP * (2 + pick(3));
    mprotect(memory, size, PROT_READ | PROT_WRITE);
    mprotect(memory + size, ROOM - size, PROT_NONE);
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory, .ss_size = size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, go_on, 0);
    depth_handed_over = depth;
    swapcontext(&caller, &coroutine);
}

/* It brings a frame of the larger coroutine stack to where those of the smaller one were. */
FRAME step_sized(int depth)
{
    static int is_inside;
    char room[is_inside++ ? 16 : (1 << 16) - 64 - 16 * pick(8)];
    descend(depth);
    is_inside--;
    KEEP(room);
}

#define SHAPES(...) \
    (shape *const[]){__VA_ARGS__}, sizeof((shape *const[]){__VA_ARGS__}) / sizeof(shape *)

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        shape *start;
        shape *const *shapes;
        unsigned count;
    } mixes[] = {
        {"fixed", descend, SHAPES(left, right, large, busy, through_libc)},
        {"variable", descend, SHAPES(left, right, variable_length, with_alloca)},
        {"realigned", descend, SHAPES(left, busy, realigned, realigned_and_variable)},
        {"signal", descend, SHAPES(left, variable_length, in_signal, in_signal_on_other_stack)},
        {"coroutine", run_coroutine, SHAPES(left, right, step_sized)},
    };
    static char signal_stack[1 << 18];
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);

    if (argc != 4)
        return 2;
    long rounds = strtol(argv[2], NULL, 10);
    unsigned max_depth = (unsigned)strtol(argv[3], NULL, 10);
    for (size_t i = 0; i < sizeof mixes / sizeof *mixes; i++) {
        mix = mixes[i].shapes;
        mix_count = mixes[i].count;
        for (long round = 0; round < rounds && strcmp(argv[1], mixes[i].name) == 0; round++)
            mixes[i].start((int)pick(max_depth + 1));
    }
    return 0;
}
