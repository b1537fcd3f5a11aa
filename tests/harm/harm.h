/* What the programs here share. Each leaks blocks of sizes that its test knows. */
#ifndef HARM_H
#define HARM_H

#include "check.h"

#include <cuda_runtime_api.h>
#include <cumemtrace.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static inline void *allocate(size_t size)
{
    void *block;
    OK(cudaMalloc(&block, size));
    return block;
}

static inline pthread_t start_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, work, argument));
    return thread;
}

/* A thread's work: allocates and frees until the int that it is given becomes true. */
static inline void *churn(void *stop)
{
    while (!__atomic_load_n((int *)stop, __ATOMIC_RELAXED))
        OK(cudaFree(allocate(256)));
    return NULL;
}

static inline void stop_churning(int *stop, const pthread_t *threads, int count)
{
    __atomic_store_n(stop, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < count; i++)
        OK(pthread_join(threads[i], NULL));
}

static inline int status_of(pid_t child)
{
    int status;
    ANSWERS(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Loads a plugin, which RUNPATH finds if its name has no slash, and calls its `run`. */
static inline void *run_plugin(const char *name, int flags, size_t size)
{
    void *plugin = dlopen(name, RTLD_NOW | flags);
    if (!plugin)
        fprintf(stderr, "%s\n", dlerror());
    TRUE(plugin);
    ((void (*)(size_t))dlsym(plugin, "run"))(size);
    return plugin;
}

#endif
