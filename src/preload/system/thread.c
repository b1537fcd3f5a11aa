#include "preload/system/thread.h"

#include <pthread.h>
#include <signal.h>

bool thread_start(void *(*function)(void *))
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    pthread_t thread;
    bool is_started = pthread_create(&thread, NULL, function, NULL) == 0;
    if (is_started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return is_started;
}
