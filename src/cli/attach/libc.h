/* What `attach` uses of a process's own C library. It is read from the process's memory, since the
 * files may have been upgraded while it ran, or lie in another container. */
#ifndef CMT_ATTACH_LIBC_H
#define CMT_ATTACH_LIBC_H

#include "cli/attach/target.h"

/* The stub finds the functions in this order. */
#define LIBC_FUNCTIONS(X) \
    X(__errno_location)   \
    X(pthread_create) X(pthread_detach) X(__register_atfork) X(dlopen) X(dlsym) X(dlerror)

#define LIBC_ID(name) LIBC_##name,
enum libc_function {
    LIBC_FUNCTIONS(LIBC_ID) LIBC_FUNCTION_COUNT
};

struct libc {
    uint64_t functions[LIBC_FUNCTION_COUNT];
    uint64_t system_call;   /* These two instructions make a system call and return. */
    uint64_t signal_return; /* A signal's handler returns to here. */
    const char *allocator;  /* This is the file that replaces malloc, or null. */
    bool is_allocator_in_program;
};

/* Fails for a process that has no glibc, or in which no foreign thread can run. */
bool libc_find(struct libc *libc, const struct target *target, struct error *error);

/* Whether the file is a part of glibc that has locks: the library itself or its loader. */
bool libc_has_file(const char *path);

#endif
