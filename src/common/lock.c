#include "common/lock.h"

#include <errno.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPINS = 200, /* it is held for far less time than a sleep takes */
    FIRST_PAUSE_NS = 20000,
    LONGEST_PAUSE_NS = 1000000,
};

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void lock_pause(long nanoseconds)
{
    int saved = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = nanoseconds}, NULL);
    errno = saved;
}

void lock_wait(struct lock *lock)
{
    for (long pause = FIRST_PAUSE_NS;; pause *= pause < LONGEST_PAUSE_NS ? 2 : 1) {
        for (int spin = 0; spin < SPINS; spin++) {
            relax();
            if (!__atomic_load_n(&lock->is_held, __ATOMIC_RELAXED) && lock_try(lock))
                return;
        }
        lock_pause(pause);
    }
}
