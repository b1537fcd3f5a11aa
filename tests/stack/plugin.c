/* Built twice. Both builds have the same code at the same offsets, and differ in a frame's size. */
#include "probe.h"

#include <string.h>

int checks_as_it_leaves;

void plugin_call(void (*function)(void))
{
    char room[ROOM];
    explicit_bzero(room, sizeof room);
    function();
    __asm__ volatile("" : : "r"(room) : "memory");
}

unsigned plugin_take(void)
{
    volatile unsigned stack = probe_take();
    return stack;
}

__attribute__((destructor)) static void leave(void)
{
    if (checks_as_it_leaves)
        plugin_call(probe_check);
}
