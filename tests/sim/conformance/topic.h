/* A topic makes CUDA calls in a process of its own and prints each answer. The simulator and a
 * real GPU must both print what expected/TOPIC.txt holds. */
#ifndef TOPIC_H
#define TOPIC_H

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

#define SHOW(expression) printf("%s = %lld\n", #expression, (long long)(expression))
#define MIB ((size_t)1 << 20)

#ifdef __cplusplus
extern "C"
#endif
    void
    topic_add(const char *name, void (*run)(void));

#define TOPIC(name)                                           \
    static void name(void);                                   \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        topic_add(#name, name);                               \
    }                                                         \
    static void name(void)

#endif
