/* Lets a test program state what it expects of CUDA and of the system. A surprise ends it with
 * status 99, so a program that runs on both shows where the simulator differs from a GPU. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void check_answer(long got, long wanted, const char *call, int line)
{
    if (got != wanted) {
        fprintf(stderr, "line %d: %s gave %ld, not %ld\n", line, call, got, wanted);
        _exit(99);
    }
}

/* For what CUDA mostly does but does not promise. Status 77 has a scenario skipped on a GPU. */
#define NEEDS(condition) ((condition) ? (void)0 : (fputs(#condition, stderr), _exit(77)))

#define ANSWERS(call, wanted) check_answer((long)(call), (long)(wanted), #call, __LINE__)
#define OK(call) check_answer((long)(call), 0, #call, __LINE__)
#define TRUE(condition) check_answer(!!(condition), 1, #condition, __LINE__)

/* The number that a test has passed as text. */
static inline int number_in(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    TRUE(end != text && !*end && value == (int)value);
    return (int)value;
}

#endif
