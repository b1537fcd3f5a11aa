/* One thread of another process, held with ptrace for a moment while the others run on. It can make
 * calls for us, and then goes on as if nothing had happened. That is so even if this command is
 * killed meanwhile: each call returns through a signal frame that holds the thread's own state. */
#ifndef CMT_ATTACH_HELD_THREAD_H
#define CMT_ATTACH_HELD_THREAD_H

#include "cli/attach/libc.h"

#include <signal.h>
#include <sys/user.h>

struct held_thread {
    struct target *target;
    const struct libc *libc;
    int id;
    struct user_regs_struct registers; /* These are as the thread must get them back. */
    sigset_t our_mask;
    /* The rest is filled for the first call. */
    uint64_t mask, frame;
    void *vectors;
    size_t vectors_size;
};

enum hold_outcome {
    HOLD_DONE,
    HOLD_MISSED, /* The thread has ended, or was busy with a signal. */
    HOLD_DENIED,
};

/* A system call that this interrupts is made again when the thread goes on. */
enum hold_outcome thread_hold(struct held_thread *thread, struct target *target,
                              const struct libc *libc, int id);
void thread_release(struct held_thread *thread);

/* Whether the thread was waiting in a system call. */
bool thread_was_waiting(const struct held_thread *thread);

/* Saves the thread's state on its stack, before any call. False if there is no room. */
bool thread_prepare_calls(struct held_thread *thread);
/* This gives the kernel's own result, which is a negative error number on failure. */
int64_t thread_system_call(struct held_thread *thread, long number, const uint64_t arguments[6]);
/* Calls a function that takes and gives nothing. False if it did not return. */
bool thread_call(struct held_thread *thread, uint64_t function);

#endif
