#include "preload/late_join/dispatch_slot.h"

#include "common/util.h"

#include <stdint.h>
#include <string.h>

enum {
    MOST_INSTRUCTIONS = 24
};

struct instruction {
    const char *start;
    size_t length;
};

/* None of these changes an argument. They check that the driver has not shut down, make a frame,
 * and pass on the arguments that are on the stack. */
static const struct instruction preamble[] = {
    {"\xf3\x0f\x1e\xfa", 4}, /* endbr64 */
    {"\x81\x3d", 10},        /* cmpl $N, N(%rip) */
    {"\x74", 2},             /* je N */
    {"\x0f\x84", 6},         /* je N */
    {"\x55", 1},             /* push %rbp */
    {"\x53", 1},             /* push %rbx */
    {"\x41\x54", 2},         /* push %r12 */
    {"\x48\x89\xe5", 3},     /* mov %rsp, %rbp */
    {"\x48\x83\xec", 4},     /* sub $N, %rsp */
    {"\xff\x75", 3},         /* push N(%rbp) */
    {"\x8b\x45", 3},         /* mov N(%rbp), %eax */
    {"\x50", 1},             /* push %rax */
};

static const struct instruction dispatch[] = {
    {"\xff\x15", 6}, /* call *N(%rip) */
    {"\xff\x25", 6}, /* jmp *N(%rip) */
};

/* This gives the length of the instruction, or 0 if it is none of those. */
static size_t match(const char *code, const struct instruction *known, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(code, known[i].start, strlen(known[i].start)) == 0)
            return known[i].length;
    return 0;
}

void **dispatch_slot_of(const void *function)
{
    const char *code = function;
    for (size_t i = 0; i < MOST_INSTRUCTIONS; i++)
        code += match(code, preamble, COUNT_OF(preamble));
    size_t length = match(code, dispatch, COUNT_OF(dispatch));
    if (!length)
        return NULL;
    int32_t distance;
    memcpy(&distance, code + length - sizeof distance, sizeof distance);
    return (void **)((uintptr_t)code + length + (uintptr_t)(intptr_t)distance);
}
