#include "common/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

static void futex(struct lock *lock, int operation, int value)
{
    int saved = errno;
    syscall(SYS_futex, &lock->state, operation, value, NULL, NULL, 0);
    errno = saved;
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void lock_wait(struct lock *lock)
{
    /* It is held for far less time than a sleep takes. */
    for (int spin = 0; spin < 200; spin++) {
        relax();
        if (__atomic_load_n(&lock->state, __ATOMIC_RELAXED) == LOCK_FREE && lock_try(lock))
            return;
    }
    while (__atomic_exchange_n(&lock->state, LOCK_AWAITED, __ATOMIC_SEQ_CST) != LOCK_FREE)
        futex(lock, FUTEX_WAIT_PRIVATE, LOCK_AWAITED);
}

void lock_wake(struct lock *lock)
{
    futex(lock, FUTEX_WAKE_PRIVATE, 1);
}
