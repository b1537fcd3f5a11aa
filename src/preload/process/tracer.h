/* The tracer in one process: it starts at the first use of CUDA or of the C API, and starts anew
 * in a forked child. Hooks of every kind come here for the ledger and the facts of their call. */
#ifndef CMT_TRACER_H
#define CMT_TRACER_H

#include "common/clock.h"
#include "common/util.h"
#include "ledger/ledger.h"
#include "preload/python/stack.h"
#include "preload/stack/native.h"
#include "preload/system/settings.h"
#include "recording/writer.h"

#include <errno.h>

#define EXPORT __attribute__((visibility("default")))

struct tracer {
    struct ledger *ledger;         /* null until the start; read it with tracer_ledger */
    struct ledger *cuda_ledger;    /* the same, from the first use of CUDA */
    const struct options *options; /* like the rest, valid once there is a ledger */
    uint64_t began_tick;           /* as in the recording's header, which is seldom in a cache */
    int pid;
    uint32_t generation; /* rises at each start: an index from another one's ledger is void */
    bool is_forked;      /* from a process whose tracer had started */
    bool is_joined;      /* It was not preloaded: see late_join/session.c. */
    struct writer writer;
};

struct thread_state {
    uint32_t
        inside; /* the thread is in a hook or the tracer's own code: nested hooks only forward */
    uint32_t keep_depth;
    uint32_t id;
    uint32_t frees_seen;
    bool wants_native_stack;    /* even where one stack would do */
    uint64_t tick, tick_period; /* for tracer_recent_time */
};

extern __attribute__((visibility("hidden"))) struct tracer tracer;
extern __thread struct thread_state this_thread;

static inline struct ledger *tracer_ledger(void)
{
    return __atomic_load_n(&tracer.ledger, __ATOMIC_ACQUIRE);
}

/* Starts the tracer if need be. Null if it cannot run. The caller must be inside. */
struct ledger *tracer_start(void);
SELDOM struct ledger *tracer_first_use_of_cuda(void);

/* The same, and the process counts as one that used CUDA. */
static inline struct ledger *tracer_start_for_cuda(void)
{
    return __atomic_load_n(&tracer.cuda_ledger, __ATOMIC_ACQUIRE) ?: tracer_first_use_of_cuda();
}

/* Whether this is the process that started the tracer, and not a child that shares its memory. */
bool tracer_is_running_here(void);

/* Around the tracer's work in a hook that is not the driver's, whose wrappers do this themselves.
 * False, with nothing to leave, if the thread is inside already. */
static inline bool tracer_enter(int *saved_errno)
{
    if (RARELY(this_thread.inside))
        return false;
    this_thread.inside++;
    *saved_errno = errno;
    return true;
}

static inline void tracer_leave(int saved_errno)
{
    errno = saved_errno;
    this_thread.inside--;
}

enum stacks {
    NO_STACKS, /* and no time: for a call that no report will show */
    BOTH_STACKS,
    ONE_STACK, /* Python's if the thread has one, else the native one */
};

static inline uint64_t tracer_time(void)
{
    return clock_ns(CLOCK_MONOTONIC_COARSE) - tracer.began_tick;
}

/* The same, or as it was a third of a millisecond ago, which is less than the clock's step. Between
 * two of a framework's blocks, the clock's code and data drop out of the caches. */
static inline uint64_t tracer_recent_time(void)
{
#ifdef __x86_64__
    uint64_t period = __builtin_ia32_rdtsc() >> 20;
    if (RARELY(period != this_thread.tick_period || this_thread.tick < tracer.began_tick)) {
        this_thread.tick = clock_ns(CLOCK_MONOTONIC_COARSE);
        this_thread.tick_period = period;
    }
    return this_thread.tick - tracer.began_tick;
#else
    return tracer_time();
#endif
}

SELDOM uint32_t tracer_learn_thread_id(void);

/* Of the call that the thread is making. The name must live as long as the process. Inlined, it
 * writes the facts where they are needed, and adds no frame to every stack. */
__attribute__((always_inline)) static inline struct call_facts tracer_facts(const char *name,
                                                                            enum stacks stacks)
{
    uint64_t time = stacks == ONE_STACK     ? tracer_recent_time()
                    : stacks == BOTH_STACKS ? tracer_time()
                                            : 0;
    uint32_t python = stacks == NO_STACKS ? 0 : python_stack();
    bool needs_native = stacks == BOTH_STACKS ||
                        (stacks == ONE_STACK && (!python || this_thread.wants_native_stack));
    uint32_t native = RARELY(needs_native) ? native_stack() : 0;
    uint32_t thread = this_thread.id ? this_thread.id : tracer_learn_thread_id();
    return (struct call_facts){name, {native, python}, time, thread};
}

/* enum rec_account_flag, as far as the thread's state gives them. */
static inline uint16_t tracer_account_flags(void)
{
    return this_thread.keep_depth ? ACCOUNT_KEPT : 0;
}

/* A mark, from any hook that is not inside. */
void tracer_mark(const char *label);

#endif
