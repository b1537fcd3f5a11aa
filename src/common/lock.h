/* A lock for the traced process. Unlike a pthread mutex, it may be tried in a signal handler, and
 * a forked child can take it over by zeroing it. It keeps errno.
 *
 * Waiters poll, so that a release is a plain store. One that had to look for them would be a
 * barrier, and would stall until every record that the holder wrote had reached the cache. */
#ifndef CMT_LOCK_H
#define CMT_LOCK_H

#include <stdbool.h>

struct lock {
    int is_held;
};

void lock_wait(struct lock *lock);
/* Sleeps. It is safe in a signal handler, and no point of cancellation. */
void lock_pause(long nanoseconds);

static inline bool lock_try(struct lock *lock)
{
    return !__atomic_exchange_n(&lock->is_held, true, __ATOMIC_SEQ_CST);
}

static inline void lock_take(struct lock *lock)
{
    if (!lock_try(lock))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    __atomic_store_n(&lock->is_held, false, __ATOMIC_RELEASE);
}

#endif
