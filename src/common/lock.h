/* A lock for the traced process. Unlike a pthread mutex, it may be tried in a signal handler, and
 * a forked child can take it over by zeroing it. It keeps errno. */
#ifndef CMT_LOCK_H
#define CMT_LOCK_H

#include <stdbool.h>

enum {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_AWAITED
};

struct lock {
    int state;
};

void lock_wait(struct lock *lock);
void lock_wake(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
    int expected = LOCK_FREE;
    return __atomic_compare_exchange_n(&lock->state, &expected, LOCK_HELD, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static inline void lock_take(struct lock *lock)
{
    if (!lock_try(lock))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (__atomic_exchange_n(&lock->state, LOCK_FREE, __ATOMIC_SEQ_CST) == LOCK_AWAITED)
        lock_wake(lock);
}

#endif
